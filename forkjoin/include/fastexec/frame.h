/** @file
 * The inline half of fork and join, which the macros of <fastexec/typed_task.h> expand to. Nothing
 * here is for direct use, but it is compiled into programs and so is part of the ABI. */
#ifndef FASTEXEC_FRAME_H
#define FASTEXEC_FRAME_H

#include <fastexec/forkjoin.h>

#include <stdbool.h>

FX_BEGIN_DECLS

/** @cond */
#define FX_INLINE_ static inline __attribute__((always_inline, unused))

/* The values of a frame's `run` that are not functions. */
#define FX_FRAME_FREE_ 0U
#define FX_FRAME_HOLE_ 1U /* joined, but a younger frame is not */

/* One fork. A thread's frames form a stack in one array; its cursor is the first free one. */
typedef struct fx_frame {
    uintptr_t run;        /* an fx_frame_fn; only the frame's owner writes it */
    const uint64_t *gate; /* the owner may touch this frame freely while its address >= *gate */

    /* Only the library uses these, and only once the frame is shared. */
    struct fx_frame *parent;
    struct fx_group *group;
    const struct fx_origin *origin;
    uint32_t state;
    uint16_t holders;   /* thieves that must finish before it is done, less one */
    uint16_t fp_raised; /* the floating-point exceptions that they raised */

    unsigned char data[144] __attribute__((aligned(16))); /* the arguments, then the result */
} fx_frame;

typedef void (*fx_frame_fn)(fx_frame *cursor, void *data);

/* Runs `run` on the caller as the root of a computation in `pool`. */
FX_API void fx_frame_enter(fx_forkjoin *pool, fx_frame_fn run, void *data);

/* What the functions below do when the gate stops them. */
FX_API __attribute__((returns_nonnull)) fx_frame *fx_frame_fork_gated(fx_frame *frame);
FX_API bool fx_frame_join_gated(fx_frame *frame, fx_frame *cursor);
FX_API void fx_frame_hole_gated(fx_frame *frame, fx_frame *cursor);

/* Prints that `task` did `what`, and aborts. */
FX_API __attribute__((noreturn)) void fx_frame_misuse(const char *task, const char *what);

/* Sets the frame's `run`, and tells whether other threads may have an interest in that. */
#define FX_FRAME_SET_(frame, run)                                                                  \
    __builtin_expect_with_probability(fx_frame_set_(frame, run), 0, 0.999)
FX_INLINE_ bool fx_frame_set_(fx_frame *frame, uintptr_t run) {
    const uint64_t *gate = frame->gate;
    /* Release: hands the arguments to a rescuer's acquire load of `run`. */
    __atomic_store_n(&frame->run, run, __ATOMIC_RELEASE);
    /* Pairs with the membarrier that a rescuer makes after writing the gate: either it sees our
     * store or the relaxed load below sees its write. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return (uintptr_t)frame < __atomic_load_n(gate, __ATOMIC_RELAXED);
}

/* Forks the frame at the cursor, whose arguments are written. Returns the frame to join; the cursor
 * is the one after it. When the array is full, that is a spare frame which nobody steals. */
FX_INLINE_ fx_frame *fx_frame_fork_(fx_frame *cursor, fx_frame_fn run) {
    return FX_FRAME_SET_(cursor, (uintptr_t)run) ? fx_frame_fork_gated(cursor) : cursor;
}

/* Joins the youngest frame. True: nobody ran it, so the caller must. False: its result is ready. */
FX_INLINE_ bool fx_frame_join_(fx_frame *frame) {
    return !FX_FRAME_SET_(frame, FX_FRAME_FREE_) || fx_frame_join_gated(frame, frame + 1);
}

/* What one invocation of a task has forked. It lives in registers or folds away. */
typedef struct {
    fx_frame *base, *cursor;
    size_t unjoined;
    bool has_holes;
    bool is_twin; /* see FX_PRIVATE_ */
} fx_forks_;

FX_INLINE_ fx_frame *fx_forks_add_(fx_forks_ *forks, fx_frame_fn run) {
    fx_frame *frame = fx_frame_fork_(forks->cursor, run);
    forks->cursor = frame + 1;
    forks->unjoined++;
    return frame;
}

FX_INLINE_ void fx_forks_drop_holes_(fx_forks_ *forks) {
    while (forks->cursor > forks->base && forks->cursor[-1].run == FX_FRAME_HOLE_) {
        forks->cursor--;
        if (FX_FRAME_SET_(forks->cursor, FX_FRAME_FREE_))
            fx_frame_hole_gated(forks->cursor, forks->cursor);
    }
}

/* Joins a frame that is not the youngest, or may have holes beneath it. */
FX_INLINE_ bool fx_forks_join_any_(fx_forks_ *forks, fx_frame *frame, const char *task) {
    if (!frame || !forks->unjoined)
        fx_frame_misuse(task, "was joined twice, or by a task that did not fork it");
    bool ours = !FX_FRAME_SET_(frame, FX_FRAME_FREE_) || fx_frame_join_gated(frame, forks->cursor);
    if (frame + 1 == forks->cursor) {
        forks->cursor = frame;
        fx_forks_drop_holes_(forks);
    } else {
        /* Only now, or a rescuer that stepped over the hole would seem to have taken the fork. */
        if (FX_FRAME_SET_(frame, FX_FRAME_HOLE_))
            fx_frame_hole_gated(frame, forks->cursor);
        forks->has_holes = true;
    }
    forks->unjoined--;
    return ours;
}

/* Like fx_frame_join_(), for any of the invocation's frames. */
FX_INLINE_ bool fx_forks_join_(fx_forks_ *forks, fx_frame *frame, const char *task) {
    if (__builtin_expect(frame != forks->cursor - 1 || forks->has_holes || !forks->unjoined, 0))
        return fx_forks_join_any_(forks, frame, task);
    forks->cursor--;
    forks->unjoined--;
    return fx_frame_join_(forks->cursor);
}

FX_INLINE_ void fx_forks_end_(const fx_forks_ *forks, const char *task) {
    if (forks->unjoined)
        fx_frame_misuse(task, "returned without joining one of its forks");
}
/** @endcond */

FX_END_DECLS

#endif
