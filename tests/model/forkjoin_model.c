/* The fork-join pool through its public calls: sharing, rescue of private frames, waiting joins. */
#include "tests/model/kit.h"

enum {
    LEAVES = 8
};

static fx_forkjoin *pool;
static int cells[LEAVES]; /* plain: written before the fork, by the leaf, and read after the join */
static model_tally ran[LEAVES];

static void create_pool(int parallelism) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = parallelism;
    config.pinning = FX_PIN_NONE;
    config.on_failure = errand_reported;
    choose_spinning();
    REQUIRE(fx_forkjoin_create(&pool, &config) == 0);
    dawdle();
}

static int visit(int index) {
    REQUIRE(model_count(&ran[index]) == 1 && cells[index]++ == 1);
    dawdle();
    return index;
}

FX_TASK(int, leaf, int, index) {
    return visit(index);
}

FX_TASK(int, tree, int, first, int, count) {
    if (count == 1)
        return visit(first);
    cells[first] = cells[first + count / 2] = 1;
    FX_FORK(left, tree, first, count / 2);
    int sum = FX_CALL(tree, first + count / 2, count - count / 2);
    sum += FX_JOIN(left);
    REQUIRE(cells[first] == 2);
    return sum;
}

static void run_tree(int first, int count) {
    REQUIRE(FX_RUN(pool, tree, first, count) == count * first + count * (count - 1) / 2);
}

MODEL(forkjoin_runs_each_fork_once, 6000) {
    create_pool(2 + (int)model_choose(2));
    run_tree(0, 2 + (int)model_choose(LEAVES - 1));
    REQUIRE(fx_forkjoin_destroy(pool) == 0);
}

/* Blocks, unknown to the library, until others have run a fork that may be private. */
FX_VOID_TASK(block_on_fork, int, first) {
    for (int i = first; i < first + 3; i++)
        cells[i] = 1;
    FX_FORK(a, leaf, first);
    FX_FORK(b, leaf, first + 1);
    FX_FORK(c, leaf, first + 2);
    unsigned awaited = model_choose(4);
    if (awaited < 3)
        model_await(&ran[first + (int)awaited], 1);
    if (model_choose(2))
        REQUIRE(FX_JOIN(c) == first + 2 && FX_JOIN(b) == first + 1 && FX_JOIN(a) == first);
    else
        REQUIRE(FX_JOIN(b) == first + 1 && FX_JOIN(a) == first && FX_JOIN(c) == first + 2);
    for (int i = first; i < first + 3; i++)
        REQUIRE(cells[i] == 2);
}

MODEL(forkjoin_rescues_private_frames, 10000) {
    model_keep_membarrier();
    create_pool(2 + (int)model_choose(2));
    FX_RUN(pool, block_on_fork, 0);
    FX_RUN(pool, block_on_fork, 3);
    REQUIRE(fx_forkjoin_destroy(pool) == 0);
}

static model_tally stolen;

FX_VOID_TASK(note_and_block, int, first) {
    model_count(&stolen);
    FX_CALL(block_on_fork, first);
}

FX_VOID_TASK(join_stolen, int, first) {
    cells[first + 3] = 1;
    FX_FORK(older, leaf, first + 3);
    FX_FORK(child, note_and_block, first);
    model_await(&stolen, 1);
    FX_JOIN(child);
    REQUIRE(FX_JOIN(older) == first + 3);
}

/* The only worker blocks, so its forks are left to the join. */
MODEL(forkjoin_join_wakes_to_help_its_descendants, 10000) {
    model_keep_membarrier();
    create_pool(2);
    FX_RUN(pool, join_stolen, 0);
    REQUIRE(fx_forkjoin_destroy(pool) == 0);
}

static void caller(void *cell) {
    run_tree((int)((int *)cell - cells), 2);
}

MODEL(forkjoin_callers_lease_seats, 4000) {
    create_pool(2);
    int threads[] = {model_spawn(caller, cells), model_spawn(caller, cells + 2)};
    run_tree(4, 2);
    run_tree(6, 2);
    model_join(threads[0]);
    model_join(threads[1]);
    REQUIRE(fx_forkjoin_destroy(pool) == 0);
}

static fx_group *group;

static int child(void *cell) {
    int index = visit((int)((int *)cell - cells));
    if (index < 2) {
        cells[index + 2] = 1;
        REQUIRE(fx_group_fork(group, child, &cells[index + 2]) == 0);
    }
    return 0;
}

static int run_group(void *unused) {
    fx_group own;
    group = &own;
    REQUIRE(fx_group_init(group, pool) == 0);
    for (int i = 0; i < 2; i++) {
        cells[i] = 1;
        REQUIRE(fx_group_fork(group, child, &cells[i]) == 0);
    }
    REQUIRE(fx_group_join(group) == 0);
    for (int i = 0; i < 4; i++)
        REQUIRE(cells[i] == 2);
    return 0;
}

MODEL(forkjoin_group_joins_its_childrens_forks, 4000) {
    create_pool(2 + (int)model_choose(2));
    REQUIRE((model_choose(2) ? run_group(NULL) : fx_forkjoin_limit(pool, 2, run_group, NULL)) == 0);
    REQUIRE(fx_forkjoin_destroy(pool) == 0);
}

MODEL(forkjoin_destroy_waits_for_submissions, 4000) {
    static errand errands[2];
    create_pool(2);
    fx_future *future;
    fx_task first = errand_task(&errands[0]), second = errand_task(&errands[1]);
    REQUIRE(fx_forkjoin_submit_task(pool, &first, &future) == 0);
    REQUIRE(fx_forkjoin_submit_task(pool, &second, NULL) == 0);
    if (model_choose(2))
        fx_future_cancel(future, true);
    else
        REQUIRE(fx_future_get(future, FX_FOREVER, NULL) == 0);
    REQUIRE(fx_forkjoin_destroy(pool) == 0);
    fx_future_release(future);
    REQUIRE(model_tallied(&errands[0].cleaned) && model_tallied(&errands[1].ran));
}

static int submitted_blocker(void *unused) {
    FX_RUN(pool, block_on_fork, 0);
    return 0;
}

static int nothing(void *unused) {
    return 0;
}

/* Of the two workers, one is the spare. Either may run the task, and the other its forks. */
MODEL(forkjoin_spare_helps_a_submitted_task, 3000) {
    model_keep_membarrier();
    create_pool(2);
    fx_executor *executor = fx_forkjoin_executor(pool);
    if (model_choose(2)) {
        REQUIRE(fx_executor_execute(executor, nothing, NULL) == 0);
        dawdle();
    }
    REQUIRE(fx_executor_execute(executor, submitted_blocker, NULL) == 0);
    REQUIRE(fx_forkjoin_destroy(pool) == 0);
}

/* The spare may not take a caller's forks, so its search must not keep the other worker asleep. */
MODEL(forkjoin_spare_hides_no_fork_of_a_caller, 3000) {
    model_keep_membarrier();
    create_pool(2);
    fx_executor *executor = fx_forkjoin_executor(pool);
    REQUIRE(fx_executor_execute(executor, nothing, NULL) == 0);
    if (model_choose(4) == 0)
        REQUIRE(fx_executor_shutdown(executor) == 0);
    dawdle();
    FX_RUN(pool, block_on_fork, 0);
    REQUIRE(fx_forkjoin_destroy(pool) == 0);
}
