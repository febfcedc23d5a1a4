# Each is built and run only where its library is installed. The sanitizers cannot see inside those.
if(CMAKE_CROSSCOMPILING OR CMAKE_C_FLAGS MATCHES "-fsanitize")
  return()
endif()

# NAME.c, linked to the remaining arguments.
function(library_example name)
  add_executable(example_${name} ${name}.c)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  target_link_libraries(example_${name} PRIVATE fastexec ${ARGN} m)
  add_test(NAME example_${name} COMMAND example_${name})
endfunction()

pkg_check_modules(OPENBLAS QUIET IMPORTED_TARGET openblas)
if(OPENBLAS_FOUND)
  library_example(blas_batch PkgConfig::OPENBLAS)
endif()

find_package(OpenMP QUIET COMPONENTS C)
if(OpenMP_C_FOUND)
  library_example(openmp_inside OpenMP::OpenMP_C)
endif()

pkg_check_modules(FFTW QUIET IMPORTED_TARGET fftw3>=3.3.9)
find_library(FFTW_THREADS fftw3_threads HINTS ${FFTW_LIBRARY_DIRS})
if(FFTW_FOUND AND FFTW_THREADS)
  library_example(fftw_pool ${FFTW_THREADS} PkgConfig::FFTW)
endif()

find_program(GFORTRAN gfortran)
if(GFORTRAN)
  set(program ${PROJECT_BINARY_DIR}/examples/fortran_columns)
  set(sources ${PROJECT_SOURCE_DIR}/forkjoin/algorithms/include/fastexec/fastexec.f90
      ${CMAKE_CURRENT_SOURCE_DIR}/fortran_columns.f90)
  add_custom_command(OUTPUT ${program} DEPENDS ${sources} fastexec VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/examples
    COMMAND ${GFORTRAN} -O2 -frecursive -std=f2008 -Wall -Wno-unused-dummy-argument ${sources}
            -o ${program} $<TARGET_FILE:fastexec> -Wl,-rpath,$<TARGET_FILE_DIR:fastexec>)
  add_custom_target(example_fortran_columns ALL DEPENDS ${program})
  add_test(NAME example_fortran_columns COMMAND ${program})
endif()
