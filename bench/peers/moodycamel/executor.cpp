// Threads around moodycamel's blocking queue, each with its own tokens. The queue has no bound.
#include "bench/workloads/pool.h"

#include <concurrentqueue/blockingconcurrentqueue.h>

#include <thread>

namespace {

// Never freed, because each thread's token refers to it for as long as the thread lives.
moodycamel::BlockingConcurrentQueue<void *> *queue;

void work(bench_task_fn task) {
    moodycamel::ConsumerToken token(*queue);
    for (;;) {
        void *arg = nullptr;
        queue->wait_dequeue(token, arg);
        task(arg);
    }
}

void create(size_t workers, size_t, bench_task_fn task) {
    queue = new moodycamel::BlockingConcurrentQueue<void *>;
    for (size_t i = 0; i < workers; i++)
        std::thread(work, task).detach();
}

void execute(void *arg) {
    thread_local moodycamel::ProducerToken token(*queue);
    BENCH_REQUIRE(queue->enqueue(token, arg));
}

const bench_pool pool = {create, execute, nullptr, nullptr, nullptr, nullptr};

} // namespace

BENCH_POOL("moodycamel", pool)
