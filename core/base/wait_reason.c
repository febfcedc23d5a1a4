#include "core/base/wait_reason.h"

const char *const fx__wait_words[FX_WAIT_REASONS] = {
    [FX_FOR_SOMETHING] = "waiting",
    [FX_FOR_TIME] = "sleeping",
    [FX_FOR_FUTURE] = "waiting for future",
    [FX_FOR_MUTEX] = "waiting for mutex",
    [FX_FOR_WRITER] = "waiting to read under lock",
    [FX_FOR_READERS] = "waiting for the readers of lock",
    [FX_FOR_CONDITION] = "waiting for condition",
    [FX_FOR_SEMAPHORE] = "waiting for semaphore",
    [FX_FOR_LATCH] = "waiting for latch",
    [FX_FOR_SEND] = "waiting to send to channel",
    [FX_FOR_RECEIVE] = "waiting to receive from channel",
    [FX_FOR_SELECT] = "waiting in a select",
    [FX_FOR_DESCRIPTOR] = "waiting for descriptor",
    [FX_FOR_DESCRIPTORS] = "waiting for any of several descriptors",
    [FX_FOR_COMPLETION] = "waiting for completion queue",
    [FX_FOR_JOIN] = "waiting for forked work",
    [FX_FOR_ROOM] = "waiting for room in an executor",
    [FX_FOR_IDLENESS] = "waiting for the idleness of executor",
    [FX_FOR_TERMINATION] = "waiting for the shutdown of executor",
};
