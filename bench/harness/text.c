#include "bench/harness/text.h"

#include <fnmatch.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

label label_of(const char *format, ...) {
    label result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static int decimals_for_three_digits(double value) {
    return fabs(value) < 9.995 ? 2 : fabs(value) < 99.95;
}

label quantity_label(double value, const char *unit) {
    static const char *const times[] = {"ns", "us", "ms", "s"};
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB"};
    if (strcmp(unit, "count") == 0)
        return label_of("%.4g", value);
    bool is_size = strcmp(unit, "bytes") == 0;
    int step = 0;
    for (; step < 3 && fabs(value) >= 999.5; step++)
        value /= is_size ? 1024 : 1000;
    return label_of("%.*f %s", decimals_for_three_digits(value), value,
                    (is_size ? sizes : times)[step]);
}

label ratio_label(double ratio) {
    return label_of("%.*fx", decimals_for_three_digits(ratio), ratio);
}

json_t *split_words(const char *list) {
    static const char separators[] = " ,\t\n";
    json_t *words = json_array();
    while (*(list += strspn(list, separators))) {
        size_t length = strcspn(list, separators);
        json_array_append_new(words, json_stringn(list, length));
        list += length;
    }
    return words;
}

json_t *split_pairs(const char *list) {
    json_auto_t *words = split_words(list);
    json_t *pairs = json_object();
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        const char *equals = strchr(word, '=');
        if (equals)
            json_object_setn_new(pairs, word, (size_t)(equals - word), json_string(equals + 1));
    }
    return pairs;
}

bool matches_any(const char *patterns, const char *name) {
    json_auto_t *words = split_words(patterns);
    for (size_t i = 0; i < json_array_size(words); i++)
        if (fnmatch(json_string_value(json_array_get(words, i)), name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double number_at(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return json_is_string(member) ? strtod(json_string_value(member), NULL)
                                  : json_number_value(member);
}
