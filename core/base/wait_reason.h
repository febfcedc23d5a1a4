/* What a wait is for, in the words of a dump or a debugger. */
#ifndef FX_BASE_WAIT_REASON_H
#define FX_BASE_WAIT_REASON_H

/* A wait's `object` is the thing that the words name, or NULL. */
typedef enum {
    FX_FOR_SOMETHING,
    FX_FOR_TIME,
    FX_FOR_FUTURE,
    FX_FOR_MUTEX,
    FX_FOR_WRITER, /* the object is also an fx_mutex, which the writer holds */
    FX_FOR_READERS,
    FX_FOR_CONDITION,
    FX_FOR_SEMAPHORE,
    FX_FOR_LATCH,
    FX_FOR_SEND,
    FX_FOR_RECEIVE,
    FX_FOR_SELECT,
    FX_FOR_DESCRIPTOR, /* the wait has an `fd` instead */
    FX_FOR_DESCRIPTORS,
    FX_FOR_COMPLETION,
    FX_FOR_JOIN,
    FX_FOR_ROOM,
    FX_FOR_IDLENESS,
    FX_FOR_TERMINATION,
    FX_WAIT_REASONS
} fx_wait_reason;

extern const char *const fx__wait_words[FX_WAIT_REASONS];

#endif
