if(NOT FASTEXEC_TOOL_TESTS)
  return()
endif()

add_executable(gdb_stuck stuck.c)
target_link_libraries(gdb_stuck PRIVATE fastexec)
add_executable(gdb_stuck_static stuck.c)
target_link_libraries(gdb_stuck_static PRIVATE fastexec_static)
target_link_options(gdb_stuck_static PRIVATE LINKER:--gc-sections)
foreach(program gdb_stuck gdb_stuck_static)
  target_compile_options(${program} PRIVATE -O2 -g -fomit-frame-pointer)
  # So that the test can choose the installed library.
  set_target_properties(${program} PROPERTIES SKIP_BUILD_RPATH ON)
endforeach()

add_test(NAME gdb_script COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/script_test.py)
set_tests_properties(gdb_script PROPERTIES TIMEOUT 120
                     ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};CMAKE=${CMAKE_COMMAND}")
