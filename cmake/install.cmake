# The libraries, their headers, and the files that pkg-config and find_package read.
include(CMakePackageConfigHelpers)

install(TARGETS fastexec fastexec_static EXPORT fastexec-targets
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT dev
        ARCHIVE COMPONENT dev)
foreach(dir IN LISTS public_dirs)
  install(DIRECTORY ${dir}/fastexec TYPE INCLUDE COMPONENT dev)
endforeach()

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fastexec)
write_basic_package_version_file(fastexec-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT fastexec-targets NAMESPACE fastexec:: DESTINATION ${config_dir} COMPONENT dev)
install(FILES cmake/fastexec-config.cmake ${PROJECT_BINARY_DIR}/fastexec-config-version.cmake
        DESTINATION ${config_dir} COMPONENT dev)

# gdb looks for a library's script under the library's own full path. That is known only while
# installing; but CPack then has a staging folder for the prefix, so package.cmake gives its own.
function(install_gdb_script prefix)
  cmake_path(APPEND prefix ${CMAKE_INSTALL_LIBDIR} OUTPUT_VARIABLE libdir)
  install(FILES core/observe/fastexec-gdb.py RENAME $<TARGET_FILE_NAME:fastexec>-gdb.py
          DESTINATION ${CMAKE_INSTALL_DATADIR}/gdb/auto-load/${libdir} ${ARGN})
endfunction()
install_gdb_script([[${CMAKE_INSTALL_PREFIX}]] COMPONENT gdb)
# And beside the library in the build tree.
file(GENERATE OUTPUT $<TARGET_FILE:fastexec>-gdb.py INPUT core/observe/fastexec-gdb.py)

# Paths relative to the .pc file stay right under --prefix and DESTDIR, and in a package.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/fastexec.pc.in fastexec.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/fastexec.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT dev)
