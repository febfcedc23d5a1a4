# fxmodel links the library's own sources, compiled so that every memory access, allocation and
# system call reaches the checker. That takes clang, whichever compiler builds the rest.
enable_language(CXX)

set(replaced
    malloc calloc aligned_alloc strdup free mmap munmap madvise mprotect memset memcpy memmove
    clock_gettime sched_yield syscall __emutls_get_address __errno_location
    pthread_create pthread_join pthread_self pthread_setname_np pthread_atfork pthread_once
    pthread_key_create pthread_setspecific pthread_detach pthread_getattr_np
    prctl fx_cpu_count)
list(TRANSFORM replaced REPLACE ".+" "--redefine-sym=\\0=model_\\0")

set(shim ${CMAKE_CURRENT_SOURCE_DIR}/shim)
list(TRANSFORM public_dirs PREPEND -I OUTPUT_VARIABLE public_flags)
set(flags -std=gnu11 -g -O1 -Wall -Wextra -Wno-unused-parameter -D_GNU_SOURCE -DFX_NO_PROBES
    -U_FORTIFY_SOURCE -fno-pic -femulated-tls -fno-zero-initialized-in-bss
    -fsanitize=thread -mllvm -tsan-instrument-func-entry-exit=0
    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=
    -isystem ${shim} -include builtins.h -include calls.h -I${PROJECT_SOURCE_DIR} ${public_flags})

function(instrument objects)
  foreach(source IN LISTS ARGN)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${name} name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    add_custom_command(OUTPUT ${object}
      COMMAND clang ${flags} -DMODEL_IN_${name} -MD -MF ${object}.d -c ${source} -o ${object}
      COMMAND ${CMAKE_OBJCOPY} ${replaced} --rename-section .data=model_data ${object}
      DEPENDS ${source} DEPFILE ${object}.d COMMENT "Instrumenting ${name}" VERBATIM)
    list(APPEND made ${object})
  endforeach()
  set(${objects} ${made} PARENT_SCOPE)
endfunction()

# What is left out, the topology and the assembly, comes from the ordinary library.
set(checked_sources ${library_sources})
list(FILTER checked_sources INCLUDE REGEX "/(core|forkjoin)/[a-z_/]+\\.c$")
instrument(library_objects ${checked_sources})
add_library(model_library STATIC ${library_objects})
set_target_properties(model_library PROPERTIES LINKER_LANGUAGE C)

file(GLOB models CONFIGURE_DEPENDS *.c)
file(GLOB engine CONFIGURE_DEPENDS engine/*.c engine/*.cpp)
instrument(model_objects ${models})
add_executable(fxmodel ${engine} ${model_objects})
set_target_properties(fxmodel PROPERTIES CXX_STANDARD 11)
# Relacy switches stacks with longjmp, which the fortified one refuses.
target_compile_options(fxmodel PRIVATE -U_FORTIFY_SOURCE)
# Fixed addresses, so that addr2line can name the code in a report.
target_link_options(fxmodel PRIVATE -no-pie)
target_link_libraries(fxmodel PRIVATE model_library fastexec_plain)

# The models in NAME_model.c are called NAME_...
list(FILTER models INCLUDE REGEX "_model\\.c$")
foreach(file IN LISTS models)
  string(REGEX REPLACE ".*/(.*)_model\\.c" "\\1" name ${file})
  add_test(NAME model_${name} COMMAND fxmodel ${name}_)
  set_tests_properties(model_${name} PROPERTIES TIMEOUT 120)
endforeach()

add_test(NAME model_mutants
         COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/mutate.py --fxmodel $<TARGET_FILE:fxmodel>)
set_tests_properties(model_mutants PROPERTIES TIMEOUT 600 PROCESSORS 2)
