/* What the C++ runtime keeps for each thread, and a fiber must keep for itself. The layout is that
 * of __cxa_eh_globals in the Itanium C++ ABI, which libstdc++ and libc++abi both follow. */
#ifndef FX_FIBER_EXCEPTIONS_H
#define FX_FIBER_EXCEPTIONS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    void *caught;      /* the newest of those whose handlers are running */
    unsigned uncaught; /* how many are unwinding the stack */
} fx_exceptions;

/* The calling thread's. NULL while the process has no C++ runtime. */
fx_exceptions *fx__thread_exceptions(void);

/* Stands in for those until then. It seems to have exceptions once a runtime has come, so a switch
 * needs no second test to notice. */
extern fx_exceptions fx__runtime_has_come;

static inline bool fx__has_exceptions(const fx_exceptions *exceptions) {
    /* Relaxed: pairs with fx_fiber_adopt_runtime(), which the loader orders before any C++ code. */
    return (uintptr_t)exceptions->caught | __atomic_load_n(&exceptions->uncaught, __ATOMIC_RELAXED);
}

#endif
