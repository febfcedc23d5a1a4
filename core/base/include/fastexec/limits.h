/** @file
 * Sizes that every kind of pool shares. */
#ifndef FASTEXEC_LIMITS_H
#define FASTEXEC_LIMITS_H

/** Asks for a size that suits the CPUs this process may use. Distinct from a mistaken -1. */
#define FX_AUTO (-0x7fffffff)

/** The most threads in one pool. */
#define FX_MAX_THREADS 16384

#endif
