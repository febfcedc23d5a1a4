/* USDT probes of the provider "fastexec": one no-op instruction each until a tracer attaches. The
 * first argument is the pool's name. */
#ifndef FX_BASE_PROBE_H
#define FX_BASE_PROBE_H

#if __has_include(<sys/sdt.h>) && !defined(FX_NO_PROBES)
#include <sys/sdt.h>
#define FX_PROBE(name, pool, value) STAP_PROBE2(fastexec, name, pool, value)
#else
#define FX_PROBE(name, pool, value) ((void)(pool), (void)(value))
#endif

#endif
