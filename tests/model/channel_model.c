/* Channels and selects. An item points to plain data, so each delivery must order memory. */
#include "tests/model/kit.h"

enum {
    ITEMS = 4
};

typedef struct {
    int data;
    model_tally sent, received;
} parcel;

static fx_channel *channels[2];
static parcel parcels[ITEMS];

static int64_t patience(void) {
    return model_choose(2) ? FX_FOREVER : FX_US(1) * model_choose(8);
}

static void create_channels(void) {
    choose_spinning();
    for (int i = 0; i < 2; i++)
        REQUIRE(fx_channel_create(&channels[i], sizeof(parcel *), model_choose(3)) == 0);
}

static void open_parcel(parcel *item) {
    REQUIRE(item->data++ == 1);
    model_count(&item->received);
}

static void drain_and_check(void) {
    for (int i = 0; i < 2; i++) {
        for (parcel *item; fx_channel_receive(channels[i], &item, 0) == 0;)
            open_parcel(item);
        fx_channel_destroy(channels[i]);
    }
    for (int i = 0; i < ITEMS; i++)
        REQUIRE(model_tallied(&parcels[i].sent) == model_tallied(&parcels[i].received));
}

static void send_two(void *first) {
    for (parcel *item = first; item < (parcel *)first + 2; item++) {
        item->data = 1;
        if (fx_channel_send(channels[0], &item, patience()) == 0)
            model_count(&item->sent);
    }
}

static void receive_until_closed(void *unused) {
    parcel *item, *last = NULL;
    for (int error = 0; error != -EPIPE;) {
        if ((error = fx_channel_receive(channels[0], &item, patience())) != 0)
            continue;
        REQUIRE(!((item - parcels) % 2 == 0 && last == item + 1));
        open_parcel(last = item);
    }
}

MODEL(channel_delivers_once_through_timeouts_and_a_close, 8000) {
    create_channels();
    int threads[] = {model_spawn(send_two, &parcels[0]), model_spawn(send_two, &parcels[2]),
                     model_spawn(receive_until_closed, NULL),
                     model_spawn(receive_until_closed, NULL)};
    /* A close would hide a lost wake, so half of the time it comes last. */
    int joined = 0;
    for (bool early = model_choose(2); !early && joined < 2; joined++)
        model_join(threads[joined]);
    dawdle();
    fx_channel_close(channels[0]);
    for (; joined < 4; joined++)
        model_join(threads[joined]);
    drain_and_check();
}

static void reply_or_close(void *unused) {
    parcel *item = &parcels[0];
    item->data = 1;
    if (!model_choose(4))
        fx_channel_close(channels[0]);
    else
        while (fx_channel_send(channels[0], &item, patience()) != 0)
            continue;
}

MODEL(channel_is_freed_by_its_receiver, 8000) {
    create_channels();
    model_spawn(reply_or_close, NULL);
    dawdle();
    parcel *item;
    if (fx_channel_receive(channels[0], &item, FX_FOREVER) == 0)
        open_parcel(item);
    fx_channel_destroy(channels[0]);
    fx_channel_destroy(channels[1]);
}

/* Any two of these can meet, in either of two ways. */
static void trade(void *arg) {
    parcel *out = arg, *in;
    long side = (out - parcels) % 2;
    out->data = 1;
    fx_case cases[] = {FX_SENDS(channels[side], &out), FX_RECEIVES(channels[0], &in),
                       FX_RECEIVES(channels[1], &in)};
    size_t chosen;
    while (fx_select(cases, 3, patience(), &chosen) != 0)
        continue;
    if (chosen == 0)
        model_count(&out->sent);
    else
        open_parcel(in);
}

MODEL(channel_selects_pair_off, 8000) {
    create_channels();
    int threads[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        threads[i] = model_spawn(trade, &parcels[i]);
    for (int i = 0; i < ITEMS; i++)
        model_join(threads[i]);
    drain_and_check();
}

static void complete(void *promise) {
    dawdle();
    parcels[3].data = 1;
    fx_promise_complete(promise, NULL);
    fx_promise_release(promise);
}

static void offer_briefly(void *unused) {
    parcel *item = &parcels[0];
    item->data = 1;
    if (fx_channel_send(channels[0], &item, FX_US(5)) == 0)
        model_count(&item->sent);
}

MODEL(channel_select_hears_a_future_or_takes_an_item, 8000) {
    create_channels();
    fx_promise *promise;
    fx_future *future;
    REQUIRE(fx_promise_create(&promise, &future) == 0);
    model_spawn(complete, promise);
    int sender = model_spawn(offer_briefly, NULL);
    parcel *item;
    fx_case cases[] = {FX_AWAITS(future), FX_RECEIVES(channels[0], &item)};
    size_t chosen;
    REQUIRE(fx_select(cases, 2, FX_FOREVER, &chosen) == 0);
    open_parcel(chosen ? item : &parcels[3]);
    model_add(&parcels[3].sent, !chosen);
    fx_future_release(future);
    model_join(sender);
    drain_and_check();
}

static int send_from_fiber(void *first) {
    send_two(first);
    return 0;
}

MODEL(channel_keeps_the_item_of_a_cancelled_fiber, 3000) {
    create_channels();
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = 1;
    config.max_fibers = 2;
    config.stack_size = 64 << 10;
    fx_executor *fibers;
    REQUIRE(fx_executor_create_fibers(&fibers, &config) == 0);
    fx_future *future;
    fx_task task = {.run = send_from_fiber, .arg = parcels};
    REQUIRE(fx_executor_submit_task(fibers, &task, &future) == 0);
    int receiver = model_spawn(receive_until_closed, NULL);
    fx_sleep(FX_US(1) << model_choose(6));
    fx_future_cancel(future, true);
    fx_future_release(future);
    REQUIRE(fx_executor_destroy(fibers) == 0);
    fx_channel_close(channels[0]);
    model_join(receiver);
    drain_and_check();
}
