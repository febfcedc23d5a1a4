#include "core/task/closure.h"

#include "core/base/unwind.h"

int fx__run_closure(void *closure) {
    return ((fx_closure *)closure)->act(closure, FX_CLOSURE_CALL | FX_CLOSURE_FREE);
}

static int call_closure(void *closure) {
    return ((fx_closure *)closure)->act(closure, FX_CLOSURE_CALL);
}

static void free_closure(void *closure) {
    ((fx_closure *)closure)->act(closure, FX_CLOSURE_FREE);
}

fx_task fx__closure_task(fx_closure *closure) {
    return (fx_task){.run = call_closure, .arg = closure, .cleanup = free_closure};
}

void fx__drop_call(fx_run_fn fn, void *arg) {
    FX_NO_UNWIND();
    if (fn == fx__run_closure)
        free_closure(arg);
    __asm__ volatile(""); /* a tail call would take this frame off the stack */
}
