enable_language(CXX)
add_test(NAME docs_samples COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_samples.py
         ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER} $<TARGET_FILE_DIR:fastexec> ${public_dirs})
add_test(NAME docs_links COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_links.py)
add_test(NAME docs_reference COMMAND doxygen ${PROJECT_BINARY_DIR}/Doxyfile)
