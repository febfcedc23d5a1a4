#include "core/base/thread_stack.h"

#include "core/base/memory.h"

#include <link.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* Linux's usual limit. With no limit at all, glibc gives threads only 2 MiB. */
    USUAL_STACK_SIZE = 8 << 20,
    /* For glibc's record of the thread and our own frames, with room to print a failure. */
    RESERVE = 64 << 10
};

static size_t thread_local_size;
static size_t least_default;

static int add_thread_locals(struct dl_phdr_info *module, size_t size, void *total) {
    (void)size;
    for (unsigned i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        /* glibc rounds the data, the stack's size and its top to the alignment. */
        if (segment->p_type == PT_TLS)
            *(size_t *)total += segment->p_memsz + 4 * segment->p_align;
    }
    return 0;
}

/* glibc takes thread-local data out of each stack. It fixes that amount and its default size when
 * the program starts. This runs before a program's own constructors, which may make pools. */
__attribute__((constructor(101))) static void measure_stacks(void) {
    dl_iterate_phdr(add_thread_locals, &thread_local_size);
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        least_default = USUAL_STACK_SIZE;
}

size_t fx__default_stack_size(void) {
    pthread_attr_t attr;
    size_t size = USUAL_STACK_SIZE;
    if (pthread_attr_init(&attr) == 0) {
        pthread_attr_getstacksize(&attr, &size);
        pthread_attr_destroy(&attr);
    }
    return MAX(size, least_default);
}

size_t fx__stack_overhead(void) {
    return thread_local_size + RESERVE;
}

void fx__shed_stack(pthread_t thread, size_t size) {
    pthread_attr_t attr;
    if (pthread_getattr_np(thread, &attr) != 0)
        return;
    void *bottom;
    size_t whole, page = (size_t)sysconf(_SC_PAGESIZE);
    if (pthread_attr_getstack(&attr, &bottom, &whole) == 0)
        fx__discard_locked(bottom, size / page * page);
    pthread_attr_destroy(&attr);
}
