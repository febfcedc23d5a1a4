#include "core/sched/ring.h"

#include "core/base/memory.h"

#include <stdlib.h>

enum {
    WORD_BITS = 64
};

/* One block: the slots, so that they start a mapping, then the header, then the bits of `skipped`.
 */
static size_t header_offset(uint64_t size) {
    size_t bytes = (size_t)size * sizeof(fx_slot);
    return (bytes + FX_CACHE_LINE - 1) / FX_CACHE_LINE * FX_CACHE_LINE;
}

static size_t block_size(uint64_t size) {
    size_t words = (size_t)size / WORD_BITS + 1;
    return header_offset(size) + sizeof(fx_ring) + words * sizeof(uint64_t);
}

static fx_ring *new_ring(uint64_t size) {
    size_t bytes = block_size(size);
    char *pages = (char *)(size <= FX_RING_SMALL ? fx__alloc_lines(bytes) : fx__map_roots(bytes));
    if (!pages)
        return NULL;
    fx_ring *ring = (fx_ring *)(pages + header_offset(size));
    ring->size = size;
    ring->slots = (fx_slot *)pages;
    ring->skipped = (uint64_t *)(ring + 1);
    ring->blank = true;
    return ring;
}

static void wipe(fx_ring *ring) {
    /* Relaxed: published by the stores that end the rebuild, which fx__inbox_claim() reads. */
    for (uint64_t i = 0; i < ring->size; i++)
        atomic_store_explicit(&ring->slots[i].code, 0, memory_order_relaxed);
}

fx_ring *fx__ring_get(fx_ring **list, const fx_ring *current, uint64_t size) {
    fx_ring *ring = *list;
    while (ring && (ring == current || ring->size != size || ring->skipped_count > 0))
        ring = ring->next;
    if (!ring) {
        ring = new_ring(size);
        if (!ring)
            return NULL;
        ring->next = *list;
        *list = ring;
    }
    if (!ring->blank)
        wipe(ring);
    ring->blank = false;
    return ring;
}

void fx__ring_rest(fx_ring *ring) {
    if (ring->size > FX_RING_KEPT && ring->skipped_count == 0)
        ring->blank = fx__discard(ring->slots, header_offset(ring->size));
}

void fx__ring_free_all(fx_ring *list) {
    while (list) {
        fx_ring *next = list->next;
        if (list->size <= FX_RING_SMALL)
            free(list->slots);
        else
            fx__unmap_roots(list->slots, block_size(list->size));
        list = next;
    }
}

static uint64_t *skipped_word(fx_ring *ring, uint64_t ticket, uint64_t *bit) {
    uint64_t index = ticket & (ring->size - 1);
    *bit = UINT64_C(1) << (index % WORD_BITS);
    return &ring->skipped[index / WORD_BITS];
}

void fx__ring_skip(fx_ring *ring, uint64_t ticket) {
    uint64_t bit;
    uint64_t *word = skipped_word(ring, ticket, &bit);
    *word |= bit;
    ring->skipped_count++;
}

bool fx__ring_unskip(fx_ring *ring, uint64_t ticket) {
    uint64_t bit;
    uint64_t *word = skipped_word(ring, ticket, &bit);
    /* An earlier ticket shares its slot with a later one, which is the one that was skipped. */
    if (ticket < ring->first || !(*word & bit))
        return false;
    *word &= ~bit;
    ring->skipped_count--;
    fx__ring_rest(ring);
    return true;
}
