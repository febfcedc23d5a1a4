/* Included before everything else. It makes each wake and fence a site, as the atomic operations
 * are, so that a mutant can leave it out. MODEL_IN_ names the file that is being compiled: one that
 * defines these functions cannot have them as macros. */
#ifndef FX_MODEL_CALLS_H
#define FX_MODEL_CALLS_H

#include <stdatomic.h>

#define MODEL_CALL_OR(otherwise, name, ...)                                                        \
    (model_leaves_out(MODEL_SITE(MODEL_CALL, #name "(" #__VA_ARGS__ ")", __ATOMIC_SEQ_CST, 0))     \
         ? otherwise                                                                               \
         : name(__VA_ARGS__))

#include "core/base/fence.h"
#ifndef MODEL_IN_core_base_fence_c
#define fx__full_fence() MODEL_CALL_OR((void)0, fx__full_fence, )
#define fx__light_fence() MODEL_CALL_OR((void)0, fx__light_fence, )
#define fx__heavy_fence() MODEL_CALL_OR(true, fx__heavy_fence, )
#endif

#include "core/base/futex.h"
#ifndef MODEL_IN_core_base_futex_c
#define fx__futex_wake(...) MODEL_CALL_OR((void)0, fx__futex_wake, __VA_ARGS__)
#endif

#include "core/base/parker.h"
#define fx__resume(...) MODEL_CALL_OR((void)0, fx__resume, __VA_ARGS__)
#define fx__unpark(...) MODEL_CALL_OR((void)0, fx__unpark, __VA_ARGS__)

#include "core/base/wait_queue.h"
#ifndef MODEL_IN_core_base_wait_queue_c
#define fx__wake_one(...) MODEL_CALL_OR((void)0, fx__wake_one, __VA_ARGS__)
#define fx__wake_all(...) MODEL_CALL_OR((void)0, fx__wake_all, __VA_ARGS__)
#define fx__wake_soon(...) MODEL_CALL_OR((void)0, fx__wake_soon, __VA_ARGS__)
#endif

#include "core/sched/idle.h"
#ifndef MODEL_IN_core_sched_idle_c
#define fx__idle_notify(...) MODEL_CALL_OR((void)0, fx__idle_notify, __VA_ARGS__)
#define fx__idle_insist(...) MODEL_CALL_OR((void)0, fx__idle_insist, __VA_ARGS__)
#define fx__idle_wake_one(...) MODEL_CALL_OR(false, fx__idle_wake_one, __VA_ARGS__)
#define fx__idle_wake_all(...) MODEL_CALL_OR((void)0, fx__idle_wake_all, __VA_ARGS__)
#endif

#endif
