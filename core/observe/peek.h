/* Reading what another thread may be changing, so that it need pay nothing for being watched. */
#ifndef FX_OBSERVE_PEEK_H
#define FX_OBSERVE_PEEK_H

#include "core/base/quote.h"

#include <stdbool.h>
#include <stdint.h>

/* The memory must exist. A pointer that comes of this may be compared, but not followed. */
void *fx__peek_pointer(const volatile void *address);
uint32_t fx__peek_word(const volatile void *address);
bool fx__peek_flag(const volatile bool *address);

/* Quotes the name that `*name` points to, which may be freed once `*name` has changed. False if it
 * is NULL, or could not be read. */
bool fx__peek_name(const char *const *name, char quoted[static FX_QUOTED_SIZE]);

#endif
