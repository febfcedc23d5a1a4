/* Stands in for <stdatomic.h>, and hands each operation to the checker.
 * Atomic types keep their real layout, so the library compiles unchanged. */
#ifndef FX_MODEL_STDATOMIC_H
#define FX_MODEL_STDATOMIC_H

#include "tests/model/engine/atomics.h"

typedef _Atomic(bool) atomic_bool;
typedef _Atomic(int) atomic_int;
typedef _Atomic(unsigned) atomic_uint;
typedef _Atomic(long) atomic_long;
typedef _Atomic(size_t) atomic_size_t;

#define memory_order_relaxed __ATOMIC_RELAXED
#define memory_order_acquire __ATOMIC_ACQUIRE
#define memory_order_release __ATOMIC_RELEASE
#define memory_order_acq_rel __ATOMIC_ACQ_REL
#define memory_order_seq_cst __ATOMIC_SEQ_CST

#define MODEL_SITE(operation, object, order, failure)                                              \
    ({                                                                                             \
        __attribute__((section("model_sites"))) static model_site site_ = {                        \
            __FILE__, __func__, object, __LINE__, operation, order, failure, false, 0};            \
        &site_;                                                                                    \
    })

/* The comma drops _Atomic and the other qualifiers. */
#define MODEL_TYPE(p) __typeof__((void)0, *(p))

#define MODEL_PUN(p)                                                                               \
    union {                                                                                        \
        uint64_t bits;                                                                             \
        MODEL_TYPE(p) value;                                                                       \
    }

#define MODEL_BITS(p, v)                                                                           \
    ({                                                                                             \
        MODEL_PUN(p) pun_ = {0};                                                                   \
        pun_.value = (v);                                                                          \
        pun_.bits;                                                                                 \
    })

#define MODEL_VALUE(p, b) ({ (MODEL_PUN(p)){b}.value; })

#define MODEL_APPLY(operation, p, bits, order)                                                     \
    MODEL_VALUE(p, model_atomic(MODEL_SITE(operation, #p, order, __ATOMIC_RELAXED), p,             \
                                sizeof *(p), bits, 0, NULL))

#define MODEL_UPDATE(operation, p, v, order) MODEL_APPLY(operation, p, MODEL_BITS(p, v), order)

#define MODEL_COMPARE(operation, p, expected, v, order, failure)                                   \
    ({                                                                                             \
        bool swapped_;                                                                             \
        __auto_type expected_ = (expected);                                                        \
        uint64_t seen_ = model_atomic(MODEL_SITE(operation, #p, order, failure), p, sizeof *(p),   \
                                      MODEL_BITS(p, v), MODEL_BITS(p, *expected_), &swapped_);     \
        if (!swapped_)                                                                             \
            *expected_ = MODEL_VALUE(p, seen_);                                                    \
        swapped_;                                                                                  \
    })

#define atomic_init(p, v) ((void)(*(MODEL_TYPE(p) *)(p) = (v)))
#define atomic_thread_fence(order) model_fence(MODEL_SITE(MODEL_FENCE, "", order, 0))
#define atomic_signal_fence(order) model_fence(MODEL_SITE(MODEL_SIGNAL_FENCE, "", order, 0))

#define atomic_load_explicit(p, order) MODEL_APPLY(MODEL_LOAD, p, 0, order)
#define atomic_store_explicit(p, v, order) ((void)MODEL_UPDATE(MODEL_STORE, p, v, order))
#define atomic_exchange_explicit(p, v, order) MODEL_UPDATE(MODEL_EXCHANGE, p, v, order)
#define atomic_fetch_add_explicit(p, v, order) MODEL_UPDATE(MODEL_ADD, p, v, order)
#define atomic_fetch_sub_explicit(p, v, order) MODEL_UPDATE(MODEL_SUB, p, v, order)
#define atomic_fetch_and_explicit(p, v, order) MODEL_UPDATE(MODEL_AND, p, v, order)
#define atomic_fetch_or_explicit(p, v, order) MODEL_UPDATE(MODEL_OR, p, v, order)
#define atomic_fetch_xor_explicit(p, v, order) MODEL_UPDATE(MODEL_XOR, p, v, order)
#define atomic_compare_exchange_strong_explicit(p, expected, v, order, failure)                    \
    MODEL_COMPARE(MODEL_CAS, p, expected, v, order, failure)
#define atomic_compare_exchange_weak_explicit(p, expected, v, order, failure)                      \
    MODEL_COMPARE(MODEL_WEAK_CAS, p, expected, v, order, failure)

#define atomic_load(p) atomic_load_explicit(p, __ATOMIC_SEQ_CST)
#define atomic_store(p, v) atomic_store_explicit(p, v, __ATOMIC_SEQ_CST)
#define atomic_exchange(p, v) atomic_exchange_explicit(p, v, __ATOMIC_SEQ_CST)
#define atomic_fetch_add(p, v) atomic_fetch_add_explicit(p, v, __ATOMIC_SEQ_CST)
#define atomic_fetch_sub(p, v) atomic_fetch_sub_explicit(p, v, __ATOMIC_SEQ_CST)
#define atomic_fetch_and(p, v) atomic_fetch_and_explicit(p, v, __ATOMIC_SEQ_CST)
#define atomic_fetch_or(p, v) atomic_fetch_or_explicit(p, v, __ATOMIC_SEQ_CST)
#define atomic_fetch_xor(p, v) atomic_fetch_xor_explicit(p, v, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_strong(p, expected, v)                                             \
    MODEL_COMPARE(MODEL_CAS, p, expected, v, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_weak(p, expected, v)                                               \
    MODEL_COMPARE(MODEL_WEAK_CAS, p, expected, v, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

#endif
