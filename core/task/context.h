/* A context is never changed, so handing one over takes only a reference. Setting a key makes
 * another, which shares the rest of its entries. */
#ifndef FX_TASK_CONTEXT_H
#define FX_TASK_CONTEXT_H

#include "core/base/cpu.h"
#include "core/base/record.h"

#include <fastexec/task.h>

enum {
    FX_BOUND_FUNCTIONS = 8,   /* a power of two, and no more than malloc()'s alignment */
    FX_SPARE_REFERENCES = 256 /* taken at once, so that a submitter seldom writes to the count */
};

struct fx_values {
    _Atomic(size_t) references;
    char apart[FX_CACHE_LINE - sizeof(size_t)]; /* from the rest, which every task reads */
    /* The first few that are executed under it, so that a job can name both in one word. */
    _Atomic(fx_run_fn) functions[FX_BOUND_FUNCTIONS];
    size_t count;
    struct fx_entry *entries[];
};

void fx__values_free(fx_values *values);

/* Both accept NULL. */
FX_HOT fx_values *fx__values_retain(fx_values *values) {
    if (fx__unlikely(values))
        atomic_fetch_add(&values->references, 1);
    return values;
}

FX_HOT void fx__values_release(fx_values *values) {
    if (fx__unlikely(values) && atomic_fetch_sub(&values->references, 1) == 1)
        fx__values_free(values);
}

/* The index of `fn` among its functions, or -1 if there is no room for it. */
FX_HOT int fx__values_bind(fx_values *values, fx_run_fn fn) {
    for (int i = 0; i < FX_BOUND_FUNCTIONS; i++) {
        fx_run_fn found = atomic_load(&values->functions[i]);
        if ((!found && atomic_compare_exchange_strong(&values->functions[i], &found, fn)) ||
            found == fn)
            return i;
    }
    return -1;
}

/* Makes sure that the record, which has a context, has a spare reference to it. */
FX_HOT void fx__record_stock_up(fx_record *record) {
    if (fx__likely(record->spare))
        return;
    atomic_fetch_add(&record->identity.values->references,
                     FX_SPARE_REFERENCES + (size_t)!record->own_values);
    record->own_values = record->identity.values;
    record->spare = FX_SPARE_REFERENCES;
}

/* Gives the record `values`, a reference or NULL, in place of the context that it had. */
FX_HOT void fx__record_replace_context(fx_record *record, fx_values *values) {
    fx_values *old = record->own_values;
    size_t references = 1 + (size_t)record->spare;
    record->identity.values = record->own_values = values;
    record->spare = 0;
    if (old && atomic_fetch_sub(&old->references, references) == references)
        fx__values_free(old);
}

#endif
