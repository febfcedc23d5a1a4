/* Switching stacks in a program that has a sanitizer, which must hear of each switch. */
#include "core/fiber/context.h"

/* What the sanitizers know of a context that is not running. It lives on that context's stack, or
 * on its starter's. */
typedef struct fx_paused {
    const void *bottom; /* the next context to run fills in these two */
    size_t size;
    void *fake_stack;
    void *fiber;
    struct fx_paused *previous; /* the context that switches here; NULL if that has ended */
    void *ended_fiber;          /* which cannot destroy itself */
} paused;

/* `from` is NULL if the running context has ended. A call would be entered on one stack and left on
 * another, in ThreadSanitizer's eyes. */
FX_HOT void leave(paused *from, paused *to) {
    to->previous = from;
    if (fx__has_tsan()) {
        *(from ? &from->fiber : &to->ended_fiber) = __tsan_get_current_fiber();
        __tsan_switch_to_fiber(to->fiber, 0);
        return;
    }
    if (!from)
        __asan_handle_no_return(); /* or the last frames' red zones would outlast the stack */
    __sanitizer_start_switch_fiber(from ? &from->fake_stack : NULL, to->bottom, to->size);
}

void fx__sanitized_arrive(fx_context *self) {
    const paused *here = self->paused;
    if (fx__has_tsan()) {
        if (!here->previous)
            __tsan_destroy_fiber(here->ended_fiber);
        return;
    }
    paused ended, *previous = here->previous ? here->previous : &ended;
    __sanitizer_finish_switch_fiber(here->fake_stack, &previous->bottom, &previous->size);
    if (!here->previous)
        fx__remove_roots(ended.bottom, ended.size);
}

void fx__sanitized_switch(fx_context *from, fx_context *to) {
    paused here = {0};
    leave(from->paused = &here, to->paused);
    fx__switch_stack(&from->sp, to->sp);
    fx__sanitized_arrive(from);
    from->paused = NULL;
}

void fx__sanitized_start(fx_context *from, fx_context *to, char *bottom, char *top,
                         void (*main)(void *), void *arg) {
    paused here = {0}, fresh = {.bottom = bottom, .size = (size_t)(top - bottom)};
    if (fx__has_tsan())
        fresh.fiber = __tsan_create_fiber(0);
    else
        fx__add_roots(fresh.bottom, fresh.size);
    leave(from->paused = &here, to->paused = &fresh);
    fx__enter_stack(&from->sp, top, main, arg);
    fx__sanitized_arrive(from);
    from->paused = NULL;
}

void fx__sanitized_exit(fx_context *from, fx_context *to) {
    leave(NULL, to->paused);
    fx__switch_stack(&from->sp, to->sp);
    __builtin_unreachable();
}
