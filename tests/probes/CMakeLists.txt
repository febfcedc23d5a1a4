include(CheckIncludeFile)
check_include_file(sys/sdt.h FASTEXEC_HAS_SDT)
if(NOT FASTEXEC_HAS_SDT)
  return()
endif()

foreach(probe submit start finish steal park reject)
  add_test(NAME probe_${probe} COMMAND ${CMAKE_READELF} --notes $<TARGET_FILE:fastexec>)
  set_tests_properties(probe_${probe} PROPERTIES
    PASS_REGULAR_EXPRESSION "Provider: fastexec[\n ]+Name: ${probe}\n")
endforeach()
