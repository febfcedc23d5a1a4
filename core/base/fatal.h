/* Stopping the process, where carrying on would hang it or mix up its results. */
#ifndef FX_BASE_FATAL_H
#define FX_BASE_FATAL_H

/* Prints `what`, with the meaning of `error` unless that is 0, and aborts. `error` is an errno. */
__attribute__((cold)) _Noreturn void fx__fatal(const char *what, int error);

#endif
