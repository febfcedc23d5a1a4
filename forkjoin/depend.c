/* Dependencies. The group's owner makes a node for each child and links it to the earlier ones that
 * it must follow. Whoever ends the last of those adds it to the group as an ordinary child.
 *
 * Nothing is freed singly. When the nodes fill a window, the owner waits for them all and starts
 * afresh, so a node outlives every pointer to it. */
#include "forkjoin/depend.h"

#include "core/base/error.h"
#include "core/task/closure.h"
#include "forkjoin/depend_table.h"
#include "forkjoin/group.h"

#include <stdlib.h>

enum {
    /* For each thread: over a thousand children, and well within a second-level cache. */
    WINDOW_BYTES = 128 << 10,
    CHUNK_BYTES = 8 << 10 /* all that a small graph pays for */
};

/* In a node's count of blockers until the owner has found them all. */
#define UNLINKED (SIZE_MAX / 2)

/* An entry in a list of nodes: a node's followers, or an address's readers. */
typedef struct fx_node_link {
    struct fx_node_link *next;
    struct fx_node *node;
} fx_node_link;

typedef struct fx_node {
    fx_forked_call call;
    _Atomic(fx_node_link *) followers; /* the owner pushes; the node's end leaves `ended` there */
    _Atomic(size_t) blockers;          /* whoever takes it to 0 starts the node */
} fx_node;

static fx_node_link ended;

typedef struct chunk {
    struct chunk *next;
    size_t size;
    char bytes[];
} chunk;

/* Only the owner touches this. */
struct fx_graph {
    fx_user_table table;
    chunk *chunks, **next_chunk; /* those from *next_chunk on are left from an earlier window */
    char *free;                  /* in the current chunk */
    size_t room, window_used;
    fx_node_link *closures; /* the nodes that must be freed even if they are dropped */
};

static int run_node(void *arg);

static void start(fx_group *group, fx_node *node) {
    fx__group_add(group, &(fx_forked_call){run_node, node, node->call.mode});
}

static bool unblock(fx_node *node, size_t count) {
    /* A count that is all ours can be changed by nobody else, so a load will do. */
    return atomic_load(&node->blockers) == count ||
           atomic_fetch_sub(&node->blockers, count) == count;
}

/* A node that fails, or is dropped, never ends. So its followers are dropped too. */
static int run_node(void *arg) {
    fx_node *node = arg;
    fx_run_fn fn = node->call.fn;
    node->call.fn = NULL; /* see drop_unstarted() */
    int error = fn(node->call.arg);
    if (error)
        return error;
    fx_group *group = fx__innermost_place()->group;
    for (fx_node_link *link = atomic_exchange(&node->followers, &ended); link; link = link->next)
        if (unblock(link->node, 1))
            start(group, link->node);
    return 0;
}

static bool open_chunk(fx_graph *graph, size_t size) {
    chunk *next = *graph->next_chunk;
    if (!next || next->size < size) {
        size = MAX(size, CHUNK_BYTES);
        chunk *made = malloc(sizeof *made + size);
        if (!made)
            return false;
        *made = (chunk){next ? next->next : NULL, size};
        free(next);
        next = *graph->next_chunk = made;
    }
    graph->next_chunk = &next->next;
    graph->free = next->bytes;
    graph->room = next->size;
    graph->window_used += next->size;
    return true;
}

/* From memory that reserve() has found. */
static void *take(fx_graph *graph, size_t size) {
    graph->free += size;
    graph->room -= size;
    return graph->free - size;
}

/* Once the group has settled. */
static void drop_unstarted(fx_graph *graph) {
    for (; graph->closures; graph->closures = graph->closures->next)
        fx__drop_call(graph->closures->node->call.fn, graph->closures->node->call.arg);
}

static void start_afresh(fx_group *group) {
    fx__group_settle(group);
    fx_graph *graph = group->graph;
    if (graph) {
        drop_unstarted(graph);
        fx__user_table_clear(&graph->table);
        graph->next_chunk = &graph->chunks;
        graph->room = graph->window_used = 0;
    }
}

/* Finds all the memory that a node with `count` accesses can need. */
static bool reserve(fx_group *group, size_t count) {
    if (fx__unlikely(!group->graph)) {
        group->graph = calloc(1, sizeof *group->graph);
        if (!group->graph)
            return false;
        group->graph->next_chunk = &group->graph->chunks;
    }
    fx_graph *graph = group->graph;
    size_t size = sizeof(fx_node) + (2 * count + 1) * sizeof(fx_node_link);
    if (fx__unlikely(graph->room < size)) {
        if (graph->window_used >= (size_t)WINDOW_BYTES * group->pool->parallelism)
            start_afresh(group);
        if (!open_chunk(graph, size))
            return false;
    }
    return fx__user_table_reserve(&graph->table, count);
}

/* Makes `node` wait for `earlier` if it must, and tells whether it did. `link` may be NULL. */
static bool follow(fx_graph *graph, fx_node *node, fx_node *earlier, fx_node_link *link) {
    if (!earlier || earlier == node)
        return false;
    fx_node_link *first = atomic_load(&earlier->followers);
    if (first == &ended)
        return false;
    if (!link)
        link = take(graph, sizeof *link);
    *link = (fx_node_link){first, node};
    /* We alone push, so this fails only if `earlier` has just ended. */
    return atomic_compare_exchange_strong(&earlier->followers, &first, link);
}

/* These two return how many blockers they gave the node. */
static size_t add_reader(fx_graph *graph, fx_node *node, fx_users *users) {
    fx_node_link *link = take(graph, sizeof *link);
    *link = (fx_node_link){users->readers, node};
    users->readers = link;
    return follow(graph, node, users->writer, NULL);
}

static size_t add_writer(fx_graph *graph, fx_node *node, fx_users *users) {
    /* Any readers already follow the last writer. Their links are free to use again. */
    size_t blockers = !users->readers && follow(graph, node, users->writer, NULL);
    for (fx_node_link *link = users->readers, *next; link; link = next) {
        next = link->next;
        blockers += follow(graph, node, link->node, link);
    }
    users->writer = node;
    users->readers = NULL;
    return blockers;
}

static void add_node(fx_group *group, fx_run_fn fn, void *arg, const fx_access *accesses,
                     size_t count) {
    fx_graph *graph = group->graph;
    fx_node *node = take(graph, sizeof *node);
    fx__forked_call_set(&node->call, fn, arg);
    atomic_init(&node->followers, NULL);
    atomic_init(&node->blockers, UNLINKED);
    if (fn == fx__run_closure) {
        fx_node_link *link = take(graph, sizeof *link);
        *link = (fx_node_link){graph->closures, node};
        graph->closures = link;
    }
    size_t blockers = 0;
    for (size_t i = 0; i < count; i++) {
        fx_users *users = fx__users_of(&graph->table, accesses[i].address);
        blockers +=
            accesses[i].writes ? add_writer(graph, node, users) : add_reader(graph, node, users);
    }
    if (unblock(node, UNLINKED - blockers))
        start(group, node);
}

int fx_group_fork_after(fx_group *group, fx_run_fn fn, void *arg, const fx_access *accesses,
                        size_t count) {
    if (!group || !fn)
        return fx__fail(-EINVAL, "%s is NULL", group ? "fn" : "group");
    if (!accesses && count > 0)
        return fx__fail(-EINVAL, "accesses is NULL");
    if (count > PTRDIFF_MAX / (4 * sizeof(fx_users)))
        return fx__fail(-EINVAL, "count (%zu) is more than memory can hold", count);
    if (!fx__owns_group(group))
        return fx__fail(-EINVAL, "the group has been joined, or the caller did not start it");
    if (fx__group_stopped(group))
        return -ECANCELED;
    if (fx__likely(reserve(group, count))) {
        add_node(group, fn, arg, accesses, count);
        return 0;
    }
    /* A child that runs alone needs no node. */
    start_afresh(group);
    int error = fx_group_fork(group, fn, arg);
    fx__group_settle(group);
    return error;
}

void fx__graph_free(fx_graph *graph) {
    drop_unstarted(graph);
    for (chunk *next; graph->chunks; graph->chunks = next) {
        next = graph->chunks->next;
        free(graph->chunks);
    }
    fx__user_table_destroy(&graph->table);
    free(graph);
}
