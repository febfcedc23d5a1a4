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

FX_END_DECLS

#endif
