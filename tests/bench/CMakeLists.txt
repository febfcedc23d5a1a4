if(NOT FASTEXEC_BUILD_BENCH)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The real harness around contenders whose figures and faults are scripted.
add_executable(fxbench_scripted scripted.c)
target_link_libraries(fxbench_scripted PRIVATE bench_harness)

set(programs FXBENCH=$<TARGET_FILE:fxbench> FXBENCH_SCRIPTED=$<TARGET_FILE:fxbench_scripted>
             LIBFASTEXEC=$<TARGET_FILE:fastexec> NM=${CMAKE_NM})
foreach(name coverage harness saved scenarios)
  add_test(NAME bench_${name}_test
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(bench_${name}_test PROPERTIES TIMEOUT 120 ENVIRONMENT "${programs}")
endforeach()
