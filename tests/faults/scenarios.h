/* Short programs that between them make every public call that needs a resource. Each checks its
 * own results, and frees all that it made. */
#ifndef TESTS_FAULTS_SCENARIOS_H
#define TESTS_FAULTS_SCENARIOS_H

#include "tests/support/executor_kit.h"

typedef struct {
    const char *name;
    void (*run)(void);
} scenario;

/* Each list ends with a NULL name. */
extern const scenario pool_scenarios[], service_scenarios[], forkjoin_scenarios[],
    queue_scenarios[], dump_scenarios[];

/* With small stacks, so that a tight limit leaves room for some threads. */
fx_executor *new_pool(fx_executor_config config);
fx_executor *new_fibers(void);

/* Gets and releases the future. A task that was accepted but could not be given a thread or a stack
 * fails with that cause. */
int outcome_of(fx_future *future);

/* The sweep provides this. It checks that `error` comes of the shortage, and ends the shortage. */
void recover_from(int error);

/* A call that fails must work once the shortage is over. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        int first_try = (call);                                                                    \
        if (first_try < 0) {                                                                       \
            recover_from(first_try);                                                               \
            CHECK((call) >= 0);                                                                    \
        }                                                                                          \
    } while (0)

#endif
