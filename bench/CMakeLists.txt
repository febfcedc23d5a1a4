pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

enable_language(CXX)
add_compile_options(-Wall -Wextra)

add_library(bench_driver STATIC driver/driver.c driver/support.c)
target_include_directories(bench_driver PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(bench_driver PUBLIC _GNU_SOURCE)
target_link_libraries(bench_driver PUBLIC Threads::Threads m)

# Work that fxbench and the C and C++ peers share, so that all run the same machine code.
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.c)
target_sources(bench_driver PRIVATE ${workloads})

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(STRIP "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${build_type}}" flags)
file(GLOB harness CONFIGURE_DEPENDS harness/*.c)
add_library(bench_harness OBJECT ${harness})
target_link_libraries(bench_harness PUBLIC bench_driver PkgConfig::JANSSON PkgConfig::FASTEXEC_HWLOC)
target_compile_definitions(
  bench_harness PRIVATE FXBENCH_VERSION="${PROJECT_VERSION}" FXBENCH_FLAGS="${flags}"
                        FXBENCH_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}")

file(GLOB scenarios CONFIGURE_DEPENDS baseline/*.c scenarios/*.c scenarios/*.cpp)
file(GLOB calls CONFIGURE_DEPENDS scenarios/calls/*.c)
# Scenarios run in the order of linking. The table opens with the library's two faces.
add_executable(fxbench scenarios/executor.c scenarios/forkjoin.c ${scenarios} ${calls})
target_link_libraries(fxbench PRIVATE bench_harness fastexec)
set_target_properties(fxbench PROPERTIES CXX_STANDARD 17)
# So that the contenders written in C do not count a C++ runtime in their memory.
target_link_options(fxbench PRIVATE -static-libstdc++)

option(FASTEXEC_BENCH_PEERS "Look for other libraries to compare with (target fxbench_peers)" OFF)
if(FASTEXEC_BENCH_PEERS)
  add_subdirectory(peers EXCLUDE_FROM_ALL)
endif()
