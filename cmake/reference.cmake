# The target `reference`: API pages from the public headers. Anything undocumented fails it.
list(JOIN public_dirs "\" \"" quoted_dirs)
list(JOIN public_dirs "/fastexec\" \"" quoted_inputs)
configure_file(cmake/Doxyfile.in Doxyfile @ONLY)
add_custom_target(reference COMMAND doxygen ${PROJECT_BINARY_DIR}/Doxyfile VERBATIM)
