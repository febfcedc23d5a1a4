pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# With clang, CMake picks llvm-readelf, which does not decode USDT probes.
set(CMAKE_READELF readelf)

# Every test sees the internal headers. cmocka passes each a state that few of them want.
link_libraries(fastexec_internal)
add_compile_options(-Wno-unused-parameter)
# clang takes a loop that waits for another thread to change an atomic for an endless one.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-Wno-for-loop-analysis>)

# qemu-user 7.2 can abort when the child of a threaded process starts a thread.
add_compile_definitions($<$<BOOL:${CMAKE_CROSSCOMPILING}>:UNDER_QEMU>)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC fastexec_plain PkgConfig::CMOCKA)

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
if(NOT FASTEXEC_TOOL_TESTS)
  list(REMOVE_ITEM folders docs fuzz jdk model package)
endif()

# tests/<module>/<name>_test.c is the program <module>_<name>_test. A folder with a
# CMakeLists.txt of its own builds itself.
foreach(folder IN LISTS folders)
  file(GLOB own_build CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
  if(own_build)
    add_subdirectory(${folder})
    continue()
  endif()
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/*_test.c)
  foreach(program IN LISTS programs)
    get_filename_component(name ${program} NAME_WE)
    add_executable(${folder}_${name} ${program})
    target_link_libraries(${folder}_${name} PRIVATE test_support)
    add_test(NAME ${folder}_${name} COMMAND ${folder}_${name})
    set_tests_properties(${folder}_${name} PROPERTIES TIMEOUT 120)
  endforeach()
endforeach()
