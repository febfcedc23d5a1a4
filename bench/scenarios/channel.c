/* Senders and receivers, spread evenly over some channels. The last sender on each closes it. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"

#include <fastexec/fastexec.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    SELECTED = 4 /* channels, wherever the receivers select */
};

typedef struct {
    fx_channel *channel;
    atomic_long senders;
} lane;

static lane *lanes;
static long items;
static _Atomic(uint64_t) total;

static int send_all(void *arg) {
    lane *mine = arg;
    fx_channel *channel = mine->channel;
    for (long item = 1; item <= items; item++)
        BENCH_OK(fx_channel_send(channel, &item, FX_FOREVER));
    if (atomic_fetch_sub(&mine->senders, 1) == 1)
        fx_channel_close(channel);
    return 0;
}

static int receive_all(void *arg) {
    fx_channel *channel = ((lane *)arg)->channel;
    uint64_t sum = 0;
    for (long item; fx_channel_receive(channel, &item, FX_FOREVER) == 0;)
        sum += (uint64_t)item;
    atomic_fetch_add(&total, sum);
    return 0;
}

static int select_all(void *unused) {
    (void)unused;
    long item;
    fx_case cases[SELECTED];
    for (int i = 0; i < SELECTED; i++)
        cases[i] = (fx_case)FX_RECEIVES(lanes[i].channel, &item);
    uint64_t sum = 0;
    for (int open = SELECTED; open > 0;) {
        size_t chosen;
        int error = fx_select(cases, SELECTED, FX_FOREVER, &chosen);
        BENCH_REQUIRE(!error || error == -EPIPE);
        if (error) {
            cases[chosen].channel = NULL;
            open--;
        } else {
            sum += (uint64_t)item;
        }
    }
    atomic_fetch_add(&total, sum);
    return 0;
}

static void pass_items(void) {
    long senders = bench_param("senders"), receivers = bench_param("receivers");
    long count = bench_param("channels");
    fx_run_fn receive = bench_param("selects") ? select_all : receive_all;
    fx_executor *executor = bench_waiters(senders + receivers);
    items = bench_param("n");
    lanes = bench_alloc((size_t)count, sizeof *lanes);
    while (bench_next()) {
        for (long i = 0; i < count; i++) {
            size_t capacity = (size_t)bench_param("capacity");
            BENCH_OK(fx_channel_create(&lanes[i].channel, sizeof(long), capacity));
            atomic_store(&lanes[i].senders, senders / count);
        }
        bench_start();
        for (long i = 0; i < senders + receivers; i++)
            BENCH_OK(
                fx_executor_execute(executor, i < senders ? send_all : receive, &lanes[i % count]));
        BENCH_OK(fx_executor_await_idle(executor, FX_FOREVER));
        bench_stop(senders * items);
        bench_result(atomic_exchange(&total, 0));
        for (long i = 0; i < count; i++)
            fx_channel_destroy(lanes[i].channel);
    }
    free(lanes);
}
BENCH_CONTENDER("channel", "fastexec", pass_items)

static uint64_t each_item_once(void) {
    uint64_t last = (uint64_t)bench_param("n");
    return (uint64_t)bench_param("senders") * last * (last + 1) / 2;
}

/* clang-format off */
#define CHANNEL(scenario, own_params, text) \
    BENCH_SCENARIO(.name = "channel/" scenario, .workload = "channel", .params = (own_params), \
                   .summary = (text), .expect = each_item_once, \
                   .targets = {{.against = "go", .ratio = 2}})
#define ONE_TO_ONE "selects=0 channels=1 senders=1 receivers=1 "

CHANNEL("rendezvous", ONE_TO_ONE "threads=0 capacity=0 n=100000",
        "One fiber sends to another, with no slots between them")
CHANNEL("rendezvous-local", ONE_TO_ONE "threads=0 capacity=0 n=100000 workers=1",
        "The same on one carrier")
CHANNEL("rendezvous-pairs",
        "selects=0 channels=100 senders=100 receivers=100 threads=0 capacity=0 n=2000",
        "100 pairs of fibers, each on a channel with no slots")
CHANNEL("1-to-1", ONE_TO_ONE "threads=0 capacity=1024 n=1000000",
        "One fiber sends to another through 1,024 slots")
CHANNEL("4-to-4", "selects=0 channels=1 senders=4 receivers=4 threads=0 capacity=1024 n=250000",
        "4 fibers send to 4 through 1,024 slots")
CHANNEL("select", "selects=1 channels=4 senders=4 receivers=1 threads=0 capacity=1024 n=100000",
        "One fiber selects among 4 channels of 1,024 slots, each with a sender")
CHANNEL("select-rendezvous",
        "selects=1 channels=4 senders=4 receivers=1 threads=0 capacity=0 n=25000",
        "The same with no slots")
CHANNEL("threads", ONE_TO_ONE "threads=1 capacity=1024 n=1000000",
        "One thread sends to another through 1,024 slots")
CHANNEL("threads-rendezvous", ONE_TO_ONE "threads=1 capacity=0 n=20000",
        "The same with no slots")
/* clang-format on */
