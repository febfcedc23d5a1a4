/* Reduce and scan. The blocks and the order of combining them are fixed by the arguments; threads,
 * timing and memory decide only how many blocks are in flight, which is called the window. */
#include "core/base/cpu.h"
#include "core/base/error.h"
#include "forkjoin/loop.h"

#include <fastexec/reduce.h>

#include <stdlib.h>
#include <string.h>

enum {
    VALUE_ALIGNMENT = 64,
    STACK_BYTES = 3072, /* three of the largest values that need no allocation */
    PRIVATE_BYTES = 256,
    GRAIN_MULTIPLE = 16,
    FEWEST_BLOCKS_LOG = 4,
    MOST_BLOCKS_LOG = 12,
    MOST_BLOCKS = 1 << MOST_BLOCKS_LOG,
    WINDOW_BYTES_PER_THREAD = 1 << 20,
    /* A shared scan reads its input twice, which only a long one repays. */
    SHORTEST_SHARED_SCAN = 8192,
    SCAN_BLOCK = 8192,
    SCAN_BLOCKS_PER_THREAD = 32, /* few enough that the second reading finds them in cache */
};

typedef struct {
    size_t begin, end; /* of the window, and of the whole range */
    size_t grain, size;
    fx_fold_fn fold, emit; /* `emit` is NULL in a reduction */
    void *arg;
    const void *identity;
    fx_combine_fn combine;
    char *values; /* one for each block of the window */
    char *total;  /* of the items before the window */
    char *spare;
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

/* Small values share cache lines, so `fn` works on a private copy. */
static inline void run_block(const reduction *job, size_t block, fx_fold_fn fn, const void *start) {
    alignas(VALUE_ALIGNMENT) char own[PRIVATE_BYTES];
    size_t begin = job->begin + block * job->grain;
    size_t end = job->end - begin > job->grain ? begin + job->grain : job->end;
    char *home = value_of(job, block), *value = job->size <= sizeof own ? own : home;
    if (value != start)
        copy_value(value, start, job->size);
    fn(begin, end, value, job->arg);
    if (value != home)
        copy_value(home, value, job->size);
}

static void fold_blocks(size_t block, size_t end, void *arg) {
    const reduction *job = arg;
    for (; block < end; block++)
        run_block(job, block, job->fold, job->identity);
}

static void emit_blocks(size_t block, size_t end, void *arg) {
    const reduction *job = arg;
    for (; block < end; block++)
        run_block(job, block, job->emit, value_of(job, block));
}

/* A block's cost goes with the user's function and the magnitude of the grain. */
static uintptr_t cost_identity(fx_fold_fn fn, size_t grain) {
    return (uintptr_t)fn * 64 + (unsigned)__builtin_clzll(grain);
}

static int fold_window(fx_forkjoin *pool, reduction *job, size_t blocks) {
    return fx__adaptive_for(pool, 0, blocks, fold_blocks, job,
                            cost_identity(job->fold, job->grain));
}

static int reduce_window(fx_forkjoin *pool, reduction *job, size_t blocks) {
    int error = fold_window(pool, job, blocks);
    for (size_t block = 0; block < blocks && !error; block++)
        job->combine(job->total, value_of(job, block), job->arg);
    return error;
}

static int scan_window(fx_forkjoin *pool, reduction *job, size_t blocks, bool is_last) {
    size_t folded = blocks - is_last; /* nothing follows the very last block */
    int error = fold_window(pool, job, folded);
    if (error)
        return error;
    for (size_t block = 0; block < folded; block++) {
        copy_value(job->spare, job->total, job->size);
        job->combine(job->total, value_of(job, block), job->arg);
        copy_value(value_of(job, block), job->spare, job->size);
    }
    if (is_last)
        copy_value(value_of(job, folded), job->total, job->size);
    error =
        fx__adaptive_for(pool, 0, blocks, emit_blocks, job, cost_identity(job->emit, job->grain));
    if (is_last)
        job->total = value_of(job, folded);
    return error;
}

static int run_windows(fx_forkjoin *pool, reduction *job, size_t blocks, size_t window) {
    job->total = value_of(job, window);
    job->spare = value_of(job, window + 1);
    copy_value(job->total, job->identity, job->size);
    for (;; blocks -= window, job->begin += window * job->grain) {
        bool is_last = blocks <= window;
        size_t now = is_last ? blocks : window;
        int error =
            job->emit ? scan_window(pool, job, now, is_last) : reduce_window(pool, job, now);
        if (error || is_last)
            return error;
    }
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The length of a block when there are about 2^log_blocks. Long ones are whole vectors and cache
 * lines. */
static size_t even_grain(size_t count, unsigned log_blocks) {
    size_t grain = ((count - 1) >> log_blocks) + 1;
    return grain < 3 * (size_t)GRAIN_MULTIPLE
               ? grain
               : (grain + GRAIN_MULTIPLE - 1) & -(size_t)GRAIN_MULTIPLE;
}

/* An eighth of the square root of `count` blocks: enough to balance, and long enough that starting
 * one costs little beside the lightest fold. Large values get fewer, to pay for their copies. */
static size_t default_grain(size_t count, size_t size) {
    unsigned log_root = (64U - (unsigned)__builtin_clzll(count)) / 2;
    unsigned log_blocks = log_root > FEWEST_BLOCKS_LOG + 3 ? log_root - 3 : FEWEST_BLOCKS_LOG;
    while (log_blocks > FEWEST_BLOCKS_LOG &&
           (log_blocks > MOST_BLOCKS_LOG || count >> log_blocks < size))
        log_blocks--;
    return even_grain(count, log_blocks);
}

static size_t default_scan_grain(size_t count, size_t size) {
    if (count < SHORTEST_SHARED_SCAN)
        return count;
    return smaller(even_grain(count, FEWEST_BLOCKS_LOG), size < SCAN_BLOCK ? SCAN_BLOCK : size);
}

static size_t wanted_window(fx_forkjoin *pool, const reduction *job) {
    size_t threads = (size_t)fx_forkjoin_parallelism(pool);
    size_t affordable = threads * (WINDOW_BYTES_PER_THREAD / job->size + 1);
    bool has_long_blocks = job->emit && job->grain >= SCAN_BLOCK;
    return smaller(affordable, has_long_blocks ? threads * SCAN_BLOCKS_PER_THREAD : MOST_BLOCKS);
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

static int run(fx_forkjoin *pool, reduction *job, void *value) {
    if (!value || !job->fold || !job->combine)
        return fx__fail(-EINVAL, "%s is NULL", !value ? "value" : job->fold ? "combine" : "fold");
    if (!job->size)
        return fx__fail(-EINVAL, "size is 0");
    if (job->begin >= job->end)
        return 0;
    size_t count = job->end - job->begin;
    if (!job->grain)
        job->grain = (job->emit ? default_scan_grain : default_grain)(count, job->size);
    size_t blocks = (count - 1) / job->grain + 1;
    bool is_small = blocks <= 1 << FEWEST_BLOCKS_LOG && job->size <= STACK_BYTES;
    size_t window = is_small ? blocks : smaller(blocks, wanted_window(pool, job));
    char *heap = allocate_window(&window, job->size);
    if (!window)
        return fx__fail(-ENOMEM, "no memory for three values of %zu bytes", job->size);
    alignas(VALUE_ALIGNMENT) char stack[STACK_BYTES];
    job->values = heap ? heap : stack;
    int error = run_windows(pool, job, blocks, window);
    if (!error)
        copy_value(value, job->total, job->size);
    free(heap);
    return error;
}

int fx_parallel_reduce(fx_forkjoin *pool, size_t begin, size_t end, size_t grain, void *value,
                       size_t size, fx_fold_fn fold, fx_combine_fn combine, void *arg) {
    reduction job = {begin, end, grain, size, fold, NULL, arg, value, .combine = combine};
    return run(pool, &job, value);
}

int fx_parallel_scan(fx_forkjoin *pool, size_t begin, size_t end, size_t grain, void *value,
                     size_t size, fx_fold_fn fold, fx_combine_fn combine, fx_fold_fn emit,
                     void *arg) {
    if (!emit)
        return fx__fail(-EINVAL, "emit is NULL");
    reduction job = {begin, end, grain, size, fold, emit, arg, value, .combine = combine};
    return run(pool, &job, value);
}
