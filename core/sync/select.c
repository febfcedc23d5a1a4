/* A select tries each case, and then leaves an offer with each and waits. It never acts for itself
 * while an offer is out, so only one case can happen. docs/internals/sync.md has the argument. */
#include "core/base/budget.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/sync/channel.h"
#include "core/sync/contention.h"
#include "core/task/help.h"

#include <stdlib.h>

enum {
    FEW_CASES = 8 /* whose offers fit on the stack */
};

typedef struct {
    const fx_case *cases;
    size_t count;
    fx_offer *offers; /* one for each case */
    size_t offered;   /* the cases below this have theirs out */
    fx_choice choice;
} selection;

/* ---- A future as a case. It wakes the select, which then finds it by trying. */

static bool has_ended(fx_future *future) {
    return fx__future_word(future) & FX_DONE;
}

static int try_future(fx_future *future) {
    if (has_ended(future))
        return 0;
    return fx__future_is_stranded(future) ? -ECHILD : -EAGAIN;
}

static bool watch(fx_future *future, fx_offer *offer) {
    bool pending = !(fx__future_watch(future) & FX_DONE);
    if (pending)
        fx__wait_queue_link(&future->signal.queue, &offer->node);
    fx__unlock(&future->signal.queue.lock);
    return pending;
}

static void stop_watching(fx_future *future, fx_offer *offer) {
    fx__wait_queue_remove(&future->signal.queue, &offer->node);
}

/* ---- Any case */

static bool is_future(const fx_case *one) {
    return one->kind == FX_CASE_FUTURE;
}

static bool is_off(const fx_case *one) {
    return is_future(one) ? !one->future : !one->channel;
}

static int try_case(const fx_case *one) {
    if (is_off(one))
        return -EAGAIN;
    if (is_future(one))
        return try_future(one->future);
    return fx__channel_try(one->channel, one->kind, one->item);
}

static bool offer_case(const fx_case *one, fx_offer *offer) {
    if (is_off(one))
        return true;
    return is_future(one) ? watch(one->future, offer)
                          : fx__channel_offer(one->channel, one->kind, offer);
}

static void withdraw_case(const fx_case *one, fx_offer *offer) {
    if (is_off(one))
        return;
    if (is_future(one))
        stop_watching(one->future, offer);
    else
        fx__channel_withdraw(one->channel, one->kind, offer);
}

/* ---- All the cases */

/* Random, since taking turns could fall into step with a caller that alternates two selects. */
static size_t first_to_try(size_t count) {
    static _Thread_local uint64_t state;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (size_t)((state >> 32) * count >> 32);
}

static int try_each(const fx_case *cases, size_t count, size_t *chosen) {
    size_t index = first_to_try(count);
    for (size_t tried = 0; tried < count; tried++) {
        int result = try_case(&cases[index]);
        if (result != -EAGAIN) {
            *chosen = index;
            return result;
        }
        index = index + 1 == count ? 0 : index + 1;
    }
    return -EAGAIN;
}

/* False if it stopped at a case that is worth trying again. */
static bool offer_each(selection *self) {
    fx_parker *parker = &fx__waiter()->parker;
    atomic_init(&self->choice.state, FX_CHOICE_OPEN);
    self->choice.taken = NULL;
    for (self->offered = 0; self->offered < self->count; self->offered++) {
        const fx_case *one = &self->cases[self->offered];
        fx_offer *offer = &self->offers[self->offered];
        *offer = (fx_offer){.node.parker = parker, .choice = &self->choice, .item = one->item};
        if (!offer_case(one, offer))
            return false;
    }
    return true;
}

static bool is_served(void *arg) {
    fx_choice *choice = arg;
    return atomic_load(&choice->state) == FX_CHOICE_SERVED;
}

static bool has_news(void *arg) {
    selection *self = arg;
    if (atomic_load(&self->choice.state) != FX_CHOICE_OPEN)
        return true;
    for (size_t i = 0; i < self->count; i++)
        if (is_future(&self->cases[i]) && fx__is_chosen(&self->offers[i].node))
            return true;
    return false;
}

static int await_news(selection *self, int64_t deadline) {
    if (!fx__waiter()->parker.ops &&
        (fx__wait_briefly(has_news, self, deadline) || fx__give_way(has_news, self, deadline)))
        return 0;
    fx_wait wait = {.ready = has_news,
                    .arg = self,
                    .deadline = deadline,
                    .interruptible = true,
                    .reason = FX_FOR_SELECT};
    if (self->count == 1 && !is_future(self->cases)) {
        wait.reason = self->cases->kind == FX_CASE_SEND ? FX_FOR_SEND : FX_FOR_RECEIVE;
        wait.object = self->cases->channel;
    }
    return fx__wait(&wait);
}

/* Decides the choice, if no partner has, and takes back every offer but the one that was taken.
 * That one's channel is not touched, because the partner may have destroyed it. */
static void withdraw_each(selection *self) {
    fx_choice *choice = &self->choice;
    int open = FX_CHOICE_OPEN;
    if (!is_served(choice) &&
        !atomic_compare_exchange_strong(&choice->state, &open, FX_CHOICE_WITHDRAWN) &&
        !is_served(choice))
        fx__outwait(is_served, choice);
    for (size_t i = 0; i < self->offered; i++)
        if (&self->offers[i] != choice->taken)
            withdraw_case(&self->cases[i], &self->offers[i]);
}

static int offer_until_done(selection *self, int64_t deadline, size_t *chosen) {
    for (;;) {
        int error = offer_each(self) ? await_news(self, deadline) : 0;
        withdraw_each(self);
        if (self->choice.taken) {
            *chosen = (size_t)(self->choice.taken - self->offers);
            return self->choice.result;
        }
        int result = try_each(self->cases, self->count, chosen);
        if (result != -EAGAIN)
            return result;
        if (error || fx__expired(deadline))
            return error ? error : -ETIMEDOUT;
    }
}

int fx__select_wait(const fx_case *cases, size_t count, int64_t timeout, size_t *chosen) {
    if (fx_interrupted())
        return -EINTR;
    if (timeout <= 0)
        return -ETIMEDOUT;
    fx_offer few[FEW_CASES];
    selection self = {.cases = cases, .count = count};
    self.offers = count <= FEW_CASES ? few : calloc(count, sizeof *few);
    if (!self.offers)
        return -ENOMEM;
    int result = offer_until_done(&self, fx__deadline(timeout), chosen);
    if (self.offers != few)
        free(self.offers);
    return result;
}

/* Helps with the futures until one ends. Returns 0 if none needs it, FX_LOOK_AGAIN, or -EDEADLK if
 * no case can ever happen. */
static int help_each(const fx_case *cases, size_t count) {
    bool needed = false, hopeless = true;
    for (const fx_case *one = cases; one < cases + count; one++) {
        if (is_off(one))
            continue;
        int result = is_future(one) ? fx__future_help_once(one->future, true) : 0;
        if (is_future(one) && has_ended(one->future))
            return 0;
        needed |= result != 0;
        hopeless &= result == -EDEADLK;
    }
    return hopeless ? -EDEADLK : needed ? FX_LOOK_AGAIN : 0;
}

/* A worker's futures may be queued behind it. */
static int wait_as_helper(const fx_case *cases, size_t count, size_t *chosen) {
    int result = -ETIMEDOUT;
    for (int64_t began = 0; result == -ETIMEDOUT;) {
        int help = fx_interrupted() ? -EINTR : help_each(cases, count);
        if (help < 0)
            return help;
        result = fx__select_wait(cases, count, help ? fx__help_pause(&began) : FX_FOREVER, chosen);
    }
    return result;
}

static int check_cases(const fx_case *cases, size_t count) {
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const fx_case *one = &cases[i];
        if (one->kind < FX_CASE_SEND || one->kind > FX_CASE_FUTURE)
            return fx__fail(-EINVAL, "case %zu has an unknown kind (%d)", i, one->kind);
        if (is_off(one))
            continue;
        if (!is_future(one) && !one->item && fx__channel_needs_item(one->channel))
            return fx__fail(-EINVAL, "the item of case %zu is NULL", i);
        any = true;
    }
    return any ? 0 : fx__fail(-EINVAL, "no case has a channel or a future");
}

int fx_select(const fx_case *cases, size_t count, int64_t timeout, size_t *chosen) {
    if (!cases)
        return fx__fail(-EINVAL, "cases is NULL");
    if (!chosen)
        return fx__fail(-EINVAL, "there is nowhere to put the chosen case");
    fx__spend_budget(timeout);
    int result = check_cases(cases, count);
    if (!result)
        result = try_each(cases, count, chosen);
    if (result != -EAGAIN)
        return result;
    /* A future may depend on a listener that this very thread has put off. */
    fx__tell_deferred(fx__waiter());
    if (timeout == FX_FOREVER && fx__may_help(fx__current))
        return wait_as_helper(cases, count, chosen);
    return fx__select_wait(cases, count, timeout, chosen);
}
