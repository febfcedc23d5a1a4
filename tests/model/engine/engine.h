/* How the checker's parts call one another. All of a model's threads are coroutines of one real
 * thread, so nothing here needs a lock. */
#ifndef FX_MODEL_ENGINE_H
#define FX_MODEL_ENGINE_H

#ifdef __cplusplus
extern "C" {
#endif

#include "tests/model/engine/atomics.h"
#include "tests/model/model.h"

enum {
    MODEL_THREADS = 8, /* started in one run */
    MODEL_CELLS = 8192 /* addresses touched in one run */
};

#define MODEL_NO_DEADLINE INT64_MAX

/* ---- relacy.cpp: coroutines, vector clocks and the stores that a load may still see */

/* Calls body on thread 0, `runs` times, each between run_begin() and run_end(). */
void relacy_simulate(void *(*body)(void *), unsigned runs);

/* Goes on with the thread that schedule_pick() names. */
void relacy_switch(void);

int relacy_start_thread(void *(*body)(void *), void *arg);
void relacy_join_finished(int thread);

void relacy_new_cell(unsigned cell);

/* A plain access. False if it races with an earlier one. */
bool relacy_access(unsigned cell, bool write);

/* Starts a cell's history as an atomic. Each operation then returns the place in that history,
 * below RELACY_HISTORY, of the value that it reads or writes. */
enum {
    RELACY_HISTORY = 3
};
unsigned relacy_init(unsigned cell);
unsigned relacy_load(unsigned cell, int order);
unsigned relacy_store(unsigned cell, int order);
unsigned relacy_update(unsigned cell, int order);
void relacy_failed_update(unsigned cell, int order);

void relacy_fence(int order);
void relacy_light_fence(void);
void relacy_membarrier(void);

/* ---- schedule.c: who runs next, and the clock */

extern int schedule_current;
extern int64_t schedule_now;

void schedule_begin(uint64_t seed);
int schedule_add_thread(void);

/* Returns whether that was the last thread. */
bool schedule_end_thread(void);

int schedule_pick(void);
bool schedule_reads_stale(void);

/* A point at which the thread may lose the CPU, perhaps for long. `site` may be NULL. */
void schedule_step(const model_site *site);

void schedule_block(const volatile void *channel, int64_t deadline);
void schedule_wake(const volatile void *channel, int most);

/* ---- memory.c: every access by the code under test */

void memory_begin(void);
void memory_end(void);
void memory_access(const volatile void *address, size_t size, bool write, const void *caller);
void memory_access_range(const void *address, size_t size, bool write, const void *caller);

/* Counts as a write to all of the range, after which any access is an error. */
void memory_revoke(const void *address, size_t size, const void *caller);

/* ---- heap.c */

void heap_begin(void);
void heap_check_leaks(void);

/* Zeroed, and never at an address that this run has used before. */
void *heap_allocate(size_t size, const void *caller);
void heap_free(void *start, const void *caller);

/* Whether the address is in the heap but in no live block. */
bool heap_is_dead(const void *address);

/* Large blocks are zeroed by undoing the writes to them, when the run ends. */
void heap_undo_write(void *address, size_t size);

/* Writes to a stack are not all seen, so its block is zeroed whole. */
void heap_note_stack(const void *address);

/* ---- threads.c */

void threads_begin(void);

/* Runs the current thread's destructors and frees its thread-local variables. */
void threads_exit(void);

/* ---- report.c */

void report_begin(unsigned run);
void report_step(const model_site *site, const volatile void *address, uint64_t value, bool stale);
const char *report_operation(model_operation operation);
const char *report_order(int order);

/* Whether a failure prints nothing. */
extern bool report_quiet;

/* ---- main.c */

void run_begin(unsigned run);
void run_end(void);

#ifdef __cplusplus
}
#endif

#endif
