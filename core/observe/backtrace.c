#include "core/observe/backtrace.h"

#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

/* In core/fiber/switch.S. Calls fn(arg) on this stack, but an unwinder goes on from `site`. */
void fx__call_from(const fx_call_site *site, void (*fn)(void *), void *arg);

typedef struct {
    fx_backtrace *trace;
    uintptr_t site;
    bool is_past_site; /* the frames before it are our own */
} walk;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *arg) {
    walk *self = arg;
    fx_backtrace *trace = self->trace;
    uintptr_t return_address = _Unwind_GetIP(context);
    if (!self->is_past_site) {
        self->is_past_site = return_address == self->site;
        return _URC_NO_REASON;
    }
    trace->is_cut = return_address && trace->depth == FX_MOST_FRAMES;
    if (!return_address || trace->is_cut)
        return _URC_END_OF_STACK;
    trace->calls[trace->depth++] = return_address - 1;
    return _URC_NO_REASON;
}

static void unwind(void *walk) {
    _Unwind_Backtrace(add_frame, walk);
}

/* Whether it is in the file that this code was linked into. The linker defines both ends. */
static bool is_in_own_file(uintptr_t address) {
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _etext[] __attribute__((visibility("hidden")));
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_etext;
}

/* The frames that lead to a task differ when it is sampled, which would split a group in three. */
static void drop_frames_beneath_task(fx_backtrace *trace) {
    bool is_static = is_in_own_file(getauxval(AT_PHDR)); /* then ours look like the program's */
    if (is_static || trace->is_cut)
        return;
    while (trace->depth > 1 && !is_in_own_file(trace->calls[trace->depth - 1]))
        trace->depth--;
    while (trace->depth > 1 && is_in_own_file(trace->calls[trace->depth - 1]))
        trace->depth--;
}

void fx__backtrace_take(fx_backtrace *trace, const fx_call_site *site) {
    trace->depth = 0;
    trace->is_cut = false;
    fx__call_from(site, unwind, &(walk){trace, (uintptr_t)site->pc, false});
    drop_frames_beneath_task(trace);
}

int fx__backtrace_compare(const void *left, const void *right) {
    const fx_backtrace *a = left, *b = right;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    if (a->is_cut != b->is_cut)
        return a->is_cut - b->is_cut;
    return memcmp(a->calls, b->calls, a->depth * sizeof *a->calls);
}
