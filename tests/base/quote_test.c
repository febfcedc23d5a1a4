/* A user's text in a log line. */
#include "core/base/quote.h"
#include "tests/support/executor_kit.h"

#include <string.h>

static const char *quoted(const char *text) {
    static char out[FX_QUOTED_SIZE];
    const char *end = fx__quote(out, "", text);
    assert_int_equal(end - out, strlen(out));
    return out;
}

TEST(valid_characters_of_each_length_are_kept) {
    assert_string_equal(quoted("a\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf"),
                        "\"a\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf\"");
}

TEST(bytes_that_are_no_character_are_escaped) {
    static const char *const cases[][2] = {
        {"caf\xe9 noir", "\"caf\\xe9 noir\""},           /* Latin-1 */
        {"\x80\xff", "\"\\x80\\xff\""},                  /* neither can begin one */
        {"\xe2\x82", "\"\\xe2\\x82\""},                  /* cut short by the end */
        {"\xe2\"", "\"\\xe2\\\"\""},                     /* by a quote */
        {"\xe2\xc3\xa9", "\"\\xe2\xc3\xa9\""},           /* by a valid one */
        {"\xc0\x8a", "\"\\xc0\\x8a\""},                  /* an overlong newline */
        {"\xed\xa0\x80", "\"\\xed\\xa0\\x80\""},         /* a surrogate */
        {"\xf4\x90\x80\x80", "\"\\xf4\\x90\\x80\\x80\""} /* above U+10FFFF */
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_string_equal(quoted(cases[i][0]), cases[i][1]);
}

TEST(a_long_text_is_cut_between_characters) {
    static const char *const cases[][2] = {{"\xc3\xa9", "\xc3\xa9...\""},
                                           {"\xf0\x9f\x98\x80", "\xf0\x9f\x98\x80...\""},
                                           {"\xff", "\\xff...\""}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (size_t shift = 0; shift < 4; shift++) {
            char text[2 * FX_QUOTED_SIZE] = "aaa";
            for (char *end = text + shift; end < text + FX_QUOTED_SIZE;)
                end = stpcpy(end, cases[i][0]);
            const char *out = quoted(text);
            assert_true(strlen(out) < FX_QUOTED_SIZE);
            assert_string_equal(out + strlen(out) - strlen(cases[i][1]), cases[i][1]);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_characters_of_each_length_are_kept),
        cmocka_unit_test(bytes_that_are_no_character_are_escaped),
        cmocka_unit_test(a_long_text_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
