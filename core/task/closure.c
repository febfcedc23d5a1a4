#include "core/task/closure.h"

#include "core/base/unwind.h"

int fx__run_closure(void *closure) {
    return ((fx_closure *)closure)->act(closure, FX_CLOSURE_CALL | FX_CLOSURE_FREE);
}

void fx__drop_call(fx_run_fn fn, void *arg) {
    FX_NO_UNWIND();
    fx_closure *closure = arg;
    if (fn == fx__run_closure)
        closure->act(closure, FX_CLOSURE_FREE);
    __asm__ volatile(""); /* a tail call would take this frame off the stack */
}
