/* The calls that the shim <stdatomic.h> makes. */
#ifndef FX_MODEL_ATOMICS_H
#define FX_MODEL_ATOMICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    MODEL_LOAD,
    MODEL_STORE,
    MODEL_EXCHANGE,
    MODEL_ADD,
    MODEL_SUB,
    MODEL_AND,
    MODEL_OR,
    MODEL_XOR,
    MODEL_CAS,
    MODEL_WEAK_CAS,
    MODEL_FENCE,
    MODEL_SIGNAL_FENCE,
    MODEL_CALL, /* of a wake or a fence; the object is its text */
} model_operation;

/* One atomic operation in the source. The linker gathers them into an array. */
typedef struct __attribute__((aligned(64))) {
    const char *file, *function, *object;
    int line;
    model_operation operation;
    int order, failure_order; /* __ATOMIC_ values; a mutant lowers them */
    bool weakened;
    uint64_t hits;
} model_site;

/* Returns the value read. Only a compare-and-swap uses `expected` and `swapped`. */
uint64_t model_atomic(model_site *site, const volatile void *address, size_t size, uint64_t operand,
                      uint64_t expected, bool *swapped);

void model_fence(model_site *site);

/* Whether a call is the mutant. */
bool model_leaves_out(model_site *site);

#endif
