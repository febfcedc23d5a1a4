# docs/examples/NAME.c is the program examples/NAME, built as a user would build it, and a test
# that passes if it exits with 0. A folder there with a CMakeLists.txt builds itself.
file(GLOB examples CONFIGURE_DEPENDS docs/examples/*.c)
foreach(example IN LISTS examples)
  get_filename_component(name ${example} NAME_WE)
  add_executable(example_${name} ${example})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY examples)
  target_link_libraries(example_${name} PRIVATE fastexec Threads::Threads m)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()

file(GLOB examples CONFIGURE_DEPENDS docs/examples/*/CMakeLists.txt)
foreach(example IN LISTS examples)
  get_filename_component(folder ${example} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
