# libFuzzer needs clang, whichever compiler builds the rest.
function(add_fuzzer name parser)
  set(sources ${CMAKE_CURRENT_SOURCE_DIR}/${name}_fuzz.c ${PROJECT_SOURCE_DIR}/${parser}.c
              ${PROJECT_SOURCE_DIR}/tests/support/check.c)
  add_custom_command(OUTPUT ${name}_fuzz
    COMMAND clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
            -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR} ${sources} -o ${name}_fuzz
    DEPENDS ${sources} ${PROJECT_SOURCE_DIR}/${parser}.h VERBATIM)
  add_custom_target(fuzz_${name} ALL DEPENDS ${name}_fuzz)

  # New inputs go to the first folder, so that the seeds stay as they are.
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}_corpus)
  add_test(NAME fuzz_${name} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/${name}_fuzz -seed=1 -runs=50000
           -max_len=512 -verbosity=0 ${name}_corpus ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
endfunction()

add_fuzzer(cpu_list topology/cpus)
add_fuzzer(quota topology/quota)
