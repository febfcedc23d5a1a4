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

# A sanitizer's runtime would bring the C++ one in from the start.
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
  add_library(exceptions_plugin MODULE requests.cpp)
  target_link_libraries(exceptions_plugin PRIVATE fastexec)
  set_target_properties(exceptions_plugin PROPERTIES CXX_STANDARD 17)
  add_executable(exceptions_plugin_test plugin_test.c ../support/check.c)
  target_link_libraries(exceptions_plugin_test PRIVATE fastexec PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
  target_compile_definitions(exceptions_plugin_test PRIVATE
                             PLUGIN="$<TARGET_FILE:exceptions_plugin>")
  add_dependencies(exceptions_plugin_test exceptions_plugin)
  add_test(NAME exceptions_plugin_test COMMAND exceptions_plugin_test)
endif()
