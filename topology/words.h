/* Words in a setting, as people type them. */
#ifndef FX_TOPOLOGY_WORDS_H
#define FX_TOPOLOGY_WORDS_H

#include <stdbool.h>
#include <string.h>

/* The white space that may surround a word or the parts of a list. */
#define FX_BLANKS " \t\r\n"

/* Whether `text` is the lower-case `word`, in any case and between any blanks. Not strncasecmp, for
 * which "I" is not "i" in every locale. */
static inline bool fx__spells(const char *text, const char *word) {
    text += strspn(text, FX_BLANKS);
    for (; *word; word++, text++)
        if (*text != *word && !(*text >= 'A' && *text <= 'Z' && *text - 'A' + 'a' == *word))
            return false;
    return text[strspn(text, FX_BLANKS)] == '\0';
}

#endif
