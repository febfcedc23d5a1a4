/** @file
 * Times: nanoseconds on the monotonic clock, relative and saturating. */
#ifndef FASTEXEC_TIME_H
#define FASTEXEC_TIME_H

#include <fastexec/version.h>

#include <stdint.h>

FX_BEGIN_DECLS

/** A timeout that never expires. */
#define FX_FOREVER INT64_MAX

/** @cond */
#define FX_ROUND_(ns)                                                                              \
    (!((ns) < 9.2e18) ? INT64_MAX                                                                  \
     : (ns) < -9.2e18 ? INT64_MIN                                                                  \
                      : (int64_t)((ns) + ((ns) < 0 ? -0.5 : 0.5)))
static inline int64_t fx_round_(double ns) {
    return FX_ROUND_(ns);
}
/* A constant stays a constant expression; anything else is evaluated once. */
#define FX_SCALE_(n, unit)                                                                         \
    (__builtin_constant_p(n) ? FX_ROUND_((double)(n) * (unit)) : fx_round_((double)(n) * (unit)))
/** @endcond */

#define FX_US(n) FX_SCALE_(n, 1e3)  /**< n microseconds; n may be fractional. */
#define FX_MS(n) FX_SCALE_(n, 1e6)  /**< n milliseconds; n may be fractional. */
#define FX_SEC(n) FX_SCALE_(n, 1e9) /**< n seconds; n may be fractional. */

/** Nanoseconds on the monotonic clock, which all of the library's waits use. */
FX_API int64_t fx_now(void);

FX_END_DECLS

#endif
