# A second build of the library's own sources, which calls a hook before each atomic operation and
# system call. The library that ships has no hooks.
add_library(steps OBJECT steps.c)
add_library(stepped_library STATIC ${library_sources} $<TARGET_OBJECTS:steps>)
target_compile_options(stepped_library PRIVATE
                       "$<$<COMPILE_LANGUAGE:C>:SHELL:-include tests/stress/stepped.h>")
target_link_libraries(stepped_library PUBLIC ${library_dependencies})

add_library(stepped_support STATIC forks.c ${support})
target_link_libraries(stepped_support PUBLIC stepped_library PkgConfig::CMOCKA)
target_link_options(stepped_support INTERFACE LINKER:--wrap=syscall)

add_executable(stress_frozen_test frozen_test.c freezer.c)
add_executable(stress_frozen_forkjoin_test frozen_forkjoin_test.c freezer.c)
add_executable(stress_scale_test scale_test.c census.c)
target_link_options(stress_scale_test PRIVATE LINKER:--wrap=sched_getaffinity
                    LINKER:--wrap=pthread_attr_setaffinity_np)
add_executable(stress_process_test process_test.c)
add_executable(stress_lifetime_test lifetime_test.c jitter.c)
foreach(test stress_process_test stress_lifetime_test stress_frozen_test
        stress_frozen_forkjoin_test stress_scale_test)
  target_link_libraries(${test} PRIVATE stepped_support)
  add_test(NAME ${test} COMMAND ${test})
endforeach()

add_executable(stress_seeded seeded.c round.c actions.c compose.c waits.c ledger.c fill.c
               jitter.c queues.c tree_plan.c tree_run.c)
target_link_libraries(stress_seeded PRIVATE stepped_support)
add_test(NAME stress_seeded_test COMMAND stress_seeded --only mix --seed 1 --time 5s)
add_test(NAME stress_trees_test COMMAND stress_seeded --only trees --seed 1 --time 3s)
