/* Putting a user's text in a log line. */
#ifndef FX_BASE_QUOTE_H
#define FX_BASE_QUOTE_H

enum {
    FX_QUOTED_SIZE = 256
};

/* Writes prefix"text", or nothing for NULL, in under FX_QUOTED_SIZE bytes, and returns their end.
 * No text can end the line or pass for part of it. A signal handler may call this. */
char *fx__quote(char *out, const char *prefix, const char *text);

#endif
