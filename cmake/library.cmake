# One object, linked as fastexec (shared) and fastexec_static.

# In the order that includes may point: each module sees only those before it.
set(modules topology core/base core/sched core/task core/sync core/executor core/executor/pool
    core/executor/queue core/timer core/scope core/io core/fiber core/observe
    forkjoin forkjoin/algorithms forkjoin/algorithms/sort)

set(library_sources "")
set(public_dirs ${PROJECT_BINARY_DIR}/include)
set(public_includes "")
foreach(module IN LISTS modules)
  file(GLOB found CONFIGURE_DEPENDS ${module}/*.c ${module}/*.S)
  list(APPEND library_sources ${found})
  file(GLOB found CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/${module}/include
       ${module}/include/fastexec/*.h)
  if(found)
    list(APPEND public_dirs ${PROJECT_SOURCE_DIR}/${module}/include)
  endif()
  foreach(header IN LISTS found)
    string(APPEND public_includes "#include <${header}>\n")
  endforeach()
endforeach()
list(APPEND public_dirs ${PROJECT_SOURCE_DIR}/cpp/include) # headers only, and above every module
configure_file(cmake/version.h.in include/fastexec/version.h)
configure_file(cmake/fastexec.h.in include/fastexec/fastexec.h)

# What our own code compiles with, and users' code must not see. Only ck's headers are used, and
# not the flags in ck.pc, which name the architecture that ck was built on.
add_library(fastexec_internal INTERFACE)
target_include_directories(fastexec_internal INTERFACE ${PROJECT_SOURCE_DIR} ${public_dirs})
target_include_directories(fastexec_internal SYSTEM INTERFACE ${FASTEXEC_CK_INCLUDE_DIRS})
target_compile_definitions(fastexec_internal INTERFACE _GNU_SOURCE)

set(library_dependencies Threads::Threads PkgConfig::FASTEXEC_HWLOC m ${CMAKE_DL_LIBS})

function(add_library_copy copy)
  add_library(${copy} STATIC EXCLUDE_FROM_ALL ${library_sources})
  set_target_properties(${copy} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_compile_options(${copy} PRIVATE -Wconversion -fno-semantic-interposition
                         -ftls-model=initial-exec)
  # FX_NO_UNWIND() marks whichever function it ends up in. Link-time optimisation could inline it
  # into one of the user's, whose own catch blocks would then stop working.
  target_compile_options(${copy} PRIVATE -fno-lto)
  target_link_libraries(${copy} PRIVATE fastexec_internal ${library_dependencies})
endfunction()

# The tests link this one, so that they need not wait for the other.
add_library_copy(fastexec_plain)
include(cmake/tsan/copy.cmake)

add_library(fastexec SHARED ${library_objects})
add_library(fastexec_static STATIC ${library_objects})
foreach(library fastexec fastexec_static)
  add_library(fastexec::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME fastexec LINKER_LANGUAGE C)
  add_dependencies(${library} fastexec_joined)
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${public_dirs}>"
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${library_dependencies})
endforeach()

# Each minor version may change the ABI, so it has its own SONAME, symbol version and package name.
set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set(version_script ${PROJECT_BINARY_DIR}/fastexec.map)
configure_file(cmake/fastexec.map.in ${version_script} @ONLY)
target_link_options(fastexec PRIVATE LINKER:-Bsymbolic-functions
                    LINKER:--version-script=${version_script})
set_target_properties(fastexec PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${abi_version} LINK_DEPENDS ${version_script})

include(${CMAKE_CURRENT_LIST_DIR}/uring.cmake)
