# Defines fastexec::fastexec (shared) and fastexec::fastexec_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(PkgConfig)

pkg_check_modules(FASTEXEC_HWLOC QUIET IMPORTED_TARGET hwloc)
if(NOT FASTEXEC_HWLOC_FOUND)
  set(fastexec_FOUND FALSE)
  set(fastexec_NOT_FOUND_MESSAGE "fastexec needs hwloc, which pkg-config did not find")
  return()
endif()

# Only the static library needs this, and only if it was built with it.
pkg_check_modules(FASTEXEC_URING QUIET IMPORTED_TARGET liburing)

include("${CMAKE_CURRENT_LIST_DIR}/fastexec-targets.cmake")
