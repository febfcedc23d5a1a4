/* The shared pool's settings from the environment. */
#ifndef FX_FORKJOIN_ENVIRONMENT_H
#define FX_FORKJOIN_ENVIRONMENT_H

#include <fastexec/forkjoin.h>

/* Makes a pool for the whole process, with the environment's values for the settings that `config`
 * leaves at their defaults. A value that cannot be used is reported on stderr, once, and left out.
 * One thread calls this at a time. */
int fx__create_from_environment(fx_forkjoin **pool, const fx_forkjoin_config *config);

#endif
