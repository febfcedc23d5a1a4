# The task and sort macros under each compiler and language: what must work, and what must not compile.
if(CMAKE_CROSSCOMPILING OR CMAKE_C_FLAGS MATCHES "-fsanitize|--coverage")
  return()
endif()

set(includes "-I$<JOIN:$<TARGET_PROPERTY:fastexec,INTERFACE_INCLUDE_DIRECTORIES>,;-I>")
foreach(compiler gcc clang g++ clang++)
  string(REPLACE "+" "x" name ${compiler})
  find_program(MACRO_TEST_${name} ${compiler})
  if(MACRO_TEST_${name})
    add_test(NAME forkjoin_macros_${name} COMMAND_EXPAND_LISTS
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${MACRO_TEST_${name}}
                     $<TARGET_FILE_DIR:fastexec> "${includes}")
  endif()
endforeach()
