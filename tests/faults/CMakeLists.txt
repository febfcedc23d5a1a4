# The linker sends the static library's requests for resources through inject.c.
set(wrapped malloc calloc realloc aligned_alloc strdup strndup free mmap munmap mprotect
    pthread_create pthread_join pthread_attr_setaffinity_np
    pthread_attr_setsigmask_np fopen eventfd epoll_create1 timerfd_create epoll_ctl)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)

add_library(fault_injector OBJECT inject.c)
target_link_libraries(fault_injector PUBLIC test_support)
target_link_options(fault_injector INTERFACE ${wrapped})
# ThreadSanitizer calls this one before it is able to run our code.
if(NOT CMAKE_C_FLAGS MATCHES "sanitize=thread")
  target_compile_definitions(fault_injector PRIVATE WRAP_ATFORK)
  target_link_options(fault_injector INTERFACE LINKER:--wrap=pthread_atfork)
endif()

add_executable(faults_allocator_test allocator_test.c)
add_executable(faults_threads_test threads_test.c)
add_executable(faults_algorithms_test algorithms_test.c)
add_executable(faults_group_memory_test group_memory_test.c)
add_executable(faults_sweep_test sweep_test.c pool_scenarios.c service_scenarios.c
               forkjoin_scenarios.c queue_scenarios.c dump_scenarios.c)
foreach(test faults_allocator_test faults_algorithms_test faults_threads_test faults_sweep_test
        faults_group_memory_test)
  target_link_libraries(${test} PRIVATE fault_injector)
  add_test(NAME ${test} COMMAND ${test})
endforeach()
