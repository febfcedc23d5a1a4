#include "core/observe/family.h"

#include <errno.h>
#include <stdlib.h>

static int add(fx_family *family, fx_executor *executor) {
    if (family->count == family->capacity) {
        size_t capacity = 2 * family->capacity + 1;
        fx_relative *larger = realloc(family->members, capacity * sizeof *larger);
        if (!larger)
            return -ENOMEM;
        family->members = larger;
        family->capacity = capacity;
    }
    fx__owner_retain(&executor->owner);
    family->members[family->count++] = (fx_relative){executor, NULL};
    return 0;
}

static int add_children(fx_family *family, fx_executor *parent) {
    int error = 0;
    fx__lock(&parent->lock);
    for (fx_executor *child = LIST_FIRST(&parent->children); child && !error;
         child = LIST_NEXT(child, sibling))
        error = add(family, child);
    fx__unlock(&parent->lock);
    return error;
}

static int by_address(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const fx_relative *)left)->executor;
    uintptr_t b = (uintptr_t)((const fx_relative *)right)->executor;
    return (a > b) - (a < b);
}

int fx__family_gather(fx_family *family, fx_executor *head) {
    int error = add(family, head);
    for (size_t i = 0; !error && i < family->count; i++)
        error = add_children(family, family->members[i].executor);
    if (!error)
        qsort(family->members, family->count, sizeof *family->members, by_address);
    return error;
}

void fx__family_destroy(fx_family *family) {
    for (size_t i = 0; i < family->count; i++)
        fx__owner_release(&family->members[i].executor->owner);
    free(family->members);
}

fx_relative *fx__family_find(const fx_family *family, const void *executor) {
    return bsearch(&(fx_relative){.executor = (fx_executor *)executor}, family->members,
                   family->count, sizeof *family->members, by_address);
}
