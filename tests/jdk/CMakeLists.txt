find_package(Java 17 REQUIRED COMPONENTS Development)
find_package(Python3 REQUIRED)

add_executable(jdk_player player.c)
target_link_libraries(jdk_player PRIVATE test_support)
add_test(NAME jdk_differential_test
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compare.py
                 --player $<TARGET_FILE:jdk_player> --java ${Java_JAVA_EXECUTABLE})
