/* A seeded random scheduler. Each run has its own temper: how often threads switch, how often a
 * load is stale, and the few places in the source at which a thread is frozen for a long time. */
#include "tests/model/engine/engine.h"

enum {
    MOST_STEPS = 400000,
    LONGEST_FREEZE_LOG = 13, /* in steps: long enough for the library to give up on a thread */
    FREEZES = 6,             /* in one run, at most */
    EARLY_TIMEOUT_ODDS = 16, /* against time passing, at a switch, while threads can run */
};

typedef struct {
    enum {
        RUNNABLE,
        BLOCKED,
        FINISHED
    } state;
    const volatile void *channel;
    int64_t deadline;
    unsigned thaws_at; /* a step */
    bool near_mutant;  /* its last step was the weakened one */
} thread;

int schedule_current;
int64_t schedule_now;

static thread threads[MODEL_THREADS];
static int thread_count;
static unsigned steps, freezes_left;
static uint64_t random_state, salt;
static unsigned switch_odds, freeze_odds, fresh_odds;

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

unsigned model_choose(unsigned limit) {
    random_state += UINT64_C(0x9e3779b97f4a7c15);
    return (unsigned)((mix(random_state) >> 32) * limit >> 32);
}

static bool one_in(unsigned odds) {
    return model_choose(odds) == 0;
}

void schedule_begin(uint64_t seed) {
    random_state = salt = mix(seed);
    switch_odds = 2U << model_choose(7);
    freeze_odds = 4U << model_choose(5);
    fresh_odds = 2U << model_choose(3);
    freezes_left = model_choose(FREEZES + 1);
    steps = 0;
    schedule_now = INT64_C(1000000000);
    thread_count = 0;
    schedule_current = schedule_add_thread();
}

bool schedule_reads_stale(void) {
    return !one_in(fresh_odds);
}

int schedule_add_thread(void) {
    if (thread_count == MODEL_THREADS)
        model_fail(MODEL_TOO_LARGE, "more than %d threads", MODEL_THREADS);
    threads[thread_count] = (thread){.state = RUNNABLE};
    return thread_count++;
}

bool schedule_end_thread(void) {
    threads[schedule_current].state = FINISHED;
    schedule_wake(&threads[schedule_current], MODEL_THREADS);
    for (int i = 0; i < thread_count; i++)
        if (threads[i].state != FINISHED)
            return false;
    return true;
}

/* Moves the clock to the next deadline. False if there is none. */
static bool pass_time(void) {
    int64_t next = MODEL_NEVER;
    for (int i = 0; i < thread_count; i++)
        if (threads[i].state == BLOCKED && threads[i].deadline < next)
            next = threads[i].deadline;
    if (next == MODEL_NEVER)
        return false;
    if (next > schedule_now)
        schedule_now = next;
    return true;
}

static bool thaw_one(void) {
    int first = (int)model_choose((unsigned)thread_count);
    for (int i = 0; i < thread_count; i++) {
        thread *candidate = &threads[(first + i) % thread_count];
        if (candidate->state == RUNNABLE) {
            candidate->thaws_at = 0;
            return true;
        }
    }
    return false;
}

static unsigned list_ready(int *ready) {
    unsigned count = 0;
    for (int i = 0; i < thread_count; i++) {
        if (threads[i].state == BLOCKED && threads[i].deadline <= schedule_now)
            threads[i].state = RUNNABLE;
        if (threads[i].state == RUNNABLE && threads[i].thaws_at <= steps)
            ready[count++] = i;
    }
    return count;
}

int schedule_pick(void) {
    if (one_in(EARLY_TIMEOUT_ODDS))
        pass_time();
    int ready[MODEL_THREADS];
    unsigned count;
    while ((count = list_ready(ready)) == 0)
        if (!(one_in(2) && pass_time()) && !thaw_one() && !pass_time())
            model_fail(MODEL_DEADLOCK, "every thread is blocked");
    return schedule_current = ready[model_choose(count)];
}

/* By place and not by step, so that a line run once is as likely as one in a loop. */
static bool is_freezing_place(const model_site *site) {
    uint64_t place = (uint64_t)site->line << 8 | site->operation;
    return mix(salt + place) % freeze_odds == 0;
}

static bool freezes(thread *self, const model_site *site) {
    bool weakened = site && site->weakened;
    bool suspect = weakened || self->near_mutant;
    self->near_mutant = weakened;
    if (freezes_left == 0)
        return false;
    return suspect ? one_in(4) : site && is_freezing_place(site) && one_in(2);
}

void schedule_step(const model_site *site) {
    if (++steps > MOST_STEPS)
        model_fail(MODEL_LIVELOCK, "no end after %d steps", MOST_STEPS);
    thread *self = &threads[schedule_current];
    if (freezes(self, site)) {
        freezes_left--;
        self->thaws_at = steps + (2U << model_choose(LONGEST_FREEZE_LOG));
        relacy_switch();
    } else if (one_in(switch_odds)) {
        relacy_switch();
    }
}

void model_yield(void) {
    schedule_step(NULL);
    relacy_switch();
}

void schedule_block(const volatile void *channel, int64_t deadline) {
    threads[schedule_current] = (thread){BLOCKED, channel, deadline, 0, false};
    relacy_switch();
}

void schedule_wake(const volatile void *channel, int most) {
    int first = (int)model_choose((unsigned)thread_count);
    for (int i = 0; i < thread_count && most > 0; i++) {
        thread *sleeper = &threads[(first + i) % thread_count];
        if (sleeper->state == BLOCKED && sleeper->channel == channel) {
            sleeper->state = RUNNABLE;
            most--;
        }
    }
}

void model_join(int index) {
    while (threads[index].state != FINISHED)
        schedule_block(&threads[index], MODEL_NO_DEADLINE);
    relacy_join_finished(index);
}

int model_add(model_tally *tally, int amount) {
    schedule_wake(tally, MODEL_THREADS);
    return tally->value += amount;
}

int model_count(model_tally *tally) {
    return model_add(tally, 1);
}

int model_tallied(const model_tally *tally) {
    return tally->value;
}

void model_await(const model_tally *tally, int least) {
    while (tally->value < least)
        schedule_block(tally, MODEL_NO_DEADLINE);
}
