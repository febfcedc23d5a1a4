foreach(check headers exports pkg_config cpp find_package deb fetch_content lto_gcc lto_clang
        branch_protection abi abi_can_fail)
  add_test(NAME package_${check}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${check} ${PROJECT_BINARY_DIR})
endforeach()

foreach(compiler gcc clang)
  foreach(sanitizer thread address)
    add_test(NAME package_sanitized_${compiler}_${sanitizer}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sanitized/check ${compiler} ${sanitizer}
                     ${PROJECT_BINARY_DIR})
  endforeach()
endforeach()

add_library(package_plugin_pool MODULE plugin_pool.c)
add_library(package_plugin_promise MODULE plugin_promise.c)
# By its path, so that they get no link option that a user's Makefile would lack.
foreach(plugin package_plugin_pool package_plugin_promise)
  target_link_libraries(${plugin} PRIVATE $<TARGET_FILE:fastexec_static> ${library_dependencies})
  add_dependencies(${plugin} fastexec_static)
endforeach()

# This one must not be linked to the library that it loads.
add_executable(package_dlopen_test dlopen_test.c ../support/check.c)
target_link_libraries(package_dlopen_test PRIVATE PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
target_compile_definitions(package_dlopen_test PRIVATE LIBRARY="$<TARGET_FILE:fastexec>"
                           POOL_PLUGIN="$<TARGET_FILE:package_plugin_pool>"
                           PROMISE_PLUGIN="$<TARGET_FILE:package_plugin_promise>")
add_dependencies(package_dlopen_test fastexec package_plugin_pool package_plugin_promise)
add_test(NAME package_dlopen_test COMMAND package_dlopen_test)
