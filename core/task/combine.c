#include "core/base/error.h"
#include "core/task/stage.h"

#include <fastexec/combine.h>

#include <stdlib.h>

typedef struct {
    fx_listener listener;
    fx_done_fn fn;
    void *arg;
    fx_values *values; /* a reference, or NULL */
} callback;

static void call_back(fx_listener *listener, fx_future *future) {
    callback copy = *(callback *)listener;
    free(listener);
    fx_waiter *self = fx__waiter();
    fx_beneath beneath;
    fx__record_enter(self, &beneath, NULL, copy.values, NULL);
    copy.fn(future, copy.arg);
    fx__record_leave(self, &beneath);
    fx__values_release(copy.values);
}

int fx_future_on_done(fx_future *future, fx_done_fn fn, void *arg) {
    if (!future || !fn)
        return fx__fail(-EINVAL, "the %s is NULL", future ? "function" : "future");
    if (fx__future_is_stranded(future))
        return -ECHILD;
    callback *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (callback){.listener.hear = call_back,
                       .fn = fn,
                       .arg = arg,
                       .values = fx__values_retain(fx__current_values())};
    fx__future_listen(future, &made->listener);
    return 0;
}

typedef struct {
    fx_link link;
    struct combination *parent;
    fx_future *failed; /* a handle, if this input did not succeed */
} input;

/* What ends a combination before all of its inputs have ended. */
typedef struct {
    const char *name;
    uint64_t decisive; /* outcomes of an input */
} rule;

typedef struct combination {
    fx_stage stage;
    uint64_t decisive;
    atomic_bool linked;      /* every input has its listener, so the links may be cut */
    _Atomic(size_t) unheard; /* the inputs, and the maker; the last drops a hold on the stage */
    size_t count;
    input inputs[];
} combination;

static bool claim(combination *c) {
    return fx__future_claim(&c->stage.future, 0);
}

static void count_down(combination *c) {
    if (atomic_fetch_sub(&c->unheard, 1) != 1)
        return;
    for (size_t i = 0; i < c->count; i++) {
        if (c->inputs[i].failed && claim(c))
            fx__stage_pass_on(&c->stage, c->inputs[i].failed);
        fx_future_release(c->inputs[i].failed);
    }
    if (claim(c))
        fx__future_end(&c->stage.future, FX_SUCCEEDED_BIT, 0);
    fx_future_release(&c->stage.future);
}

static void detach(combination *c) {
    for (size_t i = 0; i < c->count; i++)
        if (fx__link_cut(&c->inputs[i].link, &c->stage))
            count_down(c);
}

static void cancelled(fx_future *future, bool had_entry) {
    (void)had_entry;
    detach((combination *)future);
}

static bool source(fx_future *future, size_t index, fx_future **handle) {
    combination *c = (combination *)future;
    if (index < c->count)
        *handle = fx__link_source(&c->inputs[index].link, &c->stage);
    return index < c->count;
}

static void free_combination(fx_future *future) {
    fx_future_release(((fx_stage *)future)->keeper);
    free(future);
}

static void hear_input(fx_listener *listener, fx_future *future) {
    input *self = (input *)listener;
    combination *c = self->parent;
    fx__link_heard(&self->link, &c->stage);
    if (!(fx__future_word(future) & c->decisive)) {
        self->failed = fx__succeeded(future) ? NULL : fx_future_retain(future);
    } else if (claim(c)) {
        fx__stage_pass_on(&c->stage, future);
        if (atomic_load(&c->linked))
            detach(c);
    }
    count_down(c);
}

static void link_inputs(combination *c, fx_future *const *futures) {
    for (size_t i = 0; i < c->count; i++)
        c->inputs[i] = (input){.link = {{.hear = hear_input}, futures[i]}, .parent = c};
    for (size_t i = 0; i < c->count; i++)
        fx__future_listen(futures[i], &c->inputs[i].link.listener);
    /* Either the winner sees this and cuts the links, or we see that it has claimed the stage. */
    atomic_store(&c->linked, true);
    if (fx__future_is_spent(&c->stage.future))
        detach(c);
}

static int check_inputs(fx_future *const *futures, size_t count, fx_future **combined) {
    if (!combined)
        return fx__fail(-EINVAL, "there is nowhere to put the future");
    if (count > (SIZE_MAX - sizeof(combination)) / sizeof(input))
        return fx__fail(-EINVAL, "count (%zu) is more than could exist", count);
    for (size_t i = 0; i < count; i++) {
        if (!futures || !futures[i])
            return fx__fail(-EINVAL, "future %zu is NULL", i);
        if (fx__future_is_stranded(futures[i]))
            return -ECHILD;
    }
    return 0;
}

static const fx_future_kind all_kind = {
    .free = free_combination, .cancelled = cancelled, .source = source, .is_stage = true};
static const fx_future_kind race_kind = {.free = free_combination,
                                         .cancelled = cancelled,
                                         .source = source,
                                         .is_stage = true,
                                         .is_race = true};

static int combine(fx_future *const *futures, size_t count, rule by, fx_future **combined) {
    if (count == 0 && by.decisive)
        return fx__fail(-EINVAL, "there are no futures");
    int error = check_inputs(futures, count, combined);
    if (error)
        return error;
    combination *c = malloc(sizeof *c + count * sizeof(input));
    if (!c)
        return -ENOMEM;
    fx_task task = {.name = by.name};
    fx__stage_init(&c->stage, by.decisive ? &race_kind : &all_kind, &task, NULL,
                   UINT64_C(2) * FX_HOLD);
    for (size_t i = 0; !c->stage.future.owner_serial && i < count; i++)
        if (!fx__owner_is_inherited(futures[i]->owner_serial))
            c->stage.future.owner_serial = futures[i]->owner_serial;
    c->decisive = by.decisive;
    c->count = count;
    atomic_init(&c->linked, false);
    atomic_init(&c->unheard, count + 1);
    link_inputs(c, futures);
    *combined = &c->stage.future;
    count_down(c);
    return 0;
}

int fx_future_all_of(fx_future *const *futures, size_t count, fx_future **all) {
    return combine(futures, count, (rule){"all-of", 0}, all);
}

int fx_future_first_success(fx_future *const *futures, size_t count, fx_future **first) {
    return combine(futures, count, (rule){"first-success", FX_SUCCEEDED_BIT}, first);
}

int fx_future_any_of(fx_future *const *futures, size_t count, fx_future **any) {
    return combine(futures, count, (rule){"any-of", FX_DONE}, any);
}
