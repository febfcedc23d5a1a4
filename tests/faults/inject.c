#include "tests/faults/inject.h"

#include "tests/support/check.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>

static struct {
    atomic_long requests, held;
    atomic_long first_refused, last_refused;
} tallies[RESOURCES];

static atomic_long injected;

void inject_fault(resource kind, long nth, persistence how) {
    long first = tallies[kind].requests + nth;
    injected = 0;
    tallies[kind].first_refused = first;
    tallies[kind].last_refused = how == ONCE ? first : LONG_MAX;
}

void inject_nothing(void) {
    for (int kind = 0; kind < RESOURCES; kind++)
        tallies[kind].last_refused = 0;
}

long faults_injected(void) {
    return injected;
}

long requests_for(resource kind) {
    return tallies[kind].requests;
}

static long open_descriptors(void) {
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory);
    long count = 0;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

long amount_held(resource kind) {
    return kind == DESCRIPTOR ? open_descriptors() : tallies[kind].held;
}

static bool refuse(resource kind) {
    static const int causes[] = {ENOMEM, ENOMEM, EAGAIN, EMFILE};
    long number = ++tallies[kind].requests;
    if (number > tallies[kind].last_refused || number < tallies[kind].first_refused)
        return false;
    injected++;
    errno = causes[kind];
    return true;
}

/* ---- The blocks that we handed out. The library also frees some that libc made, as in getline. */

enum {
    BUCKETS = 1 << 14,
    WAYS = 16
};

static _Atomic(void *) blocks[BUCKETS][WAYS];

static bool replace_block(void *block, void *before, void *after) {
    _Atomic(void *) *ways =
        blocks[((uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> 32) % BUCKETS];
    for (int way = 0; way < WAYS; way++) {
        void *expected = before;
        if (atomic_compare_exchange_strong(&ways[way], &expected, after))
            return true;
    }
    return false;
}

static void *remember(void *block) {
    if (block) {
        CHECK(replace_block(block, NULL, block));
        tallies[HEAP].held++;
    }
    return block;
}

static void forget(void *block) {
    if (block && replace_block(block, block, NULL))
        tallies[HEAP].held--;
}

/* ---- The wrappers */

#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters

WRAP(void *, malloc, (size_t size)) {
    return refuse(HEAP) ? NULL : remember(__real_malloc(size));
}

WRAP(void *, calloc, (size_t count, size_t size)) {
    return refuse(HEAP) ? NULL : remember(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t size)) {
    return refuse(HEAP) ? NULL : remember(__real_aligned_alloc(alignment, size));
}

WRAP(char *, strdup, (const char *text)) {
    return refuse(HEAP) ? NULL : remember(__real_strdup(text));
}

WRAP(char *, strndup, (const char *text, size_t most)) {
    return refuse(HEAP) ? NULL : remember(__real_strndup(text, most));
}

WRAP(void *, realloc, (void *block, size_t size)) {
    if (refuse(HEAP))
        return NULL;
    forget(block);
    void *moved = __real_realloc(block, size);
    remember(moved ? moved : block);
    return moved;
}

WRAP(void, free, (void *block)) {
    if (block && !tallies[HEAP].last_refused)
        tallies[HEAP].requests++;
    forget(block);
    __real_free(block);
}

/* These three allocate inside libc. */
#ifdef WRAP_ATFORK
WRAP(int, pthread_atfork, (void (*prepare)(void), void (*parent)(void), void (*child)(void))) {
    return refuse(HEAP) ? ENOMEM : __real_pthread_atfork(prepare, parent, child);
}
#endif

WRAP(int, pthread_attr_setaffinity_np, (pthread_attr_t * attr, size_t size, const cpu_set_t *set)) {
    return refuse(HEAP) ? ENOMEM : __real_pthread_attr_setaffinity_np(attr, size, set);
}

WRAP(int, pthread_attr_setsigmask_np, (pthread_attr_t * attr, const sigset_t *mask)) {
    return refuse(HEAP) ? ENOMEM : __real_pthread_attr_setsigmask_np(attr, mask);
}

WRAP(void *, mmap, (void *at, size_t size, int protection, int flags, int fd, off_t offset)) {
    void *pages =
        refuse(MAPPING) ? MAP_FAILED : __real_mmap(at, size, protection, flags, fd, offset);
    if (pages != MAP_FAILED && !(flags & MAP_FIXED))
        tallies[MAPPING].held += (long)size;
    return pages;
}

WRAP(int, munmap, (void *pages, size_t size)) {
    tallies[MAPPING].held -= (long)size;
    return __real_munmap(pages, size);
}

/* It splits a mapping, and a process may have only so many. */
WRAP(int, mprotect, (void *pages, size_t size, int protection)) {
    return refuse(MAPPING) ? -1 : __real_mprotect(pages, size, protection);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attr, void *(*run)(void *), void *arg)) {
    int error = refuse(THREAD) ? EAGAIN : __real_pthread_create(thread, attr, run, arg);
    tallies[THREAD].held += !error;
    return error;
}

WRAP(int, pthread_join, (pthread_t thread, void **result)) {
    int error = __real_pthread_join(thread, result);
    tallies[THREAD].held -= !error;
    return error;
}

WRAP(FILE *, fopen, (const char *path, const char *mode)) {
    return refuse(DESCRIPTOR) ? NULL : __real_fopen(path, mode);
}

WRAP(int, eventfd, (unsigned count, int flags)) {
    return refuse(DESCRIPTOR) ? -1 : __real_eventfd(count, flags);
}

WRAP(int, epoll_create1, (int flags)) {
    return refuse(DESCRIPTOR) ? -1 : __real_epoll_create1(flags);
}

WRAP(int, epoll_ctl, (int epoll, int operation, int fd, struct epoll_event *event)) {
    bool refused = operation == EPOLL_CTL_ADD && refuse(HEAP); /* the kernel's */
    return refused ? -1 : __real_epoll_ctl(epoll, operation, fd, event);
}

WRAP(int, timerfd_create, (int clock, int flags)) {
    return refuse(DESCRIPTOR) ? -1 : __real_timerfd_create(clock, flags);
}
