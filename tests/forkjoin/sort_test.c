/* The sorts, generic and typed. */
#include "tests/support/forkjoin_kit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef int (*compare_fn)(const void *, const void *, void *);
typedef int (*sort_fn)(fx_forkjoin *, void *, size_t, size_t, compare_fn, void *);

static const sort_fn sorts[] = {fx_parallel_sort, fx_parallel_stable_sort};

#define FOR_EACH_SIZE(item, ...)                                                                   \
    for (const size_t *item = (const size_t[]){__VA_ARGS__, SIZE_MAX}; *item != SIZE_MAX; item++)

enum {
    LONG = 70001 /* enough for every parallel path */
};

static uint32_t scramble(uint64_t x) {
    x = (x + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)((x ^ x >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 32);
}

typedef enum {
    RANDOM,
    SORTED,
    REVERSED,
    EQUAL,
    FEW_KEYS,
    ORGAN_PIPE,
    REVERSED_WITH_TIES,
    SAWTOOTH,
    RANDOM_TAIL,
    NEARLY_SORTED,
    MOSTLY_EQUAL,
    JITTERED,
    MANY_STRAYS,
    ROTATED,
    PATTERNS
} pattern;

static uint32_t key_at(pattern kind, size_t i, size_t count) {
    size_t keys[PATTERNS] = {
        [RANDOM] = scramble(i + count),
        [SORTED] = i,
        [REVERSED] = count - i,
        [EQUAL] = 7,
        [FEW_KEYS] = scramble(i) % 5,
        [ORGAN_PIPE] = i < count / 3 ? 2 * i : count - i,
        [REVERSED_WITH_TIES] = (count - i) / 3,
        [SAWTOOTH] = i % (count / 7 + 1),
        [RANDOM_TAIL] = i < count - count / 10 ? i : scramble(i) % count,
        [NEARLY_SORTED] = scramble(i) % 1000 ? i : scramble(i + 1) % count,
        [MOSTLY_EQUAL] = scramble(i) % 500 ? 1000 : scramble(i + 1) % 2000,
        [JITTERED] = i + (scramble(i + count) % 8 ? 0 : scramble(i) % 4),
        [MANY_STRAYS] = scramble(i + count) % 20 ? i : scramble(i + 1) % count,
        [ROTATED] = (i + 64) % count,
    };
    return (uint32_t)keys[kind];
}

/* An element is a key of up to 4 bytes, then bytes that tell it from its equals. */
static char *make_elements(pattern kind, size_t count, size_t size) {
    char *items = malloc(count * size + !count);
    for (size_t i = 0; i < count; i++)
        for (size_t at = 0; at < size; at += 4) {
            uint32_t word = at ? scramble(i * size + at) : key_at(kind, i, count);
            memcpy(items + i * size + at, &word, size - at < 4 ? size - at : 4);
        }
    return items;
}

static char *copy_of(const void *items, size_t bytes) {
    return memcpy(malloc(bytes + !bytes), items, bytes);
}

static int compare_keys(const void *a, const void *b, void *size) {
    uint32_t x = 0, y = 0;
    size_t bytes = *(size_t *)size < 4 ? *(size_t *)size : 4;
    memcpy(&x, a, bytes);
    memcpy(&y, b, bytes);
    return (x > y) - (x < y);
}

/* The same for any order of the same elements. */
static uint64_t fingerprint(const void *items, size_t count, size_t size) {
    uint64_t sum = 0;
    for (const unsigned char *byte = items; count > 0; count--) {
        uint64_t hash = 0;
        for (size_t at = 0; at < size; at++)
            hash = hash * 1000003 + *byte++;
        sum += scramble(hash);
    }
    return sum;
}

static int compare_keys_then_places(const void *a, const void *b, void *size) {
    const char *x = *(char *const *)a, *y = *(char *const *)b;
    int order = compare_keys(x, y, size);
    return order ? order : (x > y) - (x < y);
}

static void expect_sorts_like_qsort(fx_forkjoin *pool, char *input, size_t count, size_t size) {
    char **expected = calloc(count + 1, sizeof(char *));
    char *plain = copy_of(input, count * size), *stable = copy_of(input, count * size);
    for (size_t i = 0; i < count; i++)
        expected[i] = input + i * size;
    qsort_r(expected, count, sizeof *expected, compare_keys_then_places, &size);
    assert_int_equal(fx_parallel_sort(pool, plain, count, size, compare_keys, &size), 0);
    assert_int_equal(fx_parallel_stable_sort(pool, stable, count, size, compare_keys, &size), 0);
    for (size_t i = 0; i < count; i++)
        if (compare_keys(plain + i * size, expected[i], &size) != 0 ||
            memcmp(stable + i * size, expected[i], size) != 0)
            fail_msg("%zu elements of %zu bytes: wrong at %zu", count, size, i);
    assert_int_equal(fingerprint(plain, count, size), fingerprint(input, count, size));
    free(expected);
    free(plain);
    free(stable);
}

static void expect_sorted(fx_forkjoin *pool, pattern kind, size_t count, size_t size) {
    char *input = make_elements(kind, count, size);
    expect_sorts_like_qsort(pool, input, count, size);
    free(input);
}

TEST(every_short_length_is_sorted) {
    for (pattern kind = 0; kind < PATTERNS; kind++)
        for (size_t count = 0; count < 140; count++)
            expect_sorted(NULL, kind, count, 8);
}

TEST(every_pattern_is_sorted_in_parallel) {
    fx_forkjoin *pool = make_forkjoin(3);
    for (pattern kind = 0; kind < PATTERNS; kind++)
        FOR_EACH_SIZE (count, 513, 5000, LONG)
            expect_sorted(pool, kind, *count, 8);
    end_forkjoin(pool);
}

TEST(elements_may_have_any_size) {
    FOR_EACH_SIZE (size, 1, 2, 3, 4, 7, 12, 16, 24, 32, 63, 64, 128, 129, 5000)
        FOR_EACH_SIZE (kind, RANDOM, FEW_KEYS, ORGAN_PIPE)
            FOR_EACH_SIZE (count, 2, 31, *size < 1000 ? 3100 : 70)
                expect_sorted(NULL, (pattern)*kind, *count, *size);
    expect_sorted(NULL, RANDOM, LONG, 13);
}

/* Stretches of random lengths, each with a pattern of its own. */
static char *make_patchwork(uint64_t seed, size_t count, size_t size) {
    char *items = make_elements(RANDOM, count, size);
    size_t longest = 1 + scramble(seed) % count;
    for (size_t done = 0, length; done < count; done += length) {
        uint64_t salt = seed << 20 | done;
        length = 1 + scramble(salt) % longest;
        pattern kind = scramble(~salt) % PATTERNS;
        for (size_t i = 0; i < length && done + i < count; i++)
            memcpy(items + (done + i) * size, &(uint32_t){key_at(kind, i, length)}, 4);
    }
    return items;
}

TEST(any_mixture_of_patterns_is_sorted) {
    for (uint64_t seed = 0; seed < 1000; seed++) {
        size_t count = 1 + scramble(~seed) % (seed % 100 ? 600 : 9000);
        size_t size = (size_t[]){8, 8, 8, 12, 16, 100, 136}[seed % 7];
        char *input = make_patchwork(seed, count, size);
        expect_sorts_like_qsort(NULL, input, count, size);
        free(input);
    }
}

/* Rotating 6,400 elements by 64 makes long cycles, of which only one has stations. */
TEST(wide_elements_are_moved_in_parallel) {
    fx_forkjoin *pool = make_forkjoin(3);
    for (pattern kind = 0; kind < PATTERNS; kind++)
        expect_sorted(pool, kind, kind % 2 && kind != ROTATED ? 6007 : 6400, 200);
    expect_sorted(pool, RANDOM, 3100, 1000);
    end_forkjoin(pool);
}

TEST(ties_fall_the_same_way_on_any_number_of_threads) {
    size_t size = 8;
    char *expected = make_elements(FEW_KEYS, LONG, size);
    assert_int_equal(fx_parallel_sort(NULL, expected, LONG, size, compare_keys, &size), 0);
    FOR_EACH_POOL (pool) {
        char *actual = make_elements(FEW_KEYS, LONG, size);
        assert_int_equal(fx_parallel_sort(pool, actual, LONG, size, compare_keys, &size), 0);
        assert_memory_equal(actual, expected, LONG * size);
        free(actual);
    }
    free(expected);
}

/* Says "after" so many times in 1024, at random. */
static int compare_at_random(const void *a, const void *b, void *odds) {
    static _Thread_local uint64_t calls;
    uint64_t touched = *(const unsigned char *)a + *(const unsigned char *)b;
    return scramble(calls++ << 9 | touched) % 1024 < *(const size_t *)odds ? 1 : -1;
}

TEST(a_comparison_that_answers_at_random_leaves_a_permutation) {
    FOR_EACH_SIZE (odds, 0, 2, 60, 512, 1022, 1024)
        FOR_EACH_SIZE (count, 3, 9, 20, 32, 100, 500, 3100, 33000)
            FOR_EACH_SIZE (size, 8, *count < 4000 ? 200 : 5)
                FOR_EACH_SIZE (stable, 0, 1) {
                    char *items = make_elements(RANDOM, *count, *size);
                    uint64_t before = fingerprint(items, *count, *size);
                    CHECK(!sorts[*stable](NULL, items, *count, *size, compare_at_random,
                                          (void *)odds));
                    assert_int_equal(fingerprint(items, *count, *size), before);
                    free(items);
                }
}

FX_SORT(sort_doubles, double, a, b, arg) {
    return *a < *b;
}

TEST(nans_leave_a_permutation) {
    static double items[LONG];
    FOR_EACH_SIZE (stable, 0, 1)
        FOR_EACH_SIZE (rarity, 2, 1000) {
            for (size_t i = 0; i < LONG; i++)
                items[i] = scramble(i) % *rarity ? (double)scramble(i + 1) : NAN;
            uint64_t before = fingerprint(items, LONG, sizeof *items);
            CHECK(!(*stable ? sort_doubles_stable : sort_doubles)(NULL, items, LONG, NULL));
            assert_int_equal(fingerprint(items, LONG, sizeof *items), before);
        }
}

typedef struct {
    uint32_t key, rest[2];
} record;

FX_SORT(sort_records, record, a, b, arg) {
    return a->key < b->key;
}

TEST(a_typed_sort_gives_what_the_generic_one_does) {
    size_t size = sizeof(record);
    FOR_EACH_SIZE (kind, RANDOM, FEW_KEYS, REVERSED_WITH_TIES, SAWTOOTH)
        FOR_EACH_SIZE (stable, 0, 1) {
            char *generic = make_elements((pattern)*kind, LONG, size);
            void *typed = copy_of(generic, LONG * size);
            CHECK(!sorts[*stable](NULL, generic, LONG, size, compare_keys, &size));
            CHECK(!(*stable ? sort_records_stable : sort_records)(NULL, typed, LONG, NULL));
            assert_memory_equal(typed, generic, LONG * size);
            free(generic);
            free(typed);
        }
}

typedef struct {
    uint32_t key, tag;
} pair;

FX_SORT(sort_pairs, pair, a, b, arg) {
    return a->key < b->key;
}

TEST(short_typed_sorts_give_what_the_generic_ones_do) {
    for (uint64_t seed = 0; seed < 8000; seed++) {
        size_t count = 1 + seed / 4 % (seed < 7000 ? 26 : 140);
        bool stable = seed & 1, is_pair = seed & 2;
        size_t size = is_pair ? sizeof(pair) : sizeof(record);
        char *generic = make_patchwork(seed, count, size);
        void *typed = copy_of(generic, count * size);
        CHECK(!sorts[stable](NULL, generic, count, size, compare_keys, &size));
        if (is_pair)
            CHECK(!(stable ? sort_pairs_stable : sort_pairs)(NULL, typed, count, NULL));
        else
            CHECK(!(stable ? sort_records_stable : sort_records)(NULL, typed, count, NULL));
        assert_memory_equal(typed, generic, count * size);
        free(generic);
        free(typed);
    }
}

FX_SORT(sort_at_random, uint64_t, a, b, odds) {
    return compare_at_random(a, b, odds) > 0;
}

TEST(a_short_typed_sort_survives_a_comparison_that_answers_at_random) {
    for (size_t odds = 0; odds <= 1024; odds += 16)
        for (size_t count = 0; count < 40; count++) {
            void *items = make_elements(RANDOM, count, 8);
            uint64_t before = fingerprint(items, count, 8);
            CHECK(!sort_at_random(NULL, items, count, &odds));
            assert_int_equal(fingerprint(items, count, 8), before);
            free(items);
        }
}

FX_SORT(sort_bytes, char, a, b, arg) {
    return *a < *b;
}

/* The compiler sees the array's bounds, and must not warn of the longer ones that a sort allows. */
TEST(a_typed_sort_takes_a_small_static_array) {
    static char word[] = "cab";
    assert_int_equal(sort_bytes(NULL, word, strlen(word), NULL), 0);
    assert_string_equal(word, "abc");
}

FX_SORT(sort_by_column, const char *, a, b, column) {
    return (*a)[*(int *)column] < (*b)[*(int *)column];
}

TEST(a_typed_sort_takes_pointers_and_an_argument) {
    const char *words[] = {"ac", "bb", "ca"};
    assert_int_equal(sort_by_column(NULL, words, 3, &(int){1}), 0);
    assert_string_equal(words[0], "ca");
    assert_string_equal(words[2], "ac");
}

typedef struct {
    _Alignas(128) uint32_t key;
} wide;

FX_SORT(sort_wide, wide, a, b, arg) {
    CHECK(((uintptr_t)a | (uintptr_t)b) % sizeof *a == 0);
    return a->key < b->key;
}

TEST(copies_are_aligned_as_the_elements_are) {
    static wide items[500];
    FOR_EACH_SIZE (stable, 0, 1) {
        for (size_t i = 0; i < 500; i++)
            items[i].key = i * 77 % 500;
        CHECK(!(*stable ? sort_wide_stable : sort_wide)(NULL, items, 500, NULL));
        for (size_t i = 0; i < 500; i++)
            assert_int_equal(items[i].key, i);
    }
}

static int count_and_compare(const void *a, const void *b, void *calls) {
    ++*(size_t *)calls;
    return compare_keys(a, b, &(size_t){4});
}

static double comparisons_each(sort_fn sort, pattern kind) {
    fx_forkjoin *pool = make_forkjoin(1);
    size_t calls = 0;
    char *items = make_elements(kind, LONG, 4);
    CHECK(!sort(pool, items, LONG, 4, count_and_compare, &calls));
    free(items);
    end_forkjoin(pool);
    return (double)calls / LONG;
}

TEST(order_in_the_input_saves_comparisons) {
    FOR_EACH_SIZE (stable, 0, 1) {
        assert_true(comparisons_each(sorts[*stable], RANDOM) < 1.1 * log2(LONG));
        assert_true(comparisons_each(sorts[*stable], SORTED) < 1.01);
        assert_true(comparisons_each(sorts[*stable], REVERSED) < 1.01);
        assert_true(comparisons_each(sorts[*stable], EQUAL) < 1.01);
        assert_true(comparisons_each(sorts[*stable], ORGAN_PIPE) < 3);
        assert_true(comparisons_each(sorts[*stable], RANDOM_TAIL) < 5);
        assert_true(comparisons_each(sorts[*stable], NEARLY_SORTED) < 4);
        assert_true(comparisons_each(sorts[*stable], JITTERED) < 4);
    }
    assert_true(comparisons_each(fx_parallel_sort, FEW_KEYS) < 5);
}

/* After McIlroy, "A Killer Adversary for Quicksort": an item gets its value only when it must, and
 * a likely pivot gets the lowest one left. */
typedef struct {
    uint32_t values[LONG], next, suspect;
    size_t calls;
} adversary;

FX_SORT(sort_against, uint32_t, a, b, arg) {
    adversary *self = arg;
    self->calls++;
    if (self->values[*a] == LONG && self->values[*b] == LONG)
        self->values[*a == self->suspect ? *a : *b] = self->next++;
    if (self->values[*a] == LONG || self->values[*b] == LONG)
        self->suspect = self->values[*a] == LONG ? *a : *b;
    return self->values[*a] < self->values[*b];
}

TEST(the_worst_input_takes_n_log_n_comparisons) {
    static adversary enemy;
    static uint32_t items[LONG];
    /* Some values are fixed at the start, falling, so that the sort finds no runs and no rise in
     * the 32 items that it samples. */
    for (uint32_t i = LONG; i-- > 0;) {
        items[i] = i;
        enemy.values[i] = i % 50 && i % (LONG / 32) ? LONG : enemy.next++;
    }
    fx_forkjoin *pool = make_forkjoin(1);
    assert_int_equal(sort_against(pool, items, LONG, &enemy), 0);
    end_forkjoin(pool);
    assert_in_range(enemy.calls, 2 * LONG * log2(LONG), 5 * LONG * log2(LONG));
    for (size_t i = 1; i < LONG; i++)
        CHECK(enemy.values[items[i - 1]] <= enemy.values[items[i]]);
}

static int cancel_then_sort(void *group) {
    fx_group_cancel(group);
    expect_sorted(NULL, RANDOM, LONG, 4);
    return 0;
}

TEST(a_sort_finishes_in_a_stopped_group) {
    fx_forkjoin *pool = make_forkjoin(2);
    fx_group group;
    assert_int_equal(fx_group_init(&group, pool), 0);
    assert_int_equal(fx_group_fork(&group, cancel_then_sort, &group), 0);
    assert_int_equal(fx_group_join(&group), -ECANCELED);
    end_forkjoin(pool);
}

TEST(bad_arguments_are_refused) {
    int items[] = {2, 1};
    FOR_EACH_SIZE (stable, 0, 1) {
        sort_fn sort = sorts[*stable];
        assert_int_equal(sort(NULL, NULL, 0, 4, compare_keys, NULL), 0);
        assert_int_equal(sort(NULL, NULL, 2, 4, compare_keys, NULL), -EINVAL);
        assert_int_equal(sort(NULL, items, 2, 0, compare_keys, NULL), -EINVAL);
        assert_int_equal(sort(NULL, items, SIZE_MAX / 4, 4, compare_keys, NULL), -EINVAL);
        assert_int_equal(sort(NULL, items, 2, 4, NULL, NULL), -EINVAL);
        assert_string_equal(fx_error_detail(), "compare is NULL");
    }
    assert_int_equal(sort_doubles(NULL, NULL, 2, NULL), -EINVAL);
    assert_int_equal(items[0], 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_short_length_is_sorted),
        cmocka_unit_test(every_pattern_is_sorted_in_parallel),
        cmocka_unit_test(elements_may_have_any_size),
        cmocka_unit_test(any_mixture_of_patterns_is_sorted),
        cmocka_unit_test(wide_elements_are_moved_in_parallel),
        cmocka_unit_test(ties_fall_the_same_way_on_any_number_of_threads),
        cmocka_unit_test(a_comparison_that_answers_at_random_leaves_a_permutation),
        cmocka_unit_test(nans_leave_a_permutation),
        cmocka_unit_test(a_typed_sort_gives_what_the_generic_one_does),
        cmocka_unit_test(short_typed_sorts_give_what_the_generic_ones_do),
        cmocka_unit_test(a_short_typed_sort_survives_a_comparison_that_answers_at_random),
        cmocka_unit_test(a_typed_sort_takes_a_small_static_array),
        cmocka_unit_test(a_typed_sort_takes_pointers_and_an_argument),
        cmocka_unit_test(copies_are_aligned_as_the_elements_are),
        cmocka_unit_test(order_in_the_input_saves_comparisons),
        cmocka_unit_test(the_worst_input_takes_n_log_n_comparisons),
        cmocka_unit_test(a_sort_finishes_in_a_stopped_group),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
