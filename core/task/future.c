/* The transitions of a future's word. */
#include "core/task/future.h"
#include "core/base/fatal.h"
#include "core/base/unwind.h"
#include "core/task/relay.h"

#include <fastexec/reason.h>

#include <assert.h>
#include <errno.h>

/* Replaces a cleanup that has had its turn, to catch a release too many. A bit in the word would
 * not do, because free() writes over the start of a block. */
static void released(void *unused) {
    (void)unused;
    fx__fatal("a future or promise was released twice", 0);
}

static bool change(fx_future *future, uint64_t *word, uint64_t to) {
    return atomic_compare_exchange_weak(&future->signal.word, word, to);
}

/* Gives up what was kept for reading or reporting it. */
static void let_go_of_failure(fx_future *future) {
    fx_reason_release(future->error);
    fx__owner_release(future->reporter);
    fx__future_drop_context(future);
}

/* The last hold has gone, leaving `word`. */
static void retire(fx_future *future, uint64_t word) {
    FX_NO_UNWIND();
    if (!(word & FX_DONE)) /* then the last hold is the body's, and was not ours to drop */
        released(NULL);
    if (word & FX_FAILED_BIT) {
        if (!(word & FX_READ))
            fx__future_report(future, future->reporter, future->error);
        let_go_of_failure(future);
    }
    if (future->task.cleanup)
        future->task.cleanup(future->task.arg);
    future->task.cleanup = released;
    /* Of us and whoever drops the entry, the second frees. */
    if (!(word & FX_ENTRY) || !(atomic_fetch_or(&future->signal.word, FX_RETIRED) & FX_ENTRY))
        future->kind->free(future);
}

fx_future *fx_future_retain(fx_future *future) {
    if (future)
        atomic_fetch_add(&future->signal.word, FX_HOLD);
    return future;
}

void fx__future_drop_hold(fx_future *future) {
    uint64_t word = fx__future_word(future);
    /* Only a holder can add a hold, so the last one needs no locked instruction. */
    if (word / FX_HOLD > 1)
        word = atomic_fetch_sub(&future->signal.word, FX_HOLD);
    if (word / FX_HOLD == 1)
        retire(future, word);
}

void fx_future_release(fx_future *future) {
    if (!future)
        return;
    if (future->task.cleanup == released)
        released(NULL);
    fx__future_drop_hold(future);
}

bool fx__future_enter(fx_future *future, uint64_t flags) {
    uint64_t word = fx__future_word(future);
    while (!(word & FX_DONE))
        if (change(future, &word, word | FX_ENTRY | flags))
            return true;
    return false;
}

/* The entry is what keeps the owner alive for a canceller. If one is still at work, we leave it a
 * reference instead. */
static void drop_entry(fx_future *future, uint64_t word) {
    assert(word & FX_ENTRY);
    fx_future_owner *owner = (word & FX_WITHDRAWING) ? future->owner : NULL;
    fx__owner_retain(owner);
    word = atomic_fetch_and(&future->signal.word, ~(uint64_t)FX_ENTRY);
    if (!(word & FX_WITHDRAWING))
        fx__owner_release(owner);
    if (word & FX_RETIRED)
        future->kind->free(future);
}

uint64_t fx__future_claim(fx_future *future, uint64_t flags) {
    uint64_t word = fx__future_word(future);
    while (!(word & (FX_DONE | FX_CLAIMED)))
        if (change(future, &word, (word | FX_CLAIMED) & ~(flags | FX_CREDITED)))
            return word | FX_CLAIMED;
    if (flags & FX_ENTRY)
        drop_entry(future, word);
    return 0;
}

bool fx__future_unclaim(fx_future *future) {
    uint64_t word = fx__future_word(future);
    while (!(word & FX_DONE))
        if (change(future, &word, word & ~(uint64_t)FX_CLAIMED))
            return true;
    return false;
}

/* By whoever ended the future, leaving `word`. Gives up a hold. */
static void announce(fx_future *future, uint64_t word) {
    assert((word & FX_DONE) && word >= FX_HOLD);
    if (word & (FX_WATCHED | FX_INTERRUPT)) {
        fx__wake_all(&future->signal.queue);
        fx__relays_pass_on();
    }
    if (word & FX_LISTENED)
        fx__future_tell(future, word);
    else
        fx_future_release(future);
}

/* A reference to the owner of a future that cannot end meanwhile. */
static fx_future_owner *find_owner(fx_future *future) {
    if (!future->owner)
        return future->owner_serial ? fx__owner_find(future->owner_serial) : NULL;
    fx__owner_retain(future->owner);
    return future->owner;
}

/* Comes before anything that lets the owner end: fx__future_live_owner() may have seen the future
 * pending, and be about to take its reference. */
static void outwait_watchers(fx_future *future) {
    fx__lock(&future->signal.queue.lock);
    fx__unlock(&future->signal.queue.lock);
}

static void lose_to_cancel(fx_future *future, uint64_t outcome, int error) {
    if (outcome == FX_FAILED_BIT) {
        if (error != -EINTR && !(fx__future_word(future) & FX_READ))
            fx__future_report(future, future->reporter, error);
        let_go_of_failure(future);
    }
    outwait_watchers(future);
    fx_future_release(future);
}

bool fx__future_end(fx_future *future, uint64_t outcome, int error) {
    assert(outcome == FX_SUCCEEDED_BIT || outcome == FX_FAILED_BIT || outcome == FX_CANCELLED_BIT);
    assert(fx__future_word(future) >= FX_HOLD);
    if (outcome == FX_FAILED_BIT) {
        future->error = error;
        fx_reason_retain(error);
        future->reporter = find_owner(future); /* for whenever the last handle goes */
    }
    if (future->values && (outcome != FX_FAILED_BIT || (fx__future_word(future) & FX_READ)))
        fx__future_drop_context(future);
    uint64_t word = fx__future_word(future);
    uint64_t ended;
    do {
        if (word & FX_DONE) {
            lose_to_cancel(future, outcome, error);
            return false;
        }
        /* With nobody to tell, the same exchange drops our hold. */
        ended = (word | outcome) - ((word & (FX_WATCHED | FX_LISTENED)) ? 0 : FX_HOLD);
    } while (!change(future, &word, ended));

    if (ended & (FX_WATCHED | FX_LISTENED))
        announce(future, ended);
    else if (ended < FX_HOLD)
        retire(future, ended);
    return true;
}

static void withdraw(fx_future *future, bool had_credit) {
    future->owner->ops->cancelled(future->owner, had_credit);
    if (!(atomic_fetch_and(&future->signal.word, ~(uint64_t)FX_WITHDRAWING) & FX_ENTRY))
        fx__owner_release(future->owner); /* the reference that drop_entry() left */
}

bool fx_future_cancel(fx_future *future, bool interrupt) {
    if (!future)
        return false;
    uint64_t word = fx__future_word(future);
    uint64_t ended;
    do {
        if (word & FX_DONE)
            return false;
        ended = word | FX_CANCELLED_BIT;
        if (word & FX_CLAIMED)
            ended |= interrupt ? FX_INTERRUPT : 0;
        else if (word & FX_ENTRY)
            ended |= FX_WITHDRAWING;
        /* We need a hold: a waiter that shares our handle may release it the moment we succeed. If
         * nobody has the body's, that passes to us. */
        if (word & (FX_CLAIMED | FX_TIED))
            ended += FX_HOLD;
    } while (!change(future, &word, ended));

    if ((word & FX_WATCHED) && !(word & FX_CLAIMED))
        outwait_watchers(future);
    /* Before the wake, so that a waiter finds the credit free. */
    if (ended & FX_WITHDRAWING)
        withdraw(future, word & FX_CREDITED);
    if (!(word & FX_CLAIMED) && future->kind->cancelled)
        future->kind->cancelled(future, word & FX_ENTRY);
    if (!(word & FX_CLAIMED))
        fx__future_drop_context(future);
    announce(future, ended);
    return true;
}

uint64_t fx__future_watch(fx_future *future) {
    fx__lock(&future->signal.queue.lock);
    uint64_t word = fx__future_word(future);
    return (word & FX_WATCHED) ? word : atomic_fetch_or(&future->signal.word, FX_WATCHED);
}

fx_future_owner *fx__future_live_owner(fx_future *future) {
    fx_future_owner *owner = (fx__future_watch(future) & FX_DONE) ? NULL : find_owner(future);
    fx__unlock(&future->signal.queue.lock);
    return owner;
}
