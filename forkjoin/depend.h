/* The order among a group's children that fx_group_fork_after() keeps. */
#ifndef FX_FORKJOIN_DEPEND_H
#define FX_FORKJOIN_DEPEND_H

typedef struct fx_graph fx_graph;

/* Once its group has settled. */
void fx__graph_free(fx_graph *graph);

#endif
