#include "core/base/quote.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    LONGEST_END = sizeof "\\xff...\"" /* no character is longer than an escaped byte */
};

size_t fx__character_length(const char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

char *fx__quote(char *out, const char *prefix, const char *text) {
    static const char digits[] = "0123456789abcdef";
    if (!text)
        return out;
    char *end = stpcpy(stpcpy(out, prefix), "\"");
    while (*text && end - out < FX_QUOTED_SIZE - LONGEST_END) {
        unsigned char c = (unsigned char)*text;
        size_t length = fx__character_length(text);
        if (length == 0 || c < ' ' || c == 0x7f) {
            end = stpcpy(end, "\\x");
            *end++ = digits[c / 16];
            *end++ = digits[c % 16];
            text++;
            continue;
        }
        if (c == '"' || c == '\\')
            *end++ = '\\';
        while (length--)
            *end++ = *text++;
    }
    return stpcpy(end, *text ? "...\"" : "\"");
}

size_t fx__fitting_length(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}
