#include "forkjoin/depend_table.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 32
};

bool fx__user_table_grow(fx_user_table *table, size_t more) {
    fx_user_table grown = {.capacity = FIRST_CAPACITY};
    while (grown.capacity / 2 < table->used + more)
        grown.capacity *= 2;
    grown.shift = __builtin_clzll(grown.capacity) + 1;
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (fx__has_users(&table->slots[i]))
            *fx__users_of(&grown, table->slots[i].address) = table->slots[i];
    free(table->slots);
    *table = grown;
    return true;
}

void fx__user_table_clear(fx_user_table *table) {
    if (table->used > 0)
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->used = 0;
}

void fx__user_table_destroy(fx_user_table *table) {
    free(table->slots);
}
