#include "core/base/quantity.h"

#include "topology/words.h"

#include <string.h>

#define DIGITS "0123456789"

enum {
    MOST_DIGITS = 18 /* that always fit an int64_t */
};

/* 0 if `text` names none of them. */
static int64_t size_of_unit(const char *text, const fx_unit *units) {
    for (; units->size; units++)
        for (size_t i = 0; i < FX_UNIT_NAMES && units->names[i]; i++)
            if (fx__spells(text, units->names[i]))
                return units->size;
    return 0;
}

int64_t fx__quantity(const char *text, const fx_unit *units) {
    text += strspn(text, FX_BLANKS);
    text += *text == '+';
    size_t whole = strspn(text, DIGITS);
    bool has_point = text[whole] == '.';
    size_t fraction = has_point ? strspn(text + whole + 1, DIGITS) : 0;
    const char *end = text + whole + has_point + fraction;
    if (whole + fraction == 0 || whole + fraction > MOST_DIGITS)
        return -1;

    int64_t digits = 0, divisor = 1, unit = size_of_unit(end, units);
    for (; text < end; text++)
        digits = *text == '.' ? digits : digits * 10 + (*text - '0');
    while (fraction--)
        divisor *= 10;
    __int128_t value = (__int128_t)digits * unit / divisor;
    return !unit || value > INT64_MAX || (unit == 1 && digits % divisor) ? -1 : (int64_t)value;
}
