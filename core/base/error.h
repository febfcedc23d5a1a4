/* Refusing bad input with its cause. */
#ifndef FX_BASE_ERROR_H
#define FX_BASE_ERROR_H

#include <fastexec/error.h>

#include <stddef.h>

enum {
    FX_DETAIL_SIZE = 160
};

/* Sets fx_error_detail(). */
__attribute__((cold, format(printf, 1, 2))) void fx__explain(const char *format, ...);

/* Sets fx_error_detail() and gives `code`. */
#define fx__fail(code, ...) (fx__explain(__VA_ARGS__), (code))

/* Overlays the user's `config`, which may be NULL, on `defaults`. Every config starts with the
 * size_t that its initialiser sets, which tells its layout; there is one layout so far. */
int fx__config_read(void *defaults, const void *config, const char *initialiser);

#endif
