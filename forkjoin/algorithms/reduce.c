/* Reduce and scan. The blocks and the order of combining them are fixed by the arguments; threads,
 * timing and memory decide only how many blocks are in flight, which is called the window. */
#include "core/base/cpu.h"
#include "core/base/error.h"
#include "forkjoin/algorithms/loop.h"

#include <fastexec/reduce.h>

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    VALUE_ALIGNMENT = 64, /* the widest vector's */
    STACK_BYTES = 3072,   /* three of the largest values that need no allocation */
    PRIVATE_BYTES = 256,  /* a longer value has most of its cache lines to itself */
    GRAIN_MULTIPLE = 16,  /* floats in a cache line */
    FEWEST_BLOCKS_LOG =
        4, /* keeps a desktop's threads busy, at 100 ns for a loop too short to share */
    MOST_BLOCKS_LOG = 12, /* 32 for each of 128 threads */
    MOST_BLOCKS = 1 << MOST_BLOCKS_LOG,
    /* So few quick items take microseconds, so a caller that wants threads for them has slow ones.
     */
    FEW_ITEMS = 16384,
    WINDOW_BYTES_PER_THREAD = 1 << 20, /* about a core's cache */
    /* A shared scan reads its input twice, which only a long one repays. */
    SHORTEST_SHARED_SCAN = 8192,
    SCAN_BLOCK = 8192,           /* some microseconds of the lightest scan */
    SCAN_BLOCKS_PER_THREAD = 32, /* few enough that the second reading finds them in cache */
};

typedef struct {
    size_t begin, end; /* of the window, and of the whole range */
    size_t grain, size;
    fx_fold_fn fold, emit; /* `emit` is NULL in a reduction */
    void *arg;
    fx_combine_fn combine;
    char *values;   /* one for each block of the window */
    char *total;    /* the caller's value: of the items before the window */
    char *identity; /* a copy of what that held at first */
    char *spare;
    size_t combined; /* blocks of the window that are already in `total` */
    bool
        starts_total; /* the window's first block is the first of all, and is folded into `total` */
} reduction;

static inline void copy_value(void *to, const void *from, size_t size) {
    if (size == sizeof(double))
        memcpy(to, from, sizeof(double));
    else
        memcpy(to, from, size);
}

static inline char *value_of(const reduction *job, size_t block) {
    return job->values + block * job->size;
}

static inline void call_on_block(const reduction *job, size_t block, fx_fold_fn fn, void *value) {
    size_t begin = job->begin + block * job->grain;
    fn(begin, begin + MIN(job->end - begin, job->grain), value, job->arg);
}

/* Small values share cache lines, so `fn` works on a private copy. */
static inline void run_block(const reduction *job, size_t block, fx_fold_fn fn, const void *start,
                             char *home) {
    alignas(VALUE_ALIGNMENT) char own[PRIVATE_BYTES];
    char *value = job->size <= sizeof own ? own : home;
    if (value != start)
        copy_value(value, start, job->size);
    call_on_block(job, block, fn, value);
    if (value != home)
        copy_value(home, value, job->size);
}

static void fold_blocks(size_t block, size_t end, void *arg) {
    const reduction *job = arg;
    for (; block < end; block++)
        if (block == 0 && job->starts_total)
            run_block(job, block, job->fold, job->total, job->total);
        else
            run_block(job, block, job->fold, job->identity, value_of(job, block));
}

/* A caller that works alone can combine as it goes, and the processor overlaps the two. */
static void fold_and_combine(size_t block, size_t end, void *arg) {
    reduction *job = arg;
    job->combined = end;
    if (block == 0 && job->starts_total)
        call_on_block(job, block++, job->fold, job->total);
    for (; block < end; block++) {
        copy_value(job->spare, job->identity, job->size);
        call_on_block(job, block, job->fold, job->spare);
        job->combine(job->total, job->spare, job->arg);
    }
}

static void emit_blocks(size_t block, size_t end, void *arg) {
    const reduction *job = arg;
    for (; block < end; block++)
        run_block(job, block, job->emit, value_of(job, block), value_of(job, block));
}

/* A block's cost goes with the user's function and the magnitude of the grain. */
static uint64_t cost_identity(const reduction *job, fx_fold_fn fn) {
    return fx__with_magnitude((uintptr_t)fn, job->grain);
}

static int reduce_window(fx_place *place, reduction *job, size_t blocks) {
    job->combined = job->starts_total;
    int error = fx__adaptive_for(place, blocks, fold_blocks, fold_and_combine, job,
                                 cost_identity(job, job->fold));
    for (size_t block = job->combined; block < blocks && !error; block++)
        job->combine(job->total, value_of(job, block), job->arg);
    job->starts_total = false;
    return error;
}

static int scan_window(fx_place *place, reduction *job, size_t blocks, bool is_last) {
    size_t folded = blocks - is_last; /* nothing follows the very last block */
    uint64_t identity = cost_identity(job, job->fold);
    int error =
        folded ? fx__adaptive_for(place, folded, fold_blocks, fold_blocks, job, identity) : 0;
    if (error)
        return error;
    for (size_t block = 0; block < folded; block++) {
        copy_value(job->spare, job->total, job->size);
        job->combine(job->total, value_of(job, block), job->arg);
        copy_value(value_of(job, block), job->spare, job->size);
    }
    if (is_last)
        copy_value(value_of(job, folded), job->total, job->size);
    error = fx__adaptive_for(place, blocks, emit_blocks, emit_blocks, job,
                             cost_identity(job, job->emit));
    if (is_last)
        copy_value(job->total, value_of(job, folded), job->size);
    return error;
}

static int run_windows(fx_place *place, reduction *job, size_t blocks, size_t window) {
    job->identity = value_of(job, window);
    job->spare = value_of(job, window + 1);
    copy_value(job->identity, job->total, job->size);
    job->starts_total = !job->emit;
    for (;; blocks -= window, job->begin += window * job->grain) {
        bool is_last = blocks <= window;
        size_t now = is_last ? blocks : window;
        int error =
            job->emit ? scan_window(place, job, now, is_last) : reduce_window(place, job, now);
        if (error || is_last)
            return error;
    }
}

/* The length of a block when there are about 2^log_blocks. Long ones are whole vectors and cache
 * lines. */
static size_t even_grain(size_t count, unsigned log_blocks) {
    size_t grain = ((count - 1) >> log_blocks) + 1;
    return grain < 3 * (size_t)GRAIN_MULTIPLE
               ? grain
               : (grain + GRAIN_MULTIPLE - 1) & -(size_t)GRAIN_MULTIPLE;
}

/* Each block has a value to copy and combine, and a quick item costs as much as doing that to some
 * eight bytes. A second block pays soon after it breaks even, since it has a thread to itself.
 * Further ones may only share those threads, so they must cost far less than their items. */
static bool repays_its_values(size_t count, size_t size, unsigned log_blocks) {
    size_t block = count >> log_blocks;
    if (log_blocks <= FEWEST_BLOCKS_LOG && count <= FEW_ITEMS)
        return true;
    return log_blocks == 1 ? block >= size / 4 : block / 2 >= size;
}

/* An eighth of the square root of `count` blocks: enough to balance, and long enough that starting
 * one costs little beside the lightest fold. Large values get fewer. */
static size_t default_grain(size_t count, size_t size) {
    unsigned log_root = (64U - (unsigned)__builtin_clzll(count)) / 2;
    unsigned log_blocks = MIN(MAX(log_root, FEWEST_BLOCKS_LOG + 3) - 3, MOST_BLOCKS_LOG);
    while (log_blocks > 0 && !repays_its_values(count, size, log_blocks))
        log_blocks--;
    return even_grain(count, log_blocks);
}

static size_t default_scan_grain(size_t count, size_t size) {
    if (count < SHORTEST_SHARED_SCAN)
        return count;
    size_t even = even_grain(count, FEWEST_BLOCKS_LOG);
    return MIN(even, MAX(size, SCAN_BLOCK));
}

static size_t wanted_window(const reduction *job, size_t blocks, size_t threads) {
    if (blocks <= 1 << FEWEST_BLOCKS_LOG && job->size <= STACK_BYTES)
        return blocks;
    size_t affordable = threads * (WINDOW_BYTES_PER_THREAD / job->size + 1);
    bool has_long_blocks = job->emit && job->grain >= SCAN_BLOCK;
    size_t useful = has_long_blocks ? threads * SCAN_BLOCKS_PER_THREAD : MOST_BLOCKS;
    return MIN(blocks, MIN(affordable, useful));
}

/* Halves the window until its values can be had. NULL if they fit the stack, or it reaches 0. */
static char *allocate_window(size_t *window, size_t size) {
    for (; *window; *window /= 2) {
        ptrdiff_t signed_bytes;
        if (__builtin_mul_overflow(*window + 2, size, &signed_bytes))
            continue;
        size_t bytes = (size_t)signed_bytes;
        if (bytes <= STACK_BYTES)
            break;
        char *memory = aligned_alloc(VALUE_ALIGNMENT,
                                     (bytes + VALUE_ALIGNMENT - 1) & -(size_t)VALUE_ALIGNMENT);
        if (memory)
            return memory;
    }
    return NULL;
}

static int run_blocks(fx_place *place, reduction *job) {
    size_t count = job->end - job->begin;
    if (!job->grain)
        job->grain =
            job->emit ? default_scan_grain(count, job->size) : default_grain(count, job->size);
    if (fx__unlikely(fx__group_stopped(place->group)))
        return -ECANCELED;
    if (count <= job->grain) {
        call_on_block(job, 0, job->emit ? job->emit : job->fold, job->total);
        return 0;
    }
    size_t blocks = (count - 1) / job->grain + 1;
    size_t window = wanted_window(job, blocks, place->pool->parallelism);
    char *heap = allocate_window(&window, job->size);
    if (!window)
        return fx__fail(-ENOMEM, "no memory for three values of %zu bytes", job->size);
    alignas(VALUE_ALIGNMENT) char stack[STACK_BYTES];
    job->values = heap ? heap : stack;
    int error = run_windows(place, job, blocks, window);
    if (error)
        copy_value(job->total, job->identity, job->size);
    if (heap)
        free(heap);
    return error;
}

static int run(fx_forkjoin *pool, reduction *job) {
    if (!job->total || !job->fold || !job->combine)
        return fx__fail(-EINVAL, "%s is NULL",
                        !job->total ? "value"
                        : job->fold ? "combine"
                                    : "fold");
    if (!job->size)
        return fx__fail(-EINVAL, "size is 0");
    if (job->begin >= job->end)
        return 0;
    fx_place place;
    fx__place_enter(&place, pool);
    int error = run_blocks(&place, job);
    fx__place_leave(&place);
    return error;
}

int fx_parallel_reduce(fx_forkjoin *pool, size_t begin, size_t end, size_t grain, void *value,
                       size_t size, fx_fold_fn fold, fx_combine_fn combine, void *arg) {
    reduction job = {begin, end, grain, size, fold, NULL, arg, combine, .total = value};
    return run(pool, &job);
}

int fx_parallel_scan(fx_forkjoin *pool, size_t begin, size_t end, size_t grain, void *value,
                     size_t size, fx_fold_fn fold, fx_combine_fn combine, fx_fold_fn emit,
                     void *arg) {
    if (!emit)
        return fx__fail(-EINVAL, "emit is NULL");
    reduction job = {begin, end, grain, size, fold, emit, arg, combine, .total = value};
    return run(pool, &job);
}
