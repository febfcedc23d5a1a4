# Built and run only where Open MPI is installed. Its own leaks and races would fail the sanitizers.
pkg_check_modules(OPEN_MPI QUIET IMPORTED_TARGET ompi-c)
find_program(MPIRUN NAMES mpirun.openmpi mpirun)
if(NOT OPEN_MPI_FOUND OR NOT MPIRUN OR CMAKE_CROSSCOMPILING OR CMAKE_C_FLAGS MATCHES "-fsanitize")
  return()
endif()

add_executable(example_mpi_ranks ranks.c)
set_target_properties(example_mpi_ranks PROPERTIES OUTPUT_NAME mpi_ranks
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_link_libraries(example_mpi_ranks PRIVATE fastexec PkgConfig::OPEN_MPI m)
add_test(NAME example_mpi_ranks
         COMMAND ${MPIRUN} --allow-run-as-root --oversubscribe -n 2
                 --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo
                 --bind-to hwthread:overload-allowed $<TARGET_FILE:example_mpi_ranks>)
