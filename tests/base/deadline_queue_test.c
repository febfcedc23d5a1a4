#include "core/base/deadline_queue.h"

#include "tests/support/check.h"

#include <fastexec/time.h>

#include <stdlib.h>

enum {
    NODES = 300
};

typedef struct {
    fx_deadline_queue queue;
    fx_deadline_node nodes[NODES];
    unsigned inserted_at[NODES];
} model;

static int make_model(void **state) {
    *state = calloc(1, sizeof(model));
    return *state == NULL;
}

static int free_model(void **state) {
    free(*state);
    return 0;
}

static fx_deadline_node *first_by_search(model *m) {
    fx_deadline_node *first = NULL;
    for (fx_deadline_node *node = m->nodes; node < m->nodes + NODES; node++) {
        if (!fx__deadline_is_queued(node))
            continue;
        if (!first || node->deadline < first->deadline ||
            (node->deadline == first->deadline &&
             m->inserted_at[node - m->nodes] < m->inserted_at[first - m->nodes]))
            first = node;
    }
    return first;
}

static void check_pop(model *m, int64_t now) {
    fx_deadline_node *first = first_by_search(m);
    assert_true(first ? fx__deadline_next(&m->queue) <= first->deadline
                      : fx__deadline_next(&m->queue) == FX_FOREVER);
    fx_deadline_node *popped = fx__deadline_pop(&m->queue, now);
    assert_ptr_equal(popped, first && first->deadline <= now ? first : NULL);
    assert_true(popped || fx__deadline_next(&m->queue) > now);
}

static int64_t random_span(unsigned *seed, int most_bits) {
    int64_t wide = (int64_t)rand_r(seed) << 31 | rand_r(seed);
    return wide % (INT64_C(1) << rand_r(seed) % most_bits);
}

static void agrees_with_a_search_under_random_use(void **state) {
    model *m = *state;
    unsigned seed = 1;
    int64_t now = 0;
    for (unsigned step = 0; step < 200000; step++) {
        int i = rand_r(&seed) % NODES;
        int bits = 2 + (int)(step / 5000);
        int action = rand_r(&seed) % 8;
        if (action < 4) {
            fx__deadline_remove(&m->queue, &m->nodes[i]);
            int64_t span = random_span(&seed, bits + 6);
            int64_t tie = m->nodes[rand_r(&seed) % NODES].deadline;
            int64_t deadlines[] = {now + span, now + span, now - span, tie};
            fx__deadline_insert(&m->queue, &m->nodes[i], deadlines[action]);
            m->inserted_at[i] = step;
        } else if (action == 4) {
            now += random_span(&seed, bits);
        } else {
            check_pop(m, now);
        }
    }
}

static void a_lone_node_needs_one_wake(void **state) {
    model *m = *state;
    fx__deadline_insert(&m->queue, &m->nodes[0], FX_FOREVER);
    fx__deadline_insert(&m->queue, &m->nodes[1], 123456789012);
    assert_int_equal(fx__deadline_next(&m->queue), 123456789012);
    assert_null(fx__deadline_pop(&m->queue, 123456789011));
    assert_ptr_equal(fx__deadline_pop(&m->queue, 123456789012), &m->nodes[1]);
    assert_null(fx__deadline_pop(&m->queue, FX_FOREVER - 1));
    assert_ptr_equal(fx__deadline_pop(&m->queue, FX_FOREVER), &m->nodes[0]);
    assert_false(fx__deadline_remove(&m->queue, &m->nodes[0]));
}

static void remove_node(fx_deadline_node *node, void *queue) {
    assert_true(fx__deadline_remove(queue, node));
}

static void a_visit_may_remove_every_node(void **state) {
    model *m = *state;
    fx__deadline_pop(&m->queue, 1000);
    for (int64_t i = 0; i < NODES; i++)
        fx__deadline_insert(&m->queue, &m->nodes[i], i * i);
    fx__deadline_each(&m->queue, remove_node, &m->queue);
    assert_null(first_by_search(m));
    assert_int_equal(fx__deadline_next(&m->queue), FX_FOREVER);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_model, free_model)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(agrees_with_a_search_under_random_use),
        TEST(a_lone_node_needs_one_wake),
        TEST(a_visit_may_remove_every_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
