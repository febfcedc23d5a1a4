# The cross build has no C++ compiler.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
enable_language(CXX)

# The header's code is compiled here, so it needs the sanitizers that the presets give the library.
string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_C_FLAGS}")
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(cpp_test kit.cpp ${sources})
set_target_properties(cpp_test PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_compile_options(cpp_test PRIVATE -Wpedantic -Wconversion -Wshadow)
target_link_libraries(cpp_test PRIVATE fastexec PkgConfig::CMOCKA)
add_test(NAME cpp_test COMMAND cpp_test)
set_tests_properties(cpp_test PROPERTIES TIMEOUT 120)

if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize|--coverage")
  add_test(NAME cpp_mistakes COMMAND_EXPAND_LISTS
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_mistakes ${CMAKE_CXX_COMPILER}
                   "-I$<JOIN:${public_dirs},;-I>")
endif()
