/* Putting a user's text in a log line, or in a name of fixed size. */
#ifndef FX_BASE_QUOTE_H
#define FX_BASE_QUOTE_H

#include <stddef.h>

enum {
    FX_QUOTED_SIZE = 256
};

/* Writes prefix"text", or nothing for NULL, in under FX_QUOTED_SIZE bytes, and returns their end.
 * No text can end the line, pass for part of it, or make it invalid UTF-8. A signal handler may
 * call this. */
char *fx__quote(char *out, const char *prefix, const char *text);

/* The length of the UTF-8 character at `text`, or 0 if there is none. */
size_t fx__character_length(const char *text);

/* How much of `text` fits in `most` bytes, without splitting a UTF-8 character. */
size_t fx__fitting_length(const char *text, size_t most);

#endif
