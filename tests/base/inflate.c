#include "base/inflate.h"

#include "support/suite.h"

#include <string.h>

static void expect_text(const uint8_t *stream, const char *wanted) {
    char plain[400] = {0};
    ck_assert_uint_eq(dlpi_inflate(stream, plain), strlen(wanted));
    ck_assert_str_eq(plain, wanted);
}

/* The streams are zlib's. */
START_TEST(reads_a_stored_block) {
    expect_text((const uint8_t[]){1, 6, 0, 249, 255, 107, 101, 114, 110, 101, 108}, "kernel");
}
END_TEST

START_TEST(reads_fixed_codes_and_the_longest_match) {
    char wanted[301] = {0};
    for (int32_t i = 0; i < 300; i++)
        wanted[i] = "abc"[i % 3];
    expect_text((const uint8_t[]){75, 76, 74, 78, 28, 69, 196, 33, 0}, wanted);
}
END_TEST

START_TEST(reads_a_block_with_codes_of_its_own) {
    static const uint8_t stream[] = {29,  140, 209, 13,  0,  64,  20,  193, 102, 69,  237, 191, 194, 121, 247,
                                     163, 137, 6,   73,  50, 42,  141, 220, 90,  25,  21,  24,  104, 39,  115,
                                     118, 58,  228, 119, 72, 200, 94,  164, 190, 25,  32,  206, 158, 10,  191,
                                     187, 3,   111, 23,  59, 247, 204, 112, 231, 163, 107, 187, 15};
    char wanted[121] = {0};
    for (int32_t i = 0; i < 120; i++)
        wanted[i] = "abcde"[i * i * i / 37 % 5];
    expect_text(stream, wanted);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, reads_a_stored_block);
    tcase_add_test(tests, reads_fixed_codes_and_the_longest_match);
    tcase_add_test(tests, reads_a_block_with_codes_of_its_own);
}
