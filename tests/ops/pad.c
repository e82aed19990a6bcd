/* Worked examples, whose results are NumPy's. chain.c has the random cases. */
#include "support/suite.h"

#include <math.h>

static const dlp_tensor *padded(int32_t target, int64_t size, int64_t before, int64_t after,
                                dlp_pad_mode mode) {
    const dlp_pad_params params = {DLP_INTS(before), DLP_INTS(after), mode, .value = -7};
    return applied(target_context(target), &pad_operator, DLP_SHAPE(size), &params);
}

START_TEST(pads_in_each_mode) {
    EXPECT_VALUES(padded(_i, 3, 2, 1, DLP_PAD_CONSTANT), -7, -7, 0, 1, 2, -7);
    EXPECT_VALUES(padded(_i, 3, 2, 1, DLP_PAD_EDGE), 0, 0, 0, 1, 2, 2);
    EXPECT_VALUES(padded(_i, 3, 5, 4, DLP_PAD_REFLECT), 1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2);
    EXPECT_VALUES(padded(_i, 3, 4, 1, DLP_PAD_WRAP), 2, 0, 1, 2, 0, 1, 2, 0);
    EXPECT_VALUES(padded(_i, 1, 1, 1, DLP_PAD_REFLECT), 0, 0, 0);
    const dlp_pad_params corner = {.before = DLP_INTS(1, 0), .after = DLP_INTS(0, 1), .value = 9};
    EXPECT_VALUES(applied(target_context(_i), &pad_operator, DLP_SHAPE(2, 2), &corner), 9, 9, 9, 0, 1, 9, 2,
                  3, 9);
}
END_TEST

START_TEST(a_negative_pad_removes_first) {
    EXPECT_VALUES(padded(_i, 5, -1, -2, DLP_PAD_CONSTANT), 1, 2);
    EXPECT_VALUES(padded(_i, 4, -2, 3, DLP_PAD_WRAP), 2, 3, 2, 3, 2);
    EXPECT_VALUES(padded(_i, 2, -2, 1, DLP_PAD_CONSTANT), -7);
    EXPECT_VALUES(padded(_i, 0, 1, 1, DLP_PAD_CONSTANT), -7, -7);
}
END_TEST

/* The bits that a constant pad of an empty tensor gives. */
static dlp_status constant_bits(dlp_dtype dtype, double value, const void *element, uint64_t *bits) {
    dlp_tensor empty = {0};
    dlp_tensor one = {0};
    *bits = 0;
    EXPECT_OK(dlp_tensor_create(reference_context(), dtype, DLP_SHAPE(0), NULL, &empty));
    const dlp_pad_params params = {.after = DLP_INTS(1), .value = value, .element = element};
    const dlp_status status = dlp_pad(reference_context(), &empty, &params, &one);
    if (status == DLP_OK)
        EXPECT_OK(dlp_tensor_download(&one, bits, dlp_dtype_size(dtype)));
    dlp_tensor_release(&empty);
    dlp_tensor_release(&one);
    return status;
}

START_TEST(converts_the_constant_exactly_or_refuses) {
    const struct {
        dlp_dtype dtype;
        double value;
        uint64_t bits;
    } constants[] = {
        {DLP_FLOAT32, -1.5, 0xbfc00000},      {DLP_FLOAT16, 0.1, 0x2e66},
        {DLP_FLOAT16, 2049, 0x6800},          {DLP_FLOAT16, 6e-8, 0x0001},
        {DLP_FLOAT16, -INFINITY, 0xfc00},     {DLP_BFLOAT16, 0.1, 0x3dcd},
        {DLP_FLOAT64, 2, 0x4000000000000000}, {DLP_INT8, -128, 0x80},
        {DLP_UINT16, 65535, 0xffff},          {DLP_BOOL, 1, 1},
    };
    uint64_t bits = 0;
    for (int32_t i = 0; i < COUNT_OF(constants); i++) {
        EXPECT_OK(constant_bits(constants[i].dtype, constants[i].value, NULL, &bits));
        ck_assert_uint_eq(bits, constants[i].bits);
    }
    EXPECT_OK(constant_bits(DLP_INT64, 0, &(int64_t){INT64_MAX}, &bits));
    ck_assert_uint_eq(bits, INT64_MAX);
    EXPECT_INVALID(constant_bits(DLP_UINT8, 256, NULL, &bits), "pad", "uint8", "256");
    EXPECT_INVALID(constant_bits(DLP_INT32, 0.5, NULL, &bits), "int32", "0.5");
    EXPECT_INVALID(constant_bits(DLP_INT64, NAN, NULL, &bits), "int64", "nan");
}
END_TEST

static dlp_status validate(int64_t before, int64_t after, dlp_pad_mode mode) {
    return dlp_pad_shape(DLP_SHAPE(3), &(dlp_pad_params){DLP_INTS(before), DLP_INTS(after), .mode = mode},
                         &(dlp_shape){0});
}

START_TEST(refusals_name_the_argument_and_its_value) {
    EXPECT_INVALID(validate(-2, -2, DLP_PAD_CONSTANT), "pad", "-2", "3 elements");
    EXPECT_INVALID(validate(INT64_MIN, INT64_MIN, DLP_PAD_CONSTANT), "remove");
    EXPECT_INVALID(validate(-3, 1, DLP_PAD_EDGE), "empty");
    EXPECT_INVALID(validate(0, 0, (dlp_pad_mode)9), "mode 9");
    EXPECT_FAILURE(DLP_UNSUPPORTED, validate(INT64_MAX, INT64_MAX, DLP_PAD_WRAP), "limit");
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, pads_in_each_mode);
    add_target_test(tests, a_negative_pad_removes_first);
    tcase_add_test(tests, converts_the_constant_exactly_or_refuses);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
}
