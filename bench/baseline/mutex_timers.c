#include "bench/baseline/mutex_timers.h"

#include "bench/driver/driver.h"

#include <pthread.h>
#include <stdlib.h>

struct mutex_timer {
    int (*run)(void *);
    void *arg;
    size_t place; /* 0 once it has left the heap */
};

/* The deadline is here so that comparisons do not follow pointers. */
typedef struct {
    int64_t deadline;
    mutex_timer *timer;
} entry;

struct mutex_timers {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool stopping;
    int64_t wake_at;
    size_t count, capacity;
    entry *heap; /* from index 1 */
};

static void put(mutex_timers *timers, size_t place, entry moved) {
    timers->heap[place] = moved;
    moved.timer->place = place;
}

static void sift(mutex_timers *timers, size_t hole, entry moved) {
    entry *heap = timers->heap;
    for (; hole > 1 && heap[hole / 2].deadline > moved.deadline; hole /= 2)
        put(timers, hole, heap[hole / 2]);
    for (size_t child; (child = 2 * hole) <= timers->count; hole = child) {
        child += child < timers->count && heap[child + 1].deadline < heap[child].deadline;
        if (heap[child].deadline >= moved.deadline)
            break;
        put(timers, hole, heap[child]);
    }
    put(timers, hole, moved);
}

static void take_out(mutex_timers *timers, mutex_timer *timer) {
    entry last = timers->heap[timers->count--];
    if (last.timer != timer)
        sift(timers, timer->place, last);
    timer->place = 0;
}

static void *keep_time(void *arg) {
    mutex_timers *timers = arg;
    pthread_mutex_lock(&timers->lock);
    while (!timers->stopping) {
        timers->wake_at = timers->count ? timers->heap[1].deadline : INT64_MAX;
        if (timers->wake_at > bench_now()) {
            struct timespec until = {timers->wake_at / 1000000000, timers->wake_at % 1000000000};
            pthread_cond_clockwait(&timers->changed, &timers->lock, CLOCK_MONOTONIC, &until);
            continue;
        }
        mutex_timer due = *timers->heap[1].timer;
        take_out(timers, timers->heap[1].timer);
        pthread_mutex_unlock(&timers->lock);
        due.run(due.arg);
        pthread_mutex_lock(&timers->lock);
    }
    pthread_mutex_unlock(&timers->lock);
    return NULL;
}

mutex_timers *mutex_timers_create(size_t capacity) {
    mutex_timers *timers = bench_alloc(1, sizeof *timers);
    pthread_mutex_init(&timers->lock, NULL);
    pthread_cond_init(&timers->changed, NULL);
    timers->capacity = capacity;
    timers->heap = bench_alloc(capacity + 1, sizeof(entry));
    BENCH_REQUIRE(pthread_create(&timers->thread, NULL, keep_time, timers) == 0);
    return timers;
}

void mutex_timers_destroy(mutex_timers *timers) {
    pthread_mutex_lock(&timers->lock);
    timers->stopping = true;
    pthread_mutex_unlock(&timers->lock);
    pthread_cond_signal(&timers->changed);
    pthread_join(timers->thread, NULL);
    free(timers->heap);
    free(timers);
}

mutex_timer *mutex_timers_schedule(mutex_timers *timers, int (*run)(void *), void *arg,
                                   int64_t delay) {
    mutex_timer *timer = malloc(sizeof *timer);
    BENCH_REQUIRE(timer);
    *timer = (mutex_timer){.run = run, .arg = arg};
    int64_t deadline = bench_now() + delay;
    pthread_mutex_lock(&timers->lock);
    BENCH_REQUIRE(timers->count < timers->capacity);
    sift(timers, ++timers->count, (entry){deadline, timer});
    bool sooner = deadline < timers->wake_at;
    pthread_mutex_unlock(&timers->lock);
    if (sooner)
        pthread_cond_signal(&timers->changed);
    return timer;
}

bool mutex_timers_cancel(mutex_timers *timers, mutex_timer *timer) {
    pthread_mutex_lock(&timers->lock);
    bool waiting = timer->place != 0;
    if (waiting)
        take_out(timers, timer);
    pthread_mutex_unlock(&timers->lock);
    free(timer);
    return waiting;
}
