/* bench/peers/rust/src/bin/rayon_sort.rs makes the same keys and the same check. */
#include "bench/workloads/sorting.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_IN_A_TRIAL = 200000,
    FEW_KEYS = 16
};

static uint64_t scramble(uint64_t x) {
    x = (x + 1) * UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return x ^ x >> 32;
}

static uint64_t key_at(const char *pattern, size_t index, size_t count) {
    size_t place = index % count;
    if (strcmp(pattern, "random") == 0)
        return scramble(index);
    if (strcmp(pattern, "few-keys") == 0)
        return scramble(index) % FEW_KEYS;
    if (strcmp(pattern, "organ-pipe") == 0)
        return place < count / 2 ? place : count - place;
    if (strcmp(pattern, "reversed") == 0)
        return count - place;
    BENCH_REQUIRE(strcmp(pattern, "sorted") == 0);
    return place;
}

static int compare_keys(const void *a, const void *b, void *arg) {
    (void)arg;
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

typedef struct {
    size_t size, key_size;
    void (*typed)(uint64_t *, size_t);
    void (*generic)(void *, size_t, size_t, bench_compare_fn, void *);
} sorter;

static void run(sorter with) {
    const char *pattern = bench_text_param("pattern");
    size_t count = (size_t)bench_param("n"), size = with.size;
    size_t arrays = (FEWEST_IN_A_TRIAL - 1) / count + 1, total = arrays * count;
    char *input = bench_alloc(total, size), *items = bench_alloc(total, size);
    for (size_t i = 0; i < total; i++)
        memcpy(input + i * size, &(uint64_t){key_at(pattern, i, count)}, with.key_size);
    while (bench_next()) {
        memcpy(items, input, total * size);
        bench_start();
        for (char *array = items; array < items + total * size; array += count * size)
            if (with.typed)
                with.typed((uint64_t *)array, count);
            else
                with.generic(array, count, size, compare_keys, NULL);
        bench_stop((long)arrays);
        uint64_t check = 0;
        for (char *item = items; item < items + total * size; item += size)
            check = check * 31 + (with.typed ? *(uint64_t *)item : *(uint32_t *)item);
        bench_result(check);
    }
    free(input);
    free(items);
}

void bench_typed_sort(void (*sort)(uint64_t *keys, size_t count)) {
    run((sorter){sizeof(uint64_t), sizeof(uint64_t), .typed = sort});
}

void bench_generic_sort(void (*sort)(void *base, size_t count, size_t size,
                                     bench_compare_fn compare, void *arg)) {
    run((sorter){(size_t)bench_param("size"), sizeof(uint32_t), .generic = sort});
}
