/* Takes the instrumented copy's constructors from the loader, and leaves them to choose.c. */
SECTIONS {
    /* clang and gcc add one to each file to start the runtime, as the program has already done. */
    /DISCARD/ : { *(.init_array.0 .init_array.00099) }
    /* A debugger reads one table of the layout: the plain copy's. */
    /DISCARD/ : { *(.fastexec_layout) }
    .data.rel.ro.constructors 0 : {
        constructors = .;
        *(SORT_BY_INIT_PRIORITY(.init_array.*)) *(.init_array)
        constructors_end = .;
    }
}
