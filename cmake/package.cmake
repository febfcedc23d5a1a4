# CPack: the shared library and libfastexec-dev as .deb files, and a source archive.
set(CPACK_PACKAGE_NAME libfastexec)
# Debian wants an address, and the project has none: .invalid is reserved for saying so.
set(CPACK_PACKAGE_CONTACT "The libfastexec project <nobody@libfastexec.invalid>"
    CACHE STRING "The maintainer that the .deb files name")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_ENABLE_COMPONENT_DEPENDS ON)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The shared library.")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME libfastexec${abi_version})
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_DEV_DESCRIPTION "The headers and the static library.")
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "libhwloc-dev, pkg-config")
if(uring_module)
  string(APPEND CPACK_DEBIAN_DEV_PACKAGE_DEPENDS ", liburing-dev")
endif()
set(CPACK_COMPONENT_DEV_DEPENDS runtime)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# Debian wants these in each package. A plain install leaves them out.
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(cmake/debian/changelog.in debian/changelog @ONLY)
execute_process(COMMAND gzip -9nf ${PROJECT_BINARY_DIR}/debian/changelog COMMAND_ERROR_IS_FATAL ANY)
function(install_debian_documents component package)
  install(FILES cmake/debian/copyright ${PROJECT_BINARY_DIR}/debian/changelog.gz
          DESTINATION share/doc/${package} COMPONENT ${component} EXCLUDE_FROM_ALL)
endfunction()
install_debian_documents(runtime ${CPACK_DEBIAN_RUNTIME_PACKAGE_NAME})
install_debian_documents(dev libfastexec-dev)

set(CPACK_COMPONENTS_ALL runtime dev)
install_gdb_script(/usr COMPONENT runtime EXCLUDE_FROM_ALL)

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME libfastexec-${PROJECT_VERSION})
set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" /__pycache__/)
# Files that git does not track stay out. An unpacked archive has none to name.
execute_process(COMMAND git -c core.quotePath=false ls-files --others --directory
                WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE untracked ERROR_QUIET)
string(REGEX MATCHALL "[^\n]*[^\n/]" untracked "${untracked}")
list(TRANSFORM untracked PREPEND ${PROJECT_SOURCE_DIR}/)
foreach(dir ${PROJECT_SOURCE_DIR}/build ${PROJECT_BINARY_DIR} ${untracked})
  string(REGEX REPLACE "[][+.*?()^$|]" "\\\\\\0" pattern ${dir})
  list(APPEND CPACK_SOURCE_IGNORE_FILES "^${pattern}(/|$)")
endforeach()

include(CPack)
