pkg_check_modules(LIBEVENT IMPORTED_TARGET libevent)
if(NOT LIBEVENT_FOUND)
  message(STATUS "The pricing example needs libevent, and is left out")
  return()
endif()

add_executable(example_pricing pricing.c)
set_target_properties(example_pricing PROPERTIES OUTPUT_NAME pricing
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_compile_definitions(example_pricing PRIVATE _POSIX_C_SOURCE=200809L)
target_link_libraries(example_pricing PRIVATE fastexec PkgConfig::LIBEVENT)

# A sanitizer's own memory would not stay flat.
if(FASTEXEC_TOOL_TESTS)
  add_test(NAME example_pricing
           COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/pricing_test.py $<TARGET_FILE:example_pricing>)
  set_tests_properties(example_pricing PROPERTIES TIMEOUT 120)
endif()
