#include "core/base/deadline_queue.h"

#include "tests/support/check.h"

#include <fastexec/time.h>

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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

/* ---- Crowds */

enum {
    CROWD = 100 * FX_DEADLINE_CROWD
};

static const int64_t crowd_start = INT64_C(5) << 36;

/* Nodes enter the queue in the order of the array, so that is the order of ties. */
typedef struct {
    fx_deadline_queue *queue;
    fx_deadline_node *nodes, *last_popped;
    int inserted, queued;
    int64_t now, width;
    unsigned seed;
} crowd;

static void join_crowd(crowd *c) {
    int64_t wide = (int64_t)rand_r(&c->seed) << 31 | rand_r(&c->seed);
    int64_t deadline = crowd_start + wide % c->width;
    int64_t planned = fx__deadline_next(c->queue);
    int64_t pop_by = fx__deadline_insert(c->queue, &c->nodes[c->inserted++], deadline);
    /* Whoever sleeps until the old plan or `pop_by` misses nothing. */
    assert_true(c->inserted == 1 || fx__deadline_next(c->queue) >= MIN(planned, pop_by));
    c->queued++;
}

static crowd make_crowd(model *m, int64_t width) {
    crowd c = {&m->queue, calloc(2 * (size_t)CROWD, sizeof *c.nodes), .width = width, .seed = 1};
    m->queue = (fx_deadline_queue){0};
    while (c.inserted < CROWD)
        join_crowd(&c);
    return c;
}

/* One pop, at the time that the queue asks for. */
static void serve(crowd *c) {
    c->now = MAX(c->now, fx__deadline_next(c->queue));
    fx_deadline_node *node = fx__deadline_pop(c->queue, c->now), *last = c->last_popped;
    if (!node) {
        assert_true(fx__deadline_next(c->queue) > c->now);
        return;
    }
    assert_int_equal(node->deadline, c->now);
    assert_true(!last || last->deadline < node->deadline || last < node);
    c->last_popped = node;
    c->queued--;
}

static void serve_until(crowd *c, int64_t time) {
    while (fx__deadline_next(c->queue) < time)
        serve(c);
}

/* A node that has moved has new neighbours, unless its whole ring moved with it. */
static int count_moved(crowd *c, fx_deadline_node *before) {
    int moved = 0;
    for (int i = 0; i < CROWD; i++)
        moved += c->nodes[i].next != before[i].next;
    memcpy(before, c->nodes, CROWD * sizeof *before);
    return moved;
}

static void no_pop_moves_much_of_a_crowd(void **state) {
    for (int bits = 12; bits <= 36; bits += 12) {
        crowd c = make_crowd(*state, INT64_C(1) << bits);
        fx_deadline_node *before = c.nodes + CROWD;
        count_moved(&c, before);
        while (c.queued > CROWD - 10) {
            serve(&c);
            assert_in_range(count_moved(&c, before), 0, 5 * FX_DEADLINE_CROWD);
        }
        fx__deadline_each(c.queue, remove_node, c.queue);
        free(c.nodes);
    }
}

static void a_crowd_keeps_its_order_while_nodes_come_and_go(void **state) {
    for (int bits = 0; bits <= 40; bits += 10) {
        crowd c = make_crowd(*state, INT64_C(1) << bits);
        while (c.queued > 0) {
            for (int i = 0; i < 200 && c.now < crowd_start && c.inserted < 2 * CROWD; i++) {
                join_crowd(&c);
                c.queued -= fx__deadline_remove(c.queue, &c.nodes[rand_r(&c.seed) % c.inserted]);
            }
            serve(&c);
        }
        assert_int_equal(fx__deadline_next(c.queue), FX_FOREVER);
        free(c.nodes);
    }
}

static void remove_in_order(fx_deadline_node *node, void *context) {
    crowd *c = context;
    assert_ptr_equal(node, &c->nodes[CROWD - c->queued--]);
    remove_node(node, c->queue);
}

static void a_visit_finds_ties_in_order_in_a_half_split_slot(void **state) {
    crowd c = make_crowd(*state, 1);
    serve_until(&c, (fx__deadline_next(c.queue) + crowd_start) / 2);
    fx__deadline_each(c.queue, remove_in_order, &c);
    assert_int_equal(c.queued, 0);
    assert_int_equal(fx__deadline_next(c.queue), FX_FOREVER);
    free(c.nodes);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_model, free_model)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(agrees_with_a_search_under_random_use),
        TEST(a_lone_node_needs_one_wake),
        TEST(a_visit_may_remove_every_node),
        TEST(no_pop_moves_much_of_a_crowd),
        TEST(a_crowd_keeps_its_order_while_nodes_come_and_go),
        TEST(a_visit_finds_ties_in_order_in_a_half_split_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
