#include "support/suite.h"

START_TEST(every_type_has_a_size_and_a_name) {
    static const struct {
        int32_t size;
        const char *name;
    } wanted[DLP_DTYPE_COUNT] = {
        [DLP_FLOAT32] = {4, "float32"}, [DLP_FLOAT16] = {2, "float16"}, [DLP_BFLOAT16] = {2, "bfloat16"},
        [DLP_FLOAT64] = {8, "float64"}, [DLP_INT8] = {1, "int8"},       [DLP_INT16] = {2, "int16"},
        [DLP_INT32] = {4, "int32"},     [DLP_INT64] = {8, "int64"},     [DLP_UINT8] = {1, "uint8"},
        [DLP_UINT16] = {2, "uint16"},   [DLP_UINT32] = {4, "uint32"},   [DLP_UINT64] = {8, "uint64"},
        [DLP_BOOL] = {1, "bool"},
    };
    for (int32_t i = 0; i < DLP_DTYPE_COUNT; i++) {
        ck_assert_int_eq(dlp_dtype_size((dlp_dtype)i), wanted[i].size);
        ck_assert_str_eq(dlp_dtype_name((dlp_dtype)i), wanted[i].name);
    }
}
END_TEST

START_TEST(other_values_are_not_types) {
    ck_assert_int_eq(dlp_dtype_size((dlp_dtype)DLP_DTYPE_COUNT), 0);
    ck_assert_int_eq(dlp_dtype_size((dlp_dtype)-1), 0);
    ck_assert_str_eq(dlp_dtype_name((dlp_dtype)DLP_DTYPE_COUNT), "unknown");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_type_has_a_size_and_a_name);
    tcase_add_test(tests, other_values_are_not_types);
}
