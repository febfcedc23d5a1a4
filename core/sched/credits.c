#include "core/sched/credits.h"

static uint64_t state_of(uint64_t epoch) {
    return epoch % FX_EPOCH_STATES;
}

/* Ends `*epoch`, unless another thread has. If so, `*epoch` becomes the new one. */
static bool advance(fx_sched *sched, uint64_t *epoch, uint64_t state) {
    uint64_t seen = *epoch, next = seen - state_of(seen) + FX_EPOCH_STATES + state;
    if (!atomic_compare_exchange_strong(&sched->epoch, &seen, next))
        return false;
    *epoch = next;
    return true;
}

/* Those who wait for room rely on an exact epoch, so they must hear of its end. */
static void wake_waiters(fx_sched *sched) {
    if (fx__has_waiters(&sched->room))
        fx__wake_soon(&sched->room, true);
}

static void raise_to(_Atomic(int64_t) *word, int64_t value) {
    int64_t seen = atomic_load(word);
    while (seen < value && !atomic_compare_exchange_weak(word, &seen, value))
        continue;
}

/* The credits that have been made or freed, apart from the workers' balances. */
static int64_t shared_credits(fx_sched *sched) {
    return sched->settings.capacity + (int64_t)atomic_load(&sched->inbox.voided) +
           atomic_load(&sched->freed);
}

static int64_t sum_balances(fx_sched *sched) {
    int64_t sum = 0;
    for (unsigned i = 0, count = fx__worker_count(sched); i < count; i++) {
        fx_worker *worker = fx__worker_at(sched, i);
        /* A spender sets this between its balance and the epoch. It sees our epoch, or we then see
         * its balance. */
        (void)atomic_load(&worker->arriving);
        sum += atomic_load(&worker->balance);
    }
    return sum;
}

int64_t fx__credits_used(fx_sched *sched) {
    int64_t tail = (int64_t)fx__inbox_tail(&sched->inbox);
    int64_t balances = fx__is_roomy(sched) ? sum_balances(sched) : 0;
    return tail + sched->settings.capacity - shared_credits(sched) - balances;
}

/* Updates the inbox's cache, and returns the first ticket that it does not allow. */
static int64_t refresh_bound(fx_sched *sched) {
    int64_t allowed = shared_credits(sched) + atomic_load(&sched->counted);
    if (allowed > atomic_load(&sched->inbox.allowed))
        atomic_store(&sched->inbox.allowed, allowed);
    return allowed - atomic_load(&sched->inbox.lent);
}

static int64_t unused_below(fx_sched *sched, int64_t bound) {
    return bound - (int64_t)fx__inbox_tail(&sched->inbox);
}

static bool is_plenty(fx_sched *sched, int64_t unused) {
    return unused >= sched->settings.capacity / 2;
}

/* Sets `*bound` to the first ticket that had no credit, at an instant when nobody could spend one.
 * False if the epoch moved on meanwhile. Any number of threads may count at once. */
static bool recount(fx_sched *sched, uint64_t epoch, bool exactly, int64_t *bound) {
    exactly |= state_of(epoch) >= FX_EPOCH_EXACT || fx__has_waiters(&sched->room);
    if (state_of(epoch) != FX_EPOCH_COUNTING && !advance(sched, &epoch, FX_EPOCH_COUNTING))
        return false;
    uint64_t next = !exactly ? FX_EPOCH_OPEN : fx__heavy_fence() ? FX_EPOCH_EXACT : FX_EPOCH_SPOILT;
    int64_t lent = atomic_load(&sched->inbox.lent), balances = sum_balances(sched);
    if (atomic_load(&sched->epoch) != epoch)
        return false;
    raise_to(&sched->counted, balances + lent);
    raise_to(&sched->lent_when_counted, lent);
    *bound = shared_credits(sched) + balances;
    atomic_store(&sched->had_plenty, is_plenty(sched, unused_below(sched, *bound)));
    bool ended = advance(sched, &epoch, next);
    if (ended && next == FX_EPOCH_OPEN)
        wake_waiters(sched);
    return ended || !exactly;
}

bool fx__credits_allow(void *user, uint64_t ticket, bool anyway) {
    fx_sched *sched = user;
    for (;;) {
        uint64_t epoch = atomic_load(&sched->epoch);
        int64_t lent = atomic_load(&sched->lent_when_counted), bound = refresh_bound(sched);
        if ((int64_t)ticket < bound)
            return true;
        /* A borrower that is late raises `lent` for credits that it can no longer spend. */
        if (state_of(epoch) == FX_EPOCH_EXACT && atomic_load(&sched->inbox.lent) == lent &&
            atomic_load(&sched->epoch) == epoch)
            return false;
        /* Past the bound, a credit that is freed only pays off the debt, so none may be kept. */
        if (recount(sched, epoch, anyway, &bound) && (int64_t)ticket >= bound)
            return false;
    }
}

void fx__credits_recall(fx_sched *sched) {
    uint64_t epoch = atomic_load(&sched->epoch);
    int64_t bound;
    if (state_of(epoch) == FX_EPOCH_OPEN)
        recount(sched, epoch, true, &bound);
}

void fx__credits_spoil(fx_sched *sched) {
    uint64_t epoch;
    do {
        epoch = atomic_load(&sched->epoch);
        if (state_of(epoch) == FX_EPOCH_OPEN)
            return;
    } while (!advance(sched, &epoch,
                      state_of(epoch) == FX_EPOCH_COUNTING ? FX_EPOCH_COUNTING : FX_EPOCH_SPOILT));
    wake_waiters(sched);
    /* The count that we spoilt may not be tried again, and until one ends nobody keeps credits. */
    int64_t bound;
    if (state_of(epoch) == FX_EPOCH_COUNTING)
        recount(sched, epoch, false, &bound);
}

void fx__credit_free(fx_sched *sched) {
    atomic_fetch_add(&sched->freed, 1);
    if (fx__has_waiters(&sched->room))
        fx__wake_soon(&sched->room, false);
}

/* Starts the worker on the present epoch, with nothing kept, if that is open or can be opened. */
static bool join_epoch(fx_worker *worker) {
    fx_sched *sched = worker->sched;
    uint64_t epoch = atomic_load(&sched->epoch);
    if (state_of(epoch) != FX_EPOCH_OPEN) {
        if (state_of(epoch) == FX_EPOCH_COUNTING || !fx__is_roomy(sched) ||
            !is_plenty(sched, unused_below(sched, refresh_bound(sched))) ||
            !advance(sched, &epoch, FX_EPOCH_OPEN))
            return false;
        atomic_store(&sched->had_plenty, true);
        wake_waiters(sched);
    }
    if (worker->epoch != epoch) {
        worker->epoch = epoch;
        worker->floor = fx__own_balance(worker);
    }
    return true;
}

void fx__credit_free_slowly(fx_worker *worker) {
    fx__credit_free(worker->sched);
    join_epoch(worker);
}

/* A push that has checked the bound already may yet take its tickets, so we leave enough for one.
 */
static bool try_borrow(fx_worker *worker, size_t count) {
    fx_sched *sched = worker->sched;
    int64_t margin = (int64_t)fx__push_limit(sched), bound = refresh_bound(sched);
    int64_t spare = unused_below(sched, bound) - margin;
    int64_t share = MIN(spare / (2 * (int64_t)fx__worker_count(sched)), FX_BATCH_LIMIT);
    int64_t block = MAX(MAX(share, margin / 4), (int64_t)count);
    if (block > spare)
        return false;
    atomic_fetch_add(&sched->inbox.lent, block);
    if (unused_below(sched, refresh_bound(sched)) < margin)
        return false; /* the next recount finds the block */
    worker->floor -= block;
    return true;
}

bool fx__credits_borrow(fx_worker *worker, size_t count) {
    if (!join_epoch(worker))
        return false;
    if (fx__keeps_credits(worker, count) || try_borrow(worker, count))
        return true;
    /* Thieves pile up credits that they have no use for. Near the bound it is not worth asking. */
    int64_t bound;
    return atomic_load(&worker->sched->had_plenty) &&
           recount(worker->sched, worker->epoch, false, &bound) && join_epoch(worker) &&
           try_borrow(worker, count);
}
