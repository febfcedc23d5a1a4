#include "core/fiber/exceptions.h"

#include "core/base/resident.h"

#include <fastexec/fiber.h>
#include <stdatomic.h>

/* Weak, so that a C program needs no C++ runtime. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((weak, visibility("default"))) void *__cxa_get_globals(void);

static _Atomic(void *(*)(void)) get_globals = __cxa_get_globals;

fx_exceptions fx__runtime_has_come;

fx_exceptions *fx__thread_exceptions(void) {
    void *(*get)(void) = atomic_load(&get_globals);
    return get ? get() : NULL;
}

void fx_fiber_adopt_runtime(void *(*get)(void)) {
    void *(*none)(void) = NULL;
    if (!get || !atomic_compare_exchange_strong(&get_globals, &none, get))
        return;
    fx__keep_loaded((const void *)get);
    __atomic_store_n(&fx__runtime_has_come.uncaught, 1, __ATOMIC_SEQ_CST);
}
