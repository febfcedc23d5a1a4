#include "core/sched/turn.h"

#include "core/base/quote.h"

#include <string.h>
#include <sys/param.h>

enum {
    STAMP_PERIOD = 100000, /* nanoseconds; a stamp costs a thousandth of this at most */
    LONGEST_STRIDE = 1024, /* keeps stamps under 1% of the shortest switches */
};

void fx__turn_renew_stamp(fx_turn *turn) {
    int64_t now = fx_now(), elapsed = now - atomic_load(&turn->stamp) + 1;
    int64_t fitting = turn->stride * STAMP_PERIOD / elapsed;
    turn->stride = MAX(MIN(fitting, MIN(2 * turn->stride, LONGEST_STRIDE)), 1);
    turn->stamp_at = fx__counted(turn->switches) + (uint64_t)turn->stride;
    fx__turn_stamp(turn, now);
}

const fx_name *fx__turn_show(fx_turn *turn, const fx_name *name) {
    const fx_name *before = atomic_load(&turn->name);
    if (name == before)
        return before;
    fx__count(&turn->renamings);
    /* Release: hands the text to fx__turn_copy_name(), and with it the count, which tells the
     * reader that this is not the turn that it was watching. */
    atomic_store_explicit(&turn->name, name, memory_order_release);
    return before;
}

static void set_name(fx_name *name, const char *text) {
    size_t length = fx__fitting_length(text, FX_NAME_SIZE - 1);
    *(char *)mempcpy(name->text, text, length) = '\0';
}

int fx__turn_call_named(fx_turn *turn, const char *name, int (*fn)(void *), void *arg) {
    fx_name copy;
    if (name)
        set_name(&copy, name);
    const fx_name *beneath = fx__turn_show(turn, name ? &copy : NULL);
    int result = fn(arg);
    fx__turn_show(turn, beneath);
    if (name) {
        fx__lock(&turn->copying); /* waits for a reader that found `copy` */
        fx__unlock(&turn->copying);
    }
    return result;
}

bool fx__turn_copy_name(fx_turn *turn, fx_name *copy) {
    fx__lock(&turn->copying);
    const fx_name *name = atomic_load(&turn->name);
    if (name)
        set_name(copy, name->text);
    fx__unlock(&turn->copying);
    return name != NULL;
}
