add_library(host_kit STATIC kit.c)
target_link_libraries(host_kit PUBLIC test_support)

foreach(name inheritance real_time refusal shared stack)
  add_executable(host_${name}_test ${name}_test.c)
  target_link_libraries(host_${name}_test PRIVATE host_kit)
  add_test(NAME host_${name}_test COMMAND host_${name}_test)
  set_tests_properties(host_${name}_test PROPERTIES TIMEOUT 120)
endforeach()
target_link_options(host_shared_test PRIVATE LINKER:--wrap=pthread_create)

# These run themselves again, which an emulated program cannot do.
if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME host_stack_unlimited COMMAND sh -c "ulimit -s unlimited || exit 77; exec \"$0\""
           $<TARGET_FILE:host_stack_test>)
  set_tests_properties(host_stack_unlimited PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77)

  add_executable(host_openmp_test openmp_test.c)
  target_link_libraries(host_openmp_test PRIVATE host_kit -l:libgomp.so.1)
  add_test(NAME host_openmp_test COMMAND host_openmp_test)
  set_tests_properties(host_openmp_test PROPERTIES TIMEOUT 120)
endif()

if(FASTEXEC_TOOL_TESTS)
  add_test(NAME host_system_calls COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_system_calls.py
           ${CMAKE_C_COMPILER} $<TARGET_FILE:fastexec> ${library_sources})
endif()
