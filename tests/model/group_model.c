/* Groups through their public calls: thieves that hold one frame, the backlog, and dependencies. */
#include "tests/model/kit.h"

enum {
    CHILDREN = 5
};

static fx_forkjoin *pool;
static fx_group *group;
static int cells[CHILDREN]; /* plain, so every hand-over must order memory */
static model_tally started[CHILDREN];

static void with_group(void (*fork_children)(void)) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 2 + (int)model_choose(2);
    choose_spinning();
    REQUIRE(fx_forkjoin_create(&pool, &config) == 0);
    dawdle();
    fx_group own;
    group = &own;
    REQUIRE(fx_group_init(group, pool) == 0);
    fork_children();
    dawdle();
    REQUIRE(fx_group_join(group) == 0);
    for (int i = 0; i < CHILDREN; i++)
        REQUIRE(cells[i] == 2);
    REQUIRE(fx_forkjoin_destroy(pool) == 0);
}

static int run_link(void *cell);

static int add_link(void *cell) {
    *(int *)cell = 1;
    REQUIRE(fx_group_fork(group, run_link, cell) == 0);
    return 0;
}

/* Adds the next link in a frame, which it may leave to a thief, or else in the backlog. */
static int run_link(void *cell) {
    int index = (int)((int *)cell - cells), next = index + 1;
    REQUIRE(model_count(&started[index]) == 1);
    if (next < CHILDREN && model_choose(4) == 0) {
        REQUIRE(fx_parallel_join(NULL, do_nothing, NULL, add_link, &cells[next]) == 0);
    } else if (next < CHILDREN) {
        add_link(&cells[next]);
        if (index < 2 && model_choose(2))
            model_await(&started[next], 1);
    }
    dawdle();
    REQUIRE(cells[index]++ == 1);
    return 0;
}

static void fork_chain(void) {
    add_link(cells);
}

MODEL(group_join_waits_for_every_link_of_a_chain, 5000) {
    model_keep_membarrier(); /* links block until their own forks are rescued */
    with_group(fork_chain);
}

typedef struct {
    fx_access uses[2];
    int versions[2]; /* what the serial order would find there */
} step;

static step steps[CHILDREN];

static int take_step(void *arg) {
    step *self = arg;
    for (int i = 0; i < 2; i++)
        REQUIRE(*(const int *)self->uses[i].address == self->versions[i]);
    dawdle();
    for (int i = 0; i < 2; i++)
        if (self->uses[i].writes)
            *(int *)self->uses[i].address = (int)(self - steps) + 1;
    REQUIRE(cells[self - steps]++ == 1);
    return 0;
}

static void fork_graph(void) {
    static int data[3];
    int versions[3] = {0};
    for (int index = 0; index < CHILDREN; index++) {
        step *next = &steps[index];
        unsigned used[] = {model_choose(3), model_choose(3)};
        for (int i = 0; i < 2; i++) {
            next->uses[i] = (fx_access){&data[used[i]], model_choose(2)};
            next->versions[i] = versions[used[i]];
        }
        for (int i = 0; i < 2; i++)
            if (next->uses[i].writes)
                versions[used[i]] = index + 1;
        cells[index] = 1;
        REQUIRE(fx_group_fork_after(group, take_step, next, next->uses, 2) == 0);
        dawdle();
    }
}

MODEL(group_dependencies_give_the_serial_result, 5000) {
    with_group(fork_graph);
}
