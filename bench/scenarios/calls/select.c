/* A select that need not wait. */
#include "bench/scenarios/calls/call.h"

static long select_send(long count) {
    fx_channel *channel;
    BENCH_OK(fx_channel_create(&channel, sizeof count, (size_t)count));
    call_make_promises(1);
    fx_case cases[] = {FX_AWAITS(call_futures[0]), FX_SENDS(channel, &count)};
    long sent = 0;
    for (long i = 0; i < count; i++) {
        size_t chosen;
        sent += fx_select(cases, 2, FX_FOREVER, &chosen) == 0 && chosen == 1;
    }
    call_fulfil_all(1);
    call_collect_all(1);
    fx_channel_destroy(channel);
    return sent;
}

/* clang-format off */
CALL_ROWS(
    {"call/select", "Select between a pending future and a send that has room",
     select_send, .n = 200000})
/* clang-format on */
