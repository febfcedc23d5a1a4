/* Stands in for Concurrency Kit's header. Its atomics are assembly that the checker could not see,
 * so they are left out and using one is an error. */
#ifndef FX_MODEL_CK_PR_H
#define FX_MODEL_CK_PR_H

void model_yield(void);

static inline void ck_pr_stall(void) {
    model_yield();
}

#endif
