/* A set of a pool's workers, with a bit for each. One word tells about 64 of them, where asking
 * each would cost a cache miss. */
#ifndef FX_SCHED_WORKER_SET_H
#define FX_SCHED_WORKER_SET_H

#include <fastexec/limits.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    FX_SET_BITS = 64
};

typedef _Atomic(uint64_t) fx_worker_set;

/* What a set held, read a word at a time. */
typedef struct {
    unsigned end; /* one past the highest member */
    uint64_t words[FX_MAX_THREADS / FX_SET_BITS];
} fx_set_copy;

/* An empty set for workers below `capacity`, or NULL. Give it to free(). */
static inline fx_worker_set *fx__set_new(unsigned capacity) {
    return (fx_worker_set *)calloc(capacity / FX_SET_BITS + 1, sizeof(fx_worker_set));
}

static inline uint64_t fx__set_bit(unsigned index) {
    return UINT64_C(1) << (index % FX_SET_BITS);
}

static inline void fx__set_add(fx_worker_set *set, unsigned index) {
    atomic_fetch_or(&set[index / FX_SET_BITS], fx__set_bit(index));
}

/* Returns whether it was a member. */
static inline bool fx__set_remove(fx_worker_set *set, unsigned index) {
    uint64_t bit = fx__set_bit(index);
    return atomic_fetch_and(&set[index / FX_SET_BITS], ~bit) & bit;
}

static inline bool fx__set_has(fx_worker_set *set, unsigned index) {
    return atomic_load(&set[index / FX_SET_BITS]) & fx__set_bit(index);
}

/* The lowest member from `index` on; `end` or more if there is none below that. */
static inline unsigned fx__set_next(fx_worker_set *set, unsigned index, unsigned end) {
    for (; index < end; index = (index | (FX_SET_BITS - 1)) + 1) {
        uint64_t bits = atomic_load(&set[index / FX_SET_BITS]) >> (index % FX_SET_BITS);
        if (bits)
            return index + (unsigned)__builtin_ctzll(bits);
    }
    return end;
}

/* Copies the members below `end`, and perhaps a few more. */
static inline void fx__set_copy(fx_worker_set *set, unsigned end, fx_set_copy *copy) {
    copy->end = 0;
    for (unsigned word = 0; word * FX_SET_BITS < end; word++)
        if ((copy->words[word] = atomic_load(&set[word])))
            copy->end = (word + 1) * FX_SET_BITS - (unsigned)__builtin_clzll(copy->words[word]);
}

static inline bool fx__copy_has(const fx_set_copy *copy, unsigned index) {
    return index < copy->end && (copy->words[index / FX_SET_BITS] & fx__set_bit(index));
}

#endif
