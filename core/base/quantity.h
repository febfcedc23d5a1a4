/* Reading a number and its unit as people type them: with blanks around, and in any case. Neither
 * the locale nor floating point is involved, since both are the program's. */
#ifndef FX_BASE_QUANTITY_H
#define FX_BASE_QUANTITY_H

#include <stdint.h>

enum {
    FX_UNIT_NAMES = 4
};

typedef struct {
    const char *names[FX_UNIT_NAMES]; /* in lower case; "" for a bare number */
    int64_t size;                     /* 0 ends a list of units */
} fx_unit;

/* The value of text such as "1.5 ms", rounded down. -1 if it is malformed, too large, or has a
 * fraction of a unit whose size is 1. */
int64_t fx__quantity(const char *text, const fx_unit *units);

#endif
