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

/* Weak, so that a C program needs no C++ runtime. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((weak, visibility("default"))) fx_exceptions *__cxa_get_globals(void);

static inline fx_exceptions *fx__thread_exceptions(void) {
    static fx_exceptions never_any;
    return __cxa_get_globals ? __cxa_get_globals() : &never_any;
}

static inline bool fx__has_exceptions(const fx_exceptions *exceptions) {
    return (uintptr_t)exceptions->caught | exceptions->uncaught;
}

#endif
