// Asio's strands on its thread pool. A strand has no bound.
#include "bench/workloads/serial.h"

#include <asio/post.hpp>
#include <asio/strand.hpp>
#include <asio/thread_pool.hpp>

namespace {

using Strand = asio::strand<asio::thread_pool::executor_type>;

asio::thread_pool *pool;

void start(size_t workers) {
    pool = new asio::thread_pool(workers);
}

void *new_queue() {
    return new Strand(pool->get_executor());
}

void post(void *queue, void *arg) {
    asio::post(*static_cast<Strand *>(queue), [arg] { bench_serial_task(arg); });
}

const bench_serial strands = {start, new_queue, post};

void run() {
    bench_run_serial(&strands);
}

} // namespace

BENCH_CONTENDER("serial", "asio", run)
