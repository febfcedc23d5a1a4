/* Who last used each address: a hash table with double hashing, for one thread. Zero is empty. */
#ifndef FX_FORKJOIN_DEPEND_TABLE_H
#define FX_FORKJOIN_DEPEND_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A slot is free while it has neither kind of user. */
typedef struct {
    const void *address;
    struct fx_node *writer;  /* the latest */
    struct fx_link *readers; /* since then */
} fx_users;

typedef struct {
    fx_users *slots;
    size_t capacity, used; /* the capacity is a power of two, at least twice the use */
    int shift;             /* leaves as many of a hash's top bits as an index has */
} fx_user_table;

bool fx__user_table_grow(fx_user_table *table, size_t more);

/* Makes room for `more` new addresses. False if there is no memory. */
static inline bool fx__user_table_reserve(fx_user_table *table, size_t more) {
    return table->used + more <= table->capacity / 2 || fx__user_table_grow(table, more);
}

/* Forgets every address, and keeps the memory. */
void fx__user_table_clear(fx_user_table *table);

void fx__user_table_destroy(fx_user_table *table);

static inline bool fx__has_users(const fx_users *users) {
    return users->writer || users->readers;
}

/* The product's top bits depend on all of `word`, whatever its alignment. */
static inline uint64_t fx__scatter(uint64_t word) {
    return word * UINT64_C(0x9e3779b97f4a7c15);
}

/* The first try spreads most arrays with no collision, but heaps up those of some strides. So each
 * address goes on by a step of its own, which is odd in order to reach every slot. */
static inline size_t fx__probe_step(uint64_t hash) {
    return (size_t)(fx__scatter(hash ^ (hash >> 32)) >> 32) | 1;
}

/* The users of `address`. If it has none, the caller must have reserved room and must add one. */
static inline fx_users *fx__users_of(fx_user_table *table, const void *address) {
    uint64_t hash = fx__scatter((uintptr_t)address);
    for (size_t index = hash >> table->shift;; index += fx__probe_step(hash)) {
        fx_users *users = &table->slots[index & (table->capacity - 1)];
        if (!fx__has_users(users)) {
            users->address = address;
            table->used++;
        }
        if (users->address == address)
            return users;
    }
}

#endif
