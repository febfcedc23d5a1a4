add_library(io_kit STATIC kit.c)
target_link_libraries(io_kit PUBLIC host_kit)

foreach(name descriptor stream file race driver)
  add_executable(io_${name}_test ${name}_test.c)
  target_link_libraries(io_${name}_test PRIVATE io_kit)
  add_test(NAME io_${name}_test COMMAND io_${name}_test)
  set_tests_properties(io_${name}_test PROPERTIES TIMEOUT 120)
endforeach()
