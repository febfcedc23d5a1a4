/* The sanitizers' entry points. They are weak, so each is NULL unless the program has that runtime.
 * docs/internals/sanitizers.md has the design. */
#ifndef FX_BASE_SANITIZERS_H
#define FX_BASE_SANITIZERS_H

#include "core/base/cpu.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

/* Defines a thread-local that the library's two copies share. Thread-locals must all fit
 * the little room that glibc keeps for libraries loaded by dlopen(). */
#ifdef FX_SECOND_COPY
#define FX_SHARED_THREAD_LOCAL extern _Thread_local
#else
#define FX_SHARED_THREAD_LOCAL _Thread_local
#endif

#define FX_WEAK __attribute__((weak))

// NOLINTBEGIN(readability-redundant-declaration): that header does not make them weak
FX_WEAK void __asan_handle_no_return(void);
FX_WEAK void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
FX_WEAK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *size);
FX_WEAK void __lsan_register_root_region(const void *start, size_t size);
FX_WEAK void __lsan_unregister_root_region(const void *start, size_t size);
FX_WEAK void *__tsan_create_fiber(unsigned flags);
FX_WEAK void *__tsan_get_current_fiber(void);
FX_WEAK void __tsan_switch_to_fiber(void *fiber, unsigned flags);
FX_WEAK void __tsan_destroy_fiber(void *fiber);
FX_WEAK void __tsan_ignore_thread_begin(void);
FX_WEAK void __tsan_ignore_thread_end(void);
// NOLINTEND(readability-redundant-declaration)

static inline bool fx__has_tsan(void) {
    return fx__unlikely(__tsan_switch_to_fiber);
}

/* Whether the program has AddressSanitizer or ThreadSanitizer. */
static inline bool fx__is_sanitized(void) {
    return fx__unlikely((uintptr_t)__sanitizer_start_switch_fiber |
                        (uintptr_t)__tsan_switch_to_fiber);
}

/* LeakSanitizer looks for pointers in mapped pages only when told to. It would otherwise report
 * what only those point to. */
static inline void fx__add_roots(const void *start, size_t size) {
    if (__lsan_register_root_region)
        __lsan_register_root_region(start, size);
}

static inline void fx__remove_roots(const void *start, size_t size) {
    if (__lsan_unregister_root_region)
        __lsan_unregister_root_region(start, size);
}

#endif
