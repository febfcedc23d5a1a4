/* Who last used each address: a hash table with double hashing, for one thread. Zero is empty. */
#ifndef FX_FORKJOIN_DEPEND_TABLE_H
#define FX_FORKJOIN_DEPEND_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FX_NEAR_TRIES = 4 /* slots in a row, which settle nearly every ordinary collision */
};

/* A slot is free while it has neither kind of user. */
typedef struct {
    const void *address;
    struct fx_node *writer;       /* the latest */
    struct fx_node_link *readers; /* since then */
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

/* The users of `address`. If it has none, the caller must have reserved room and must add one. */
static inline fx_users *fx__users_of(fx_user_table *table, const void *address) {
    /* The product's top bits depend on all of the address, whatever its alignment. */
    uint64_t hash = (uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15);
    /* They spread most arrays evenly, but heap up those of some strides. So after a few neighbours,
     * each address goes on by a step of its own, which is odd in order to reach every slot. */
    size_t step = (hash >> 24) | 1;
    for (size_t index = hash >> table->shift, tries = 0;;
         index += ++tries < FX_NEAR_TRIES ? 1 : step) {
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
