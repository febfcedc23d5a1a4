/* Included before everything else, for the builtins that need no header. */
#ifndef FX_MODEL_BUILTINS_H
#define FX_MODEL_BUILTINS_H

#include <stdatomic.h>

/* Public headers use the builtins, which C++ also has. */
#define __atomic_load_n atomic_load_explicit
#define __atomic_store_n atomic_store_explicit
#define __atomic_exchange_n atomic_exchange_explicit
#define __atomic_fetch_add atomic_fetch_add_explicit
#define __atomic_fetch_sub atomic_fetch_sub_explicit
#define __atomic_fetch_or atomic_fetch_or_explicit
#define __atomic_signal_fence atomic_signal_fence
#define __atomic_compare_exchange_n(p, expected, v, weak, order, failure)                          \
    MODEL_COMPARE((weak) ? MODEL_WEAK_CAS : MODEL_CAS, p, expected, v, order, failure)

uint64_t model_ticks(void);
#define __builtin_ia32_rdtsc model_ticks

#endif
