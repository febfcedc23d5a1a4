# Each peer becomes one program in drivers/ beside fxbench, where fxbench --peers finds it.
# The target peer_NAME builds one of them, and fxbench_peers all whose tools were found.
set(FXBENCH_PEERS_PREFIX "$ENV{FXBENCH_PEERS_PREFIX}" CACHE PATH "Holds the peers from conda-forge")
list(PREPEND CMAKE_PROGRAM_PATH ${FXBENCH_PEERS_PREFIX}/bin)

set(drivers ${PROJECT_BINARY_DIR}/bench/drivers)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${drivers})
file(WRITE ${drivers}/skipped.txt "")
add_custom_target(fxbench_peers)

function(skip_peer name need)
  file(APPEND ${drivers}/skipped.txt "${name}: needs ${need}\n")
  file(REMOVE ${drivers}/${name})
endfunction()

# All the C and C++ files in the folder NAME, linked to the remaining arguments.
function(native_peer name found need)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c ${name}/*.cpp)
  if(NOT ${found} OR (sources MATCHES "\\.cpp" AND NOT CMAKE_CXX_COMPILER))
    skip_peer(${name} "${need}")
  elseif(sources)
    add_executable(peer_${name} ${sources} ../driver/main.c)
    set_target_properties(peer_${name} PROPERTIES OUTPUT_NAME ${name} CXX_STANDARD 20)
    target_link_libraries(peer_${name} PRIVATE bench_driver ${ARGN})
    add_dependencies(fxbench_peers peer_${name})
  endif()
endfunction()

# A driver made by another language's own tool. The remaining arguments are its commands.
function(foreign_peer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.go ${folder}/*.java ${folder}/*.rs
       ${folder}/*.toml)
  add_custom_command(OUTPUT ${drivers}/${name} ${ARGN} DEPENDS ${sources} VERBATIM
                     WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  add_custom_target(peer_${name} DEPENDS ${drivers}/${name})
  add_dependencies(fxbench_peers peer_${name})
endfunction()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
endif()

pkg_check_modules(GLIB QUIET IMPORTED_TARGET glib-2.0)
native_peer(glib GLIB_FOUND libglib2.0-dev PkgConfig::GLIB)

pkg_check_modules(LIBUV QUIET IMPORTED_TARGET libuv)
native_peer(libuv LIBUV_FOUND libuv1-dev PkgConfig::LIBUV)

find_package(OpenMP QUIET COMPONENTS C)
native_peer(openmp OpenMP_C_FOUND "a compiler with OpenMP" OpenMP::OpenMP_C)

find_library(PTHREADPOOL pthreadpool)
native_peer(pthreadpool PTHREADPOOL libpthreadpool-dev ${PTHREADPOOL})

pkg_check_modules(TBB QUIET IMPORTED_TARGET tbb)
native_peer(onetbb TBB_FOUND "libtbb-dev and g++" PkgConfig::TBB)

find_path(MOODYCAMEL concurrentqueue/blockingconcurrentqueue.h)
native_peer(moodycamel MOODYCAMEL "libconcurrentqueue-dev and g++")

find_path(TASKFLOW taskflow/taskflow.hpp HINTS ${FXBENCH_PEERS_PREFIX}/include)
native_peer(taskflow TASKFLOW "Taskflow and g++")
if(TARGET peer_taskflow)
  # Searched last, so that the prefix's other headers do not hide the system's.
  target_compile_options(peer_taskflow PRIVATE -idirafter ${TASKFLOW})
endif()

find_path(ASIO asio/strand.hpp)
native_peer(asio ASIO "libasio-dev and g++")

find_library(DISPATCH dispatch HINTS ${FXBENCH_PEERS_PREFIX}/lib)
native_peer(libdispatch DISPATCH libdispatch ${DISPATCH})
if(TARGET peer_libdispatch)
  target_compile_options(peer_libdispatch PRIVATE -idirafter ${FXBENCH_PEERS_PREFIX}/include)
endif()

find_program(CARGO cargo)
file(GLOB crates RELATIVE /usr/share/cargo/registry /usr/share/cargo/registry/*)
file(GLOB programs CONFIGURE_DEPENDS rust/src/bin/*.rs)
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  if(CARGO AND crates MATCHES "rayon-1" AND crates MATCHES "tokio-1")
    foreign_peer(${name} rust
      COMMAND ${CARGO} build --quiet --offline --release --bin ${name}
              --target-dir ${CMAKE_CURRENT_BINARY_DIR}/rust
      COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_BINARY_DIR}/rust/release/${name} ${drivers})
  else()
    skip_peer(${name} "cargo, librust-rayon-dev and librust-tokio-dev")
  endif()
endforeach()

find_program(GO go NO_CACHE)
if(GO)
  foreign_peer(go go COMMAND ${CMAKE_COMMAND} -E env CGO_ENABLED=0 GOTOOLCHAIN=local
                             ${GO} build -buildvcs=false -o ${drivers}/go .)
else()
  skip_peer(go Go)
endif()

find_program(JAVAC javac NO_CACHE)
if(JAVAC)
  execute_process(COMMAND ${JAVAC} --version OUTPUT_VARIABLE javac_version)
  string(REGEX MATCH "[0-9]+" javac_version "${javac_version}")
  get_filename_component(jdk ${JAVAC} DIRECTORY)
endif()
if(javac_version GREATER_EQUAL 21)
  set(classes ${CMAKE_CURRENT_BINARY_DIR}/java)
  file(GLOB java_sources CONFIGURE_DEPENDS java/*.java)
  # A young generation that grew during the trials would have them pay for its first page faults.
  set(heap "-XX:+UseParallelGC -Xms1g -Xmn512m")
  file(CONFIGURE OUTPUT jdk.sh CONTENT
       "#!/bin/sh\nexec '${jdk}/java' ${heap} -cp '${classes}' Driver \"$@\"\n")
  foreign_peer(jdk java
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
    COMMAND ${JAVAC} -d ${classes} ${java_sources}
    COMMAND install -m 755 ${CMAKE_CURRENT_BINARY_DIR}/jdk.sh ${drivers}/jdk)
else()
  skip_peer(jdk "JDK 21 or later")
endif()
