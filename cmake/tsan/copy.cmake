# A second copy of the library, built with ThreadSanitizer, for programs that run under it.
# docs/internals/sanitizers.md has the design. Sets library_objects to the two copies, joined.
set(joined_dir ${PROJECT_BINARY_DIR}/joined)
set(join_script ${CMAKE_CURRENT_LIST_DIR}/join)
set(join ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} NM=${CMAKE_NM} OBJCOPY=${CMAKE_OBJCOPY}
    ${join_script})
file(MAKE_DIRECTORY ${joined_dir})

# The plain copy has given the warnings.
add_library_copy(fastexec_tsan)
target_compile_options(fastexec_tsan PRIVATE -fno-sanitize=all -fsanitize=thread -w)
target_compile_definitions(fastexec_tsan PRIVATE FX_SECOND_COPY)
set_target_properties(fastexec_tsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_custom_command(OUTPUT ${joined_dir}/public_functions.h
  COMMAND ${join} list ${joined_dir}/public_functions.h $<TARGET_FILE:fastexec_plain>
  DEPENDS fastexec_plain ${join_script} VERBATIM)
add_library(fastexec_choose OBJECT ${CMAKE_CURRENT_LIST_DIR}/choose.c
            ${joined_dir}/public_functions.h)
set_target_properties(fastexec_choose PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(fastexec_choose PRIVATE ${joined_dir})
# The loader calls it before any runtime is ready.
target_compile_options(fastexec_choose PRIVATE -fno-sanitize=all -fno-stack-protector -fno-lto)

set(library_objects ${joined_dir}/fastexec.o)
add_custom_command(OUTPUT ${library_objects}
  COMMAND ${join} link ${library_objects} $<TARGET_OBJECTS:fastexec_choose>
          $<TARGET_FILE:fastexec_plain> $<TARGET_FILE:fastexec_tsan>
  DEPENDS fastexec_choose $<TARGET_OBJECTS:fastexec_choose> fastexec_plain fastexec_tsan
          ${join_script} ${CMAKE_CURRENT_LIST_DIR}/constructors.ld VERBATIM)
add_custom_target(fastexec_joined DEPENDS ${library_objects})
