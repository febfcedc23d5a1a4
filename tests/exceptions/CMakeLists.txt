# The cross build has no C++ compiler.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
enable_language(CXX)

add_executable(exceptions_fiber_test fiber_test.c requests.cpp)
# The C driver links the sanitizers that the presets ask for.
set_target_properties(exceptions_fiber_test PROPERTIES CXX_STANDARD 17 LINKER_LANGUAGE C)
target_link_libraries(exceptions_fiber_test PRIVATE test_support)
add_test(NAME exceptions_fiber_test COMMAND exceptions_fiber_test)
set_tests_properties(exceptions_fiber_test PROPERTIES TIMEOUT 120)
