foreach(check headers exports pkg_config find_package deb fetch_content)
  add_test(NAME package_${check}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${check} ${PROJECT_BINARY_DIR})
endforeach()

# This one must not be linked to the library that it loads.
add_executable(package_dlopen_test dlopen_test.c ../support/check.c)
target_link_libraries(package_dlopen_test PRIVATE PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
target_compile_definitions(package_dlopen_test PRIVATE LIBRARY="$<TARGET_FILE:fastexec>")
add_dependencies(package_dlopen_test fastexec)
add_test(NAME package_dlopen_test COMMAND package_dlopen_test)
