#include "topology/cpus.h"

#include "topology/words.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    unsigned long first, last, stride;
} cpu_range;

static void skip_blanks(const char **at) {
    *at += strspn(*at, FX_BLANKS);
}

static bool take_mark(const char **at, char mark) {
    if (**at != mark)
        return false;
    ++*at;
    skip_blanks(at);
    return true;
}

static bool take_number(const char **at, unsigned long *number) {
    if (**at < '0' || **at > '9')
        return false;
    char *end;
    *number = strtoul(*at, &end, 10);
    *at = end;
    skip_blanks(at);
    return true;
}

/* Returns NULL, or what is wrong at `*at`. */
static const char *take_range(const char **at, cpu_range *range) {
    const char *start = *at;
    if (!take_number(at, &range->first))
        return "expected a CPU number";
    range->last = range->first;
    range->stride = 1;
    if (take_mark(at, '-')) {
        if (!take_number(at, &range->last))
            return "expected the range's last CPU";
        if (take_mark(at, ':') && !take_number(at, &range->stride))
            return "expected a stride";
    }
    const char *fault = NULL;
    if (range->last < range->first)
        fault = "the range runs backwards";
    else if (range->last >= FX_MAX_CPUS)
        fault = "CPU numbers end at 8191";
    else if (range->stride == 0 || range->stride >= FX_MAX_CPUS)
        fault = "the stride must be from 1 to 8191";
    if (fault)
        *at = start;
    return fault;
}

/* Whether `text` is a mask as sysfs and taskset print them, and no ordinary way to write a list:
 * "ff", "0x3", "00000001" or "1,00000000". */
static bool is_hex_mask(const char *text) {
    static const char hex_digits[] = "0123456789abcdefABCDEF";
    enum {
        WORD = 8 /* digits between the commas */
    };
    const char *at = text + (text[0] == '0' && (text[1] == 'x' || text[1] == 'X') ? 2 : 0);
    size_t digits = strspn(at, hex_digits);
    for (at += digits; *at == ',' && strspn(at + 1, hex_digits) == WORD;)
        at += 1 + WORD;
    size_t length = (size_t)(at - text);
    bool is_cpu_number =
        strspn(text, "0123456789") == length && length != WORD && (text[0] != '0' || length == 1);
    skip_blanks(&at);
    return digits > 0 && !*at && !is_cpu_number;
}

int fx__cpu_list_parse(const char *text, const fx_cpu_mask *allowed, uint16_t *cpus, char *why,
                       size_t why_size) {
    const char *at = text;
    int count = 0;
    skip_blanks(&at);
    if (is_hex_mask(at)) {
        snprintf(why, why_size,
                 "pinning: this looks like a hexadecimal mask; use a CPU list such as 0-3,8, as in "
                 "sysfs's cpulist files");
        return -EINVAL;
    }
    do {
        cpu_range range;
        const char *fault = take_range(&at, &range);
        if (fault) {
            snprintf(why, why_size,
                     "pinning: %s at character %td; use none, auto, compact, spread or a CPU list "
                     "such as 0-3,8",
                     fault, at - text + 1);
            return -EINVAL;
        }
        for (unsigned long cpu = range.first; cpu <= range.last; cpu += range.stride) {
            if (!fx__mask_has(allowed, (unsigned)cpu)) {
                snprintf(why, why_size, "pinning: CPU %lu is not one that this thread may use",
                         cpu);
                return -EINVAL;
            }
            if (count == FX_MAX_CPUS) {
                snprintf(why, why_size, "pinning: the list has more than %d entries", FX_MAX_CPUS);
                return -EINVAL;
            }
            cpus[count++] = (uint16_t)cpu;
        }
    } while (take_mark(&at, ',') || *at);
    return count;
}
