/** @file
 * Tasks that own their argument, and allocate nothing else: what another language's lambdas need.
 */
#ifndef FASTEXEC_CLOSURE_H
#define FASTEXEC_CLOSURE_H

#include <fastexec/version.h>

FX_BEGIN_DECLS

/** What a closure is asked to do: either, or both in this order. */
enum {
    FX_CLOSURE_CALL = 1, /**< Run the body, and return what that does. At most once. */
    FX_CLOSURE_FREE = 2  /**< Free itself. Exactly once if it was accepted, and never if refused. */
};

/** The start of a struct that holds a task's argument. */
typedef struct fx_closure {
    int (*act)(struct fx_closure *closure, int what); /**< Does the `FX_CLOSURE_` bits in `what`. */
} fx_closure;

struct fx_executor;

/**
 * fx_executor_execute() for a closure, with the same returns. It is freed whatever its fate, as by
 * a task's `cleanup`; but if it ran, that may be before `after_task` and `on_failure` see it.
 */
FX_API int fx_executor_execute_closure(struct fx_executor *executor, fx_closure *closure);

FX_END_DECLS

#endif
