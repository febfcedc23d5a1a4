/* One thread of a fork-join call stops dead, and the others run what has been forked. */
#include "tests/stress/stepped.h"

#include "core/sched/sched.h"
#include "tests/stress/forks.h"
#include "tests/stress/freezer.h"
#include "tests/support/executor_kit.h"

enum {
    PARALLELISM = 3,
    BACKLOG = 4 * FX_BATCH_LIMIT,
    LATE_FORKS = 4
};

static struct {
    fx_forkjoin *pool;
    long nth;
    atomic_long forked, completed;
    atomic_bool backlog_built, hurry;
    _Atomic(pthread_t) worker;
} rig;

static bool no_lock_is_allowed(const volatile void *lock) {
    return false;
}

/* Workers go slowly until the victim has stopped, so that there is a backlog when it does. */
FX_TASK(int, leaf, int, number) {
    if (fx_forkjoin_index() == 1)
        rig.worker = pthread_self();
    if (fx_forkjoin_index() > 0 && !rig.hurry) {
        EVENTUALLY(rig.backlog_built);
        nap();
    }
    rig.completed++;
    return number;
}

FX_VOID_TASK(fan_out, bool, owner_freezes) {
    static FX_HANDLE(leaf) handles[BACKLOG + LATE_FORKS];
    for (int i = 0; i < BACKLOG + LATE_FORKS; i++) {
        if (i == BACKLOG) {
            EVENTUALLY(rig.worker);
            freeze_at_step(owner_freezes ? pthread_self() : rig.worker, rig.nth);
            rig.backlog_built = true;
        }
        if (i >= BACKLOG)
            nap();
        FX_FORK_AT(handles[i], leaf, i);
        rig.forked++;
    }
    for (int i = BACKLOG + LATE_FORKS - 1; i >= 0; i--) {
        if (i == BACKLOG - 1 && owner_freezes)
            freezer_give_up();
        if (i == BACKLOG - 1 && !owner_freezes) {
            EVENTUALLY(is_frozen() || rig.completed > 3 * LATE_FORKS);
            freezer_give_up();
        }
        CHECK(FX_JOIN_AT(handles[i], leaf) == i);
    }
}

static int call_fan_out(void *owner_freezes) {
    FX_RUN(rig.pool, fan_out, *(bool *)owner_freezes);
    return 0;
}

static long completed(void *unused) {
    return rig.completed;
}

static void count_leaf(void *unused) {
    rig.completed++;
}

static int call_tree(void *unused) {
    fork_tree(rig.pool, 10, count_leaf, NULL);
    return 0;
}

static bool freeze_one(long nth, bool owner_freezes) {
    rig.nth = nth;
    rig.forked = rig.completed = 0;
    rig.worker = 0;
    rig.backlog_built = rig.hurry = false;
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = PARALLELISM;
    CHECK(fx_forkjoin_create(&rig.pool, &config) == 0);
    freezer_reset(no_lock_is_allowed);

    side_thread owner, other_caller;
    side_start(&owner, call_fan_out, &owner_freezes);
    EVENTUALLY(rig.backlog_built);
    bool froze = await_freeze();
    rig.hurry = true;
    long goal = BACKLOG - FX_BATCH_LIMIT;
    await_progress(completed, NULL, goal);
    side_start(&other_caller, call_tree, NULL);
    await_progress(completed, NULL, goal + 1024);
    side_join(&other_caller);

    thaw();
    side_join(&owner);
    CHECK(rig.completed == rig.forked + 1024);
    CHECK(fx_forkjoin_destroy(rig.pool) == 0);
    return froze;
}

/* How many steps there are varies from run to run, so the sweep goes on past a few short runs. */
static bool freeze_persistently(long nth, int owner_freezes) {
    for (int tries = 0; tries < 5; tries++)
        if (freeze_one(nth, owner_freezes))
            return true;
    return false;
}

TEST(the_forker_may_freeze_at_any_step_of_fork_and_join) {
    at_each_step(freeze_persistently, true);
}

TEST(a_thief_may_freeze_at_any_step_of_a_steal_or_a_rescue) {
    at_each_step(freeze_persistently, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_forker_may_freeze_at_any_step_of_fork_and_join),
        cmocka_unit_test(a_thief_may_freeze_at_any_step_of_a_steal_or_a_rescue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
