/** @file
 * Fork-join groups: a run-time number of children on plain functions, which stop together. */
#ifndef FASTEXEC_GROUP_H
#define FASTEXEC_GROUP_H

#include <fastexec/closure.h>
#include <fastexec/forkjoin.h>

#include <stdbool.h>

FX_BEGIN_DECLS

/** A group, usually on the stack. It must not move between fx_group_init() and fx_group_join(). */
typedef struct fx_group {
    /** @cond */
    int error;
    bool has_stops;   /* in the outermost: it, or some group inside it, has stopped */
    bool shares_seat; /* the owner is a child, and the frames go on top of its own */
    struct fx_group *outer, *outermost;
    fx_forkjoin *pool;
    const void *owner;
    struct fx_place *place; /* the owner's */
    struct fx_seat *seat;
    struct fx_frame *oldest; /* none of the owner's frames is below it */
    struct fx_graph *graph;
    struct fx_backlog_block *backlog;
    uint32_t backlog_lock;
    /** @endcond */
} fx_group;

/**
 * Starts an empty group in `pool`. The caller is its owner, and must call fx_group_join() before
 * the task or loop body that it is in returns. A group started inside another's child stops when
 * that one does.
 *
 * @retval 0        Ready.
 * @retval -EINVAL  `group` is NULL.
 */
FX_API int fx_group_init(fx_group *group, fx_forkjoin *pool);

/**
 * Adds the child `fn(arg)`, which stops the group if it returns anything but 0.
 *
 * The owner, the group's children, and any work or thread that those wait for may call this. So a
 * group can be a work list, whose use of the stack does not grow with the number of children. When
 * thousands are waiting, a call by the owner helps with them until all have ended.
 *
 * @retval 0           Accepted. `arg` is borrowed until fx_group_join() returns.
 * @retval -ECANCELED  The group has stopped, and `fn` will not run.
 * @retval -EINVAL     `group` or `fn` is NULL, or the group has been joined.
 */
FX_API int fx_group_fork(fx_group *group, fx_run_fn fn, void *arg);

/** One thing that a child uses. Make it with FX_READS() or FX_WRITES(). */
typedef struct {
    const void *address; /**< Names the thing. It is compared, and never followed. */
    bool writes;         /**< Whether the child may change it. */
} fx_access;

/** Initialises an fx_access for something that the child only reads: OpenMP's `depend(in)`. */
#define FX_READS(address)                                                                          \
    { (address), false }

/** The same for something that it writes, and may read: `depend(out)` and `depend(inout)`. */
#define FX_WRITES(address)                                                                         \
    { (address), true }

/**
 * Adds the child `fn(arg)`, to start after the group's earlier children whose accesses conflict
 * with its own. So the result is that of running them in the order of these calls. Two accesses
 * conflict if their addresses are equal and either writes. Addresses may repeat in one call.
 *
 * Only the owner may call this. Every so many thousand calls it helps with the children until all
 * have ended, which bounds their memory.
 *
 * @retval 0           Accepted. `accesses` has been read, and `arg` is borrowed until
 *                     fx_group_join() returns.
 * @retval -ECANCELED  The group has stopped, and `fn` will not run.
 * @retval -EINVAL     `group` or `fn` is NULL, `accesses` is NULL and `count` is not 0, the group
 *                     has been joined, or the caller is not its owner.
 */
FX_API int fx_group_fork_after(fx_group *group, fx_run_fn fn, void *arg, const fx_access *accesses,
                               size_t count);

/** fx_group_fork_after() for a closure, or fx_group_fork() if `count` is 0. Whether it runs or is
 * dropped, it is freed before the join returns. */
FX_API int fx_group_fork_closure(fx_group *group, fx_closure *closure, const fx_access *accesses,
                                 size_t count);

/** Stops the group, from any thread: children that have not started never do, and loops inside it
 * return -ECANCELED at the end of their current sub-ranges. The group, and any around it, must
 * still exist. NULL is ignored. */
FX_API void fx_group_cancel(fx_group *group);

/**
 * Helps with the children until all have ended or been dropped. The group can then be freed, or
 * started again.
 *
 * @return 0 if the group did not stop; else the first error that a child returned, or -ECANCELED if
 *         a cancel came first or an enclosing group stopped. -EINVAL, with nothing done, if `group`
 *         is NULL or already joined, or the caller is not its owner.
 */
FX_API int fx_group_join(fx_group *group);

/** Whether the caller is running inside a group that has stopped. Long children can poll it. */
FX_API bool fx_group_stopped(void);

FX_END_DECLS

#endif
