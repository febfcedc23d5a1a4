#include "core/base/error.h"
#include "core/future/stage.h"

#include <fastexec/combine.h>

#include <stdlib.h>

typedef struct {
    fx_listener listener;
    fx_done_fn fn;
    void *arg;
} callback;

static void call_back(fx_listener *listener, fx_future *future) {
    callback copy = *(callback *)listener;
    free(listener);
    copy.fn(future, copy.arg);
}

int fx_future_on_done(fx_future *future, fx_done_fn fn, void *arg) {
    if (!future || !fn)
        return fx__fail(-EINVAL, "the %s is NULL", future ? "function" : "future");
    callback *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (callback){.listener.hear = call_back, .fn = fn, .arg = arg};
    fx__future_listen(future, &made->listener);
    return 0;
}

typedef struct {
    fx_link link;
    struct combination *parent;
    fx_future *failed; /* a handle, if this input did not succeed */
} input;

typedef struct combination {
    fx_stage stage;
    bool one_is_enough;
    _Atomic(size_t) unheard; /* the inputs, and the maker; the last drops a hold on the stage */
    size_t count;
    input inputs[];
} combination;

static void count_down(combination *c) {
    if (atomic_fetch_sub(&c->unheard, 1) != 1)
        return;
    for (size_t i = 0; i < c->count; i++) {
        if (c->inputs[i].failed)
            fx__stage_pass_on(&c->stage, c->inputs[i].failed);
        fx_future_release(c->inputs[i].failed);
    }
    if (fx__future_claim(&c->stage.future, 0))
        fx__future_end(&c->stage.future, FX_SUCCEEDED_BIT, 0);
    fx_future_release(&c->stage.future);
}

static void detach(fx_stage *stage) {
    combination *c = (combination *)stage;
    for (size_t i = 0; i < c->count; i++)
        if (fx__link_cut(&c->inputs[i].link, stage))
            count_down(c);
}

static void hear_input(fx_listener *listener, fx_future *future) {
    input *self = (input *)listener;
    combination *c = self->parent;
    fx__link_heard(&self->link, &c->stage);
    if (!fx__succeeded(future))
        self->failed = fx_future_retain(future);
    else if (c->one_is_enough && fx__stage_pass_on(&c->stage, future))
        detach(&c->stage);
    count_down(c);
}

static void link_inputs(combination *c, fx_future *const *futures) {
    for (size_t i = 0; i < c->count; i++)
        c->inputs[i] = (input){.link = {{.hear = hear_input}, futures[i]}, .parent = c};
    for (size_t i = 0; i < c->count; i++)
        fx__future_listen(futures[i], &c->inputs[i].link.listener);
    /* An early success could not cut the links that were not yet made. */
    if (fx__future_is_spent(&c->stage.future))
        detach(&c->stage);
}

static int check_inputs(fx_future *const *futures, size_t count, fx_future **combined) {
    if (!combined)
        return fx__fail(-EINVAL, "there is nowhere to put the future");
    if (count > (SIZE_MAX - sizeof(combination)) / sizeof(input))
        return fx__fail(-EINVAL, "count (%zu) is more than could exist", count);
    for (size_t i = 0; i < count; i++)
        if (!futures || !futures[i])
            return fx__fail(-EINVAL, "future %zu is NULL", i);
    return 0;
}

static int combine(fx_future *const *futures, size_t count, bool one_is_enough,
                   fx_future **combined) {
    int error = check_inputs(futures, count, combined);
    if (error)
        return error;
    combination *c = malloc(sizeof *c + count * sizeof(input));
    if (!c)
        return -ENOMEM;
    fx_future_owner *owner = NULL;
    for (size_t i = 0; !owner && i < count; i++)
        owner = fx__stage_owner(futures[i]);
    fx__stage_init(&c->stage, &(fx_task){.name = one_is_enough ? "first-success" : "all-of"}, owner,
                   2, detach);
    c->one_is_enough = one_is_enough;
    c->count = count;
    atomic_init(&c->unheard, count + 1);
    link_inputs(c, futures);
    *combined = &c->stage.future;
    count_down(c);
    return 0;
}

int fx_future_all_of(fx_future *const *futures, size_t count, fx_future **all) {
    return combine(futures, count, false, all);
}

int fx_future_first_success(fx_future *const *futures, size_t count, fx_future **first) {
    if (count == 0)
        return fx__fail(-EINVAL, "there are no futures");
    return combine(futures, count, true, first);
}
