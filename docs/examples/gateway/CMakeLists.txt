pkg_check_modules(GATEWAY_LIBRARIES IMPORTED_TARGET hiredis libcurl)
if(NOT GATEWAY_LIBRARIES_FOUND)
  message(STATUS "The gateway example needs hiredis and libcurl, and is left out")
  return()
endif()

add_executable(example_gateway main.c connection.c log.c store.c backend.c)
set_target_properties(example_gateway PROPERTIES OUTPUT_NAME gateway
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_compile_definitions(example_gateway PRIVATE _GNU_SOURCE)
target_link_libraries(example_gateway PRIVATE fastexec PkgConfig::GATEWAY_LIBRARIES)

if(FASTEXEC_TOOL_TESTS)
  add_test(NAME example_gateway
           COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/gateway_test.py $<TARGET_FILE:example_gateway>)
  set_tests_properties(example_gateway PROPERTIES TIMEOUT 120)
endif()
