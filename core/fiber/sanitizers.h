/* What AddressSanitizer and ThreadSanitizer must hear of a switch of stacks. Without either, all of
 * this compiles to nothing. */
#ifndef FX_FIBER_SANITIZERS_H
#define FX_FIBER_SANITIZERS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __has_feature
#define FX_HAS_FEATURE(name) __has_feature(name)
#else
#define FX_HAS_FEATURE(name) 0
#endif

/* A call would be entered on one stack and left on another, in ThreadSanitizer's eyes. */
#define FX_IN_PLACE __attribute__((always_inline)) static inline

#if defined(__SANITIZE_ADDRESS__) || FX_HAS_FEATURE(address_sanitizer)
#include <sanitizer/asan_interface.h>

typedef struct fx_sanitizer_state {
    const void *bottom; /* a thread's own is learnt when it is first left */
    size_t size;
    void *fake_stack;
    struct fx_sanitizer_state *previous;
} fx_sanitizer_state;

FX_IN_PLACE void fx__sanitizer_create(fx_sanitizer_state *state, void *bottom, size_t size) {
    *state = (fx_sanitizer_state){.bottom = bottom, .size = size};
}

FX_IN_PLACE void fx__sanitizer_leave(fx_sanitizer_state *from, fx_sanitizer_state *to, bool ends) {
    to->previous = from;
    if (ends)
        __asan_handle_no_return(); /* or the last frames' red zones would outlast the stack */
    __sanitizer_start_switch_fiber(ends ? NULL : &from->fake_stack, to->bottom, to->size);
}

FX_IN_PLACE void fx__sanitizer_arrive(fx_sanitizer_state *self) {
    __sanitizer_finish_switch_fiber(self->fake_stack, &self->previous->bottom,
                                    &self->previous->size);
}

#elif defined(__SANITIZE_THREAD__) || FX_HAS_FEATURE(thread_sanitizer)
#include <sanitizer/tsan_interface.h>

typedef struct {
    void *fiber;
    void *ended; /* the one that switched here for good, which cannot destroy itself */
} fx_sanitizer_state;

FX_IN_PLACE void fx__sanitizer_create(fx_sanitizer_state *state, void *bottom, size_t size) {
    (void)bottom, (void)size;
    *state = (fx_sanitizer_state){.fiber = __tsan_create_fiber(0)};
}

FX_IN_PLACE void fx__sanitizer_leave(fx_sanitizer_state *from, fx_sanitizer_state *to, bool ends) {
    from->fiber = __tsan_get_current_fiber();
    to->ended = ends ? from->fiber : NULL;
    __tsan_switch_to_fiber(to->fiber, 0);
}

FX_IN_PLACE void fx__sanitizer_arrive(fx_sanitizer_state *self) {
    if (self->ended)
        __tsan_destroy_fiber(self->ended);
}

#else

typedef char fx_sanitizer_state;
#define fx__sanitizer_create(state, bottom, size) ((void)(state), (void)(bottom), (void)(size))
#define fx__sanitizer_leave(from, to, ends) ((void)0)
#define fx__sanitizer_arrive(self) ((void)(self))

#endif

#endif
