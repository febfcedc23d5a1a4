#include "core/base/quote.h"

#include <string.h>

enum {
    LONGEST_END = sizeof "\\xff...\""
};

char *fx__quote(char *out, const char *prefix, const char *text) {
    static const char digits[] = "0123456789abcdef";
    if (!text)
        return out;
    char *end = stpcpy(stpcpy(out, prefix), "\"");
    for (; *text && end - out < FX_QUOTED_SIZE - LONGEST_END; text++) {
        unsigned char c = (unsigned char)*text;
        if (c < ' ' || c == 0x7f) {
            end = stpcpy(end, "\\x");
            *end++ = digits[c / 16];
            *end++ = digits[c % 16];
            continue;
        }
        if (c == '"' || c == '\\')
            *end++ = '\\';
        *end++ = *text;
    }
    return stpcpy(end, *text ? "...\"" : "\"");
}

size_t fx__fitting_length(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}
