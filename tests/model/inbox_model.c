/* The inbox, on a ring of two slots, so that a few jobs make laps, growth and reused rings. */
#include "core/sched/inbox.h"
#include "tests/model/model.h"

#include <errno.h>

enum {
    PRODUCERS = 2,
    EACH = 3,
    JOBS = PRODUCERS * EACH
};

static fx_inbox inbox;
static _Atomic(uint64_t) released;
static uint64_t bound;
static int payload[JOBS];
static unsigned dead_job;
static model_tally accepted[JOBS], taken[JOBS], waiting;
static bool short_of_memory;

static bool allows(void *user, uint64_t ticket, bool anyway) {
    uint64_t allowed = bound + atomic_load(&inbox.voided) + atomic_load(&released);
    atomic_store(&inbox.allowed, (int64_t)allowed);
    return ticket < allowed;
}

static bool is_dead(void *user, fx_job job) {
    return job.code == dead_job;
}

static void consume(void *user, fx_job job) {
    REQUIRE(job.code < JOBS && job.data == &payload[job.code]);
    REQUIRE(payload[job.code]++ == 1);
    REQUIRE(model_count(&taken[job.code]) == 1);
    model_add(&waiting, -1);
    atomic_fetch_add(&released, 1);
}

static void open_inbox(uint64_t capacity, uint64_t slots) {
    static const fx_inbox_ops ops = {allows, is_dead, consume};
    fx__fence_init();
    dead_job = model_choose(3 * JOBS);
    bound = capacity;
    REQUIRE(fx__inbox_init(&inbox, slots, &ops, NULL) == 0);
    short_of_memory = model_choose(8) == 0;
    if (short_of_memory)
        model_fail_some_maps();
}

static fx_job make_job(uintptr_t number) {
    payload[number] = 1;
    return (fx_job){number, &payload[number]};
}

static void note_accepted(uintptr_t number) {
    model_count(&accepted[number]);
    REQUIRE(model_count(&waiting) <= (int)bound);
}

static int push(uintptr_t number) {
    fx_job job = make_job(number);
    int result = fx__inbox_try_push(&inbox, &job, 1) ? 0 : fx__inbox_push(&inbox, job, 0);
    if (result == 0)
        note_accepted(number);
    return result;
}

static void producer(void *first) {
    for (uintptr_t i = 0; i < EACH; i++) {
        int result = push((uintptr_t)((int *)first - payload) + i);
        REQUIRE(result == 0 || result == -ESHUTDOWN || (result == -ENOMEM && short_of_memory) ||
                (result == FX_PUSH_FULL && bound < JOBS));
    }
}

/* Takes what is there, or else leaves a slow producer behind. `next`, if given, is for each
 * producer the least job that may follow those seen. */
static void serve(uintptr_t *next) {
    fx_job jobs[2];
    uint64_t ticket;
    size_t count = fx__inbox_claim(&inbox, jobs, 1 + model_choose(2), &ticket);
    for (size_t i = 0; i < count; i++) {
        consume(NULL, jobs[i]);
        if (!next)
            continue;
        REQUIRE(jobs[i].code >= next[jobs[i].code / EACH]);
        next[jobs[i].code / EACH] = jobs[i].code + 1;
    }
    if (count == 0 && fx__inbox_depth(&inbox) > 0)
        fx__inbox_skip(&inbox, ticket);
}

static void consumer(void *unused) {
    uintptr_t next[PRODUCERS] = {0};
    for (int i = 0; i < JOBS; i++) {
        serve(next);
        model_yield();
    }
}

static void drain(void) {
    while (fx__inbox_depth(&inbox) > 0)
        serve(NULL);
}

static void finish(const int *threads, size_t count) {
    for (size_t i = 0; i < count; i++)
        model_join(threads[i]);
    for (int i = 0; i < JOBS; i++)
        REQUIRE(model_tallied(&taken[i]) == model_tallied(&accepted[i]));
    REQUIRE(fx__inbox_tail(&inbox) == atomic_load(&inbox.voided) + atomic_load(&released));
    fx__inbox_destroy(&inbox);
}

static void race_consumers(void (*produce)(void *)) {
    int producers[] = {model_spawn(produce, payload), model_spawn(produce, payload + EACH)};
    int other = model_spawn(consumer, NULL);
    consumer(NULL);
    model_join(producers[0]);
    model_join(producers[1]);
    drain();
    finish(&other, 1);
}

MODEL(inbox_delivers_once_in_order_within_the_bound, 30000) {
    open_inbox(model_choose(2) ? JOBS : 1 + model_choose(3), 2);
    race_consumers(producer);
}

static void batch_producer(void *first) {
    uintptr_t base = (uintptr_t)((int *)first - payload);
    fx_job jobs[EACH];
    for (uintptr_t i = 0; i < EACH; i++)
        jobs[i] = make_job(base + i);
    for (size_t done = 0; done < EACH;) {
        size_t pushed = fx__inbox_try_push(&inbox, jobs + done, EACH - done);
        if (!pushed && fx__inbox_push(&inbox, jobs[done], 0) != 0)
            return;
        for (pushed = MAX(pushed, 1); pushed > 0; pushed--)
            note_accepted(base + done++);
    }
}

MODEL(inbox_rebuild_leaves_behind_only_the_end_of_a_batch, 20000) {
    open_inbox(model_choose(2) ? JOBS : 2 + model_choose(3), 2U << model_choose(2));
    race_consumers(batch_producer);
}

static void push_and_serve(void *first) {
    for (uintptr_t i = 0; i < 2; i++) {
        int result = push((uintptr_t)((int *)first - payload) + i);
        REQUIRE(result == 0 || short_of_memory);
        for (unsigned turns = 1 + model_choose(2); turns > 0; turns--)
            serve(NULL);
    }
}

/* A producer that slept through a lap, or through several rebuilds, must not take the skipped slot
 * of a later one for its own. */
MODEL(inbox_skipped_slots_belong_to_one_ticket, 60000) {
    open_inbox(JOBS, 2);
    int threads[] = {model_spawn(push_and_serve, payload),
                     model_spawn(push_and_serve, payload + 2)};
    push_and_serve(payload + 4);
    model_join(threads[0]);
    model_join(threads[1]);
    drain();
    finish(threads, 0);
}

MODEL(inbox_takes_nothing_once_closed_and_empty, 10000) {
    open_inbox(JOBS, 2);
    int threads[] = {model_spawn(producer, payload), model_spawn(producer, payload + EACH),
                     model_spawn(consumer, NULL)};
    for (unsigned i = model_choose(30); i > 0; i--)
        model_yield();
    atomic_fetch_or(&inbox.tail, FX_INBOX_CLOSED);
    drain();
    finish(threads, 3);
}
