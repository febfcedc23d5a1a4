// Relacy supplies the C11 memory model and the coroutines. Its own atomic<T> cannot live in C
// structs, so we keep its record of each location beside the real memory. Its schedulers switch at
// every step or search exhaustively, so ours takes their place.
#include "tests/model/engine/engine.h"

#include <relacy/relacy.hpp>

#undef new

namespace {

static_assert(RELACY_HISTORY == rl::atomic_history_size, "memory.c keeps a value for each record");

using plain_record = rl::var_data_impl<MODEL_THREADS>;
using atomic_record = rl::atomic_data_impl<MODEL_THREADS>;

// Made as they are needed, since every model forks and few use more than the first hundreds.
template <typename record> struct records {
    alignas(record) char bytes[MODEL_CELLS][sizeof(record)];

    record &operator[](unsigned cell) {
        return *reinterpret_cast<record *>(bytes[cell]);
    }
};

records<plain_record> plain;
records<atomic_record> atomics;
rl::win_waitable_object *started[MODEL_THREADS];
rl::sync_var<MODEL_THREADS> light_fences, membarriers;
void *(*first_body)(void *);

rl::thread_info_base &self() {
    return *rl::ctx().threadx_;
}

struct suite : rl::test_suite<suite, 1> {
    static const rl::thread_id_t dynamic_thread_count = MODEL_THREADS - 1;

    void thread(unsigned) {
        first_body(nullptr);
    }
};

// What Relacy asks of a scheduler. Threads block in schedule.c, never through Relacy.
class scheduler {
  public:
    struct shared_context_t {};

    scheduler(rl::test_params &params, shared_context_t &, rl::thread_id_t)
        : runs(params.iteration_count) {
    }
    rl::thread_id_t iteration_begin(rl::iteration_t iteration) {
        run = iteration;
        light_fences.iteration_begin();
        membarriers.iteration_begin();
        run_begin(static_cast<unsigned>(run));
        return 0;
    }
    bool iteration_end() {
        run_end();
        return run == runs;
    }
    rl::iteration_t iteration_count() {
        return runs;
    }
    rl::thread_id_t schedule(rl::unpark_reason &, unsigned) {
        return schedule_pick();
    }
    unsigned rand(unsigned limit, rl::sched_type type) {
        return type == rl::sched_type_atomic_load ? schedule_reads_stale() : model_choose(limit);
    }
    rl::thread_id_t create_thread() {
        return newest = schedule_add_thread();
    }
    rl::thread_finish_result thread_finished() {
        return schedule_end_thread() ? rl::thread_finish_result_last
                                     : rl::thread_finish_result_normal;
    }
    bool park_current_thread(bool, bool) {
        return false;
    }
    void unpark_thread(rl::thread_id_t, bool) {
    }
    void get_state(std::ostream &) {
    }
    void set_state(std::istream &) {
    }

    static int newest;

  private:
    rl::iteration_t runs, run = 0;
};

int scheduler::newest;

bool acquires(int order) {
    return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE;
}

} // namespace

void relacy_simulate(void *(*body)(void *), unsigned runs) {
    std::ostream nowhere(nullptr);
    rl::ostringstream state;
    rl::test_params params;
    params.iteration_count = runs;
    params.execution_depth_limit = UINT_MAX;
    params.progress_stream = &nowhere;
    first_body = body;
    rl::test_result_e result = rl::run_test<suite, scheduler>(params, state, false);
    if (result != rl::test_result_success)
        model_fail(MODEL_CRASHED, "Relacy: %s", rl::test_result_str(result));
}

void relacy_switch() {
    rl::ctx().sched();
}

int relacy_start_thread(void *(*body)(void *), void *arg) {
    rl::win_waitable_object *thread = rl::ctx().create_thread(body, arg);
    started[scheduler::newest] = thread;
    return scheduler::newest;
}

void relacy_join_finished(int thread) {
    started[thread]->memory_acquire(RL_INFO);
}

void relacy_new_cell(unsigned cell) {
    new (&plain[cell]) plain_record;
}

bool relacy_access(unsigned cell, bool write) {
    return write ? plain[cell].plain_record::store(self()) : plain[cell].plain_record::load(self());
}

unsigned relacy_init(unsigned cell) {
    atomic_record *record = new (&atomics[cell]) atomic_record;
    unsigned place = self().atomic_init(record);
    // Relacy leaves these unset, and reads them.
    for (rl::timestamp_t &seen : record->history_[place].first_seen_order_)
        seen = static_cast<rl::timestamp_t>(-1);
    return place;
}

unsigned relacy_load(unsigned cell, int order) {
    if (order == __ATOMIC_SEQ_CST)
        return self().atomic_load_seq_cst(&atomics[cell]);
    return acquires(order) ? self().atomic_load_acquire(&atomics[cell])
                           : self().atomic_load_relaxed(&atomics[cell]);
}

unsigned relacy_store(unsigned cell, int order) {
    atomic_record *record = &atomics[cell];
    // C11 lets a thread's relaxed store carry on its own earlier release. Arm does not promise
    // that, and C++20 dropped it, so the previous store is hidden from this one.
    bool &previous = record->history_[record->current_index_ % RELACY_HISTORY].busy_;
    previous = false;
    unsigned place = order == __ATOMIC_SEQ_CST   ? self().atomic_store_seq_cst(record)
                     : order == __ATOMIC_RELEASE ? self().atomic_store_release(record)
                                                 : self().atomic_store_relaxed(record);
    previous = true;
    return place;
}

unsigned relacy_update(unsigned cell, int order) {
    bool aba;
    switch (order) {
    case __ATOMIC_RELAXED:
        return self().atomic_rmw_relaxed(&atomics[cell], aba);
    case __ATOMIC_ACQUIRE:
        return self().atomic_rmw_acquire(&atomics[cell], aba);
    case __ATOMIC_RELEASE:
        return self().atomic_rmw_release(&atomics[cell], aba);
    case __ATOMIC_ACQ_REL:
        return self().atomic_rmw_acq_rel(&atomics[cell], aba);
    default:
        return self().atomic_rmw_seq_cst(&atomics[cell], aba);
    }
}

void relacy_failed_update(unsigned cell, int order) {
    if (acquires(order))
        self().atomic_load_acquire_rmw(&atomics[cell]);
    else
        self().atomic_load_relaxed_rmw(&atomics[cell]);
}

void relacy_fence(int order) {
    if (order == __ATOMIC_SEQ_CST) {
        rl::ctx().atomic_thread_fence_seq_cst();
        return;
    }
    if (acquires(order))
        rl::ctx().atomic_thread_fence_acquire();
    if (order == __ATOMIC_RELEASE || order == __ATOMIC_ACQ_REL)
        rl::ctx().atomic_thread_fence_release();
}

// membarrier is a fence on every thread, but the compiler may move accesses across the point where
// it lands. So it counts only at each thread's compiler barriers.
void relacy_light_fence() {
    light_fences.release(&self());
    membarriers.acquire(&self());
}

void relacy_membarrier() {
    light_fences.acquire(&self());
    membarriers.release(&self());
}
