# Built and run only where OpenBLAS is installed.
pkg_check_modules(OPENBLAS QUIET IMPORTED_TARGET openblas)
if(NOT OPENBLAS_FOUND OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(example_cholesky cholesky.c)
set_target_properties(example_cholesky PROPERTIES OUTPUT_NAME cholesky
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_link_libraries(example_cholesky PRIVATE fastexec PkgConfig::OPENBLAS m)
add_test(NAME example_cholesky COMMAND example_cholesky)
