#include "core/task/context.h"

#include "core/base/error.h"
#include "core/base/unwind.h"
#include "core/task/running.h"

#include <fastexec/context.h>

#include <pthread.h>
#include <stdlib.h>

typedef struct fx_entry {
    _Atomic(size_t) references; /* one for each context that it is in */
    const void *key;
    void *value;
    void (*release)(void *value);
} entry;

void fx__values_free(fx_values *values) {
    FX_NO_UNWIND();
    for (size_t i = 0; i < values->count; i++) {
        entry *each = values->entries[i];
        if (atomic_fetch_sub(&each->references, 1) != 1)
            continue;
        if (each->release)
            each->release(each->value);
        free(each);
    }
    free(values);
}

void *fx_context_get(const void *key) {
    const fx_values *values = fx__current_values();
    for (size_t i = 0; values && i < values->count; i++)
        if (values->entries[i]->key == key)
            return values->entries[i]->value;
    return NULL;
}

/* ---- A thread outside any task keeps its context until it exits. */

static pthread_key_t exit_key;
static int exit_key_error;

static void drop_at_exit(void *record) {
    fx__record_clean(record);
}

__attribute__((constructor(101))) static void watch_exits(void) {
    exit_key_error = pthread_key_create(&exit_key, drop_at_exit);
}

static int arrange_exit(fx_waiter *self) {
    if (self->worker || self->parker.ops)
        return 0;
    return exit_key_error ? -exit_key_error : -pthread_setspecific(exit_key, &self->record);
}

/* ---- Setting */

/* `old` without `key`, and with room for one more entry. NULL if there is no memory. */
static fx_values *copy_without(const fx_values *old, const void *key) {
    size_t count = old ? old->count : 0;
    fx_values *copy = malloc(sizeof *copy + (count + 1) * sizeof(entry *));
    if (!copy)
        return NULL;
    atomic_init(&copy->references, 1);
    for (int i = 0; i < FX_BOUND_FUNCTIONS; i++)
        atomic_init(&copy->functions[i], (fx_run_fn)NULL);
    copy->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (old->entries[i]->key == key)
            continue;
        atomic_fetch_add(&old->entries[i]->references, 1);
        copy->entries[copy->count++] = old->entries[i];
    }
    return copy;
}

int fx_context_set(const void *key, void *value, void (*release)(void *value)) {
    fx_waiter *self = fx__waiter();
    if (!key)
        return fx__fail(-EINVAL, "the key is NULL");
    /* Which forks saw the new value would depend on which had been stolen. */
    if (self->forkjoin != self->home || self->record.groups)
        return fx__fail(-EBUSY, "forked work shares the context, so set it before forking");
    int error = arrange_exit(self);
    if (error)
        return error;
    entry *added = value ? malloc(sizeof *added) : NULL;
    fx_values *values = added || !value ? copy_without(self->record.identity.values, key) : NULL;
    if (!values) {
        free(added);
        return -ENOMEM;
    }
    if (added) {
        *added = (entry){1, key, value, release};
        values->entries[values->count++] = added;
    } else if (values->count == 0) {
        free(values);
        values = NULL;
    }
    fx__record_replace_context(&self->record, values);
    return 0;
}
