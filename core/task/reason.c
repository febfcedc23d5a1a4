/* The reasons behind error codes. Only failures come here, so one lock will do. */
#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/base/unwind.h"

#include <fastexec/reason.h>

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* Far from errno values, and from INT_MIN. Codes are used in turn, so that one whose reason has
 * ended finds nothing rather than another's. */
enum {
    FIRST_CODE = -2000000000,
    LAST_CODE = -1000000000
};

typedef struct {
    int code; /* first, so that a pointer to a code serves as a key */
    size_t holders;
    fx_reason reason;
} entry;

static struct {
    fx_lock lock;
    int last_code;
    void *tree;
} all = {.last_code = LAST_CODE};

static int atfork_error;

static void lock_all(void) {
    fx__lock(&all.lock);
}

static void unlock_all(void) {
    fx__unlock(&all.lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    atfork_error = pthread_atfork(lock_all, unlock_all, unlock_all);
}

static int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

static bool may_have_reason(int error) {
    return error >= FIRST_CODE && error <= LAST_CODE;
}

static entry *find(int code) {
    entry **found = tfind(&code, &all.tree, compare);
    return found ? *found : NULL;
}

/* Returns its code, or 0 if there is no memory. */
static int add(entry *made) {
    lock_all();
    do
        all.last_code = all.last_code == LAST_CODE ? FIRST_CODE : all.last_code + 1;
    while (find(all.last_code));
    made->code = all.last_code;
    int code = tsearch(made, &all.tree, compare) ? made->code : 0;
    unlock_all();
    return code;
}

static void end(const fx_reason *reason, entry *memory) {
    FX_NO_UNWIND();
    if (reason->release)
        reason->release(reason->object);
    free(memory);
    __asm__ volatile(""); /* a tail call would take this frame off the stack */
}

int fx_reason_create(const fx_reason *reason) {
    if (!reason)
        return fx__fail(-EINVAL, "the reason is NULL");
    entry *made = atfork_error ? NULL : malloc(sizeof *made);
    if (made)
        *made = (entry){.reason = *reason};
    int code = made ? add(made) : 0;
    if (code)
        return code;
    end(reason, made);
    return -ENOMEM;
}

const fx_reason *fx_reason_retain(int error) {
    if (!may_have_reason(error))
        return NULL;
    lock_all();
    entry *found = find(error);
    if (found)
        found->holders++;
    unlock_all();
    return found ? &found->reason : NULL;
}

void fx_reason_release(int error) {
    if (!may_have_reason(error))
        return;
    lock_all();
    entry *found = find(error);
    bool is_last = found && --found->holders == 0;
    if (is_last)
        tdelete(found, &all.tree, compare);
    unlock_all();
    if (is_last)
        end(&found->reason, found);
}
