# A second build of the library's own sources, which calls a hook before each atomic operation and
# system call. The library that ships has no hooks.
add_library(stepped_library STATIC ${library_sources})
target_compile_options(stepped_library PRIVATE
                       "$<$<COMPILE_LANGUAGE:C>:SHELL:-include tests/stress/stepped.h>")
target_link_libraries(stepped_library PUBLIC ${library_dependencies})

add_library(stepped_support STATIC steps.c ${support})
target_link_libraries(stepped_support PUBLIC stepped_library PkgConfig::CMOCKA)
target_link_options(stepped_support INTERFACE LINKER:--wrap=syscall)

add_executable(stress_frozen_test frozen_test.c freezer.c)
foreach(program stress_frozen_test)
  target_link_libraries(${program} PRIVATE stepped_support)
endforeach()
add_test(NAME stress_frozen_test COMMAND stress_frozen_test)
