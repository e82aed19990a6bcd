/* 3x3 convolutions by Winograd's method. */
#include "support/gemms.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 27,
    CHANNELS = 9,
    OUTPUTS = 5,
    RESULTS = SIDE * SIDE * OUTPUTS
};

static dlp_conv_params padded(dlp_conv_algorithm algorithm) {
    return (dlp_conv_params){.padding = DLP_PADDING_SAME_UPPER, .layout = DLP_NHWC, .algorithm = algorithm};
}

/* Convolves a picture that has `outlier` in two places. Returns whether Winograd's method ran. */
static bool convolve(dlp_context *context, const dlp_conv_params *params, float outlier, float *results) {
    static float pixels[SIDE * SIDE * CHANNELS];
    for (int32_t i = 0; i < COUNT_OF(pixels); i++)
        pixels[i] = (float)(i * 7 % 23) / 8 - 1;
    dlp_tensor w = float_tensor(context, DLP_SHAPE(OUTPUTS, CHANNELS, 3, 3), pixels);
    pixels[(ptrdiff_t)(5 * SIDE + 6) * CHANNELS] = pixels[COUNT_OF(pixels) - 1] = outlier;
    dlp_tensor x = float_tensor(context, DLP_SHAPE(1, SIDE, SIDE, CHANNELS), pixels);
    dlp_tensor y = {0};
    EXPECT_OK(dlp_conv(context, &x, &w, params, &y));
    const bool transformed = strstr(dlp_context_stats(context).last_kernel, "winograd") != NULL;
    EXPECT_OK(dlp_tensor_download(&y, results, RESULTS * sizeof(float)));
    dlp_tensor_release(&x);
    dlp_tensor_release(&w);
    dlp_tensor_release(&y);
    return transformed;
}

static void expect_reference(int32_t target, const dlp_conv_params *params, float outlier, bool transforms) {
    static float wanted[RESULTS];
    static float got[RESULTS];
    convolve(reference_context(), params, outlier, wanted);
    ck_assert_int_eq(convolve(target_context(target), params, outlier, got),
                     transforms && target_at(target)->backend != DLP_BACKEND_REFERENCE);
    for (int32_t i = 0; i < RESULTS; i++)
        EXPECT(got[i] == wanted[i] || fabsf(got[i] - wanted[i]) <= (transforms ? 1e-4F : 0) ||
                   (isnan(got[i]) && isnan(wanted[i])),
               "element %" PRId32 " is %g, not %g", i, got[i], wanted[i]);
}

START_TEST(infinities_and_nans_stay_in_their_windows) {
    const dlp_conv_params params = padded(DLP_CONV_WINOGRAD);
    expect_reference(_i, &params, INFINITY, true);
    expect_reference(_i, &params, NAN, true);
}
END_TEST

START_TEST(a_huge_value_stays_in_its_windows) {
    static float plain[RESULTS];
    static float got[RESULTS];
    const dlp_conv_params params = padded(DLP_CONV_WINOGRAD);
    convolve(reference_context(), &params, 0, plain);
    const float outliers[] = {-3e38F, 1e20F, -99999};
    for (int32_t i = 0; i < COUNT_OF(outliers); i++) {
        convolve(target_context(_i), &params, outliers[i], got);
        for (int32_t k = 0; k < RESULTS; k++) {
            const int32_t y = k / OUTPUTS / SIDE;
            const int32_t x = k / OUTPUTS % SIDE;
            const bool sees_it = (abs(y - 5) <= 1 && abs(x - 6) <= 1) || (y >= SIDE - 2 && x >= SIDE - 2);
            EXPECT(sees_it || fabsf(got[k] - plain[k]) <= 1e-4F,
                   "beside %g, element %" PRId32 " is %g, not %g", outliers[i], k, got[k], plain[k]);
        }
    }
}
END_TEST

START_TEST(a_gpu_keeps_within_its_scratch) {
    dlp_conv_params params = padded(DLP_CONV_WINOGRAD);
    const bool takes_scratch = strcmp(target_at(_i)->variant, "cpu") != 0;
    /* The filters take 27648 bytes, and each of the 49 patches 2880. */
    params.max_scratch_bytes = 124000;
    const int64_t launches = dlp_context_stats(target_context(_i)).launches;
    expect_reference(_i, &params, 1, true);
    ck_assert_int_eq(dlp_context_stats(target_context(_i)).launches - launches, takes_scratch ? 6 : 1);
    params.max_scratch_bytes = 20000;
    expect_reference(_i, &params, 1, !takes_scratch);
}
END_TEST

START_TEST(packed_weights_may_keep_their_transform) {
    enum {
        WIDE = 32,
        SMALL = 8
    };
    static float values[WIDE * WIDE * 9];
    static float results[3][SMALL * SMALL * WIDE];
    for (int32_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (float)(i * 7 % 23) / 8 - 1;
    dlp_context *context = target_context(_i);
    const int64_t device_bytes = dlp_context_stats(context).device_bytes;
    dlp_tensor x = float_tensor(context, DLP_SHAPE(1, SMALL, SMALL, WIDE), values);
    dlp_tensor w = float_tensor(context, DLP_SHAPE(WIDE, WIDE, 3, 3), values);
    dlp_tensor y = {0};
    dlp_weights *packed = NULL;
    dlp_conv_params params = padded(DLP_CONV_WINOGRAD);
    EXPECT_OK(dlp_conv_pack(context, &w, &params, &packed));
    const bool is_gpu = strcmp(target_at(_i)->variant, "cpu") != 0;
    for (int32_t run = 0; run < 3; run++) {
        params.keep_transform = run > 0;
        const int64_t launches = dlp_context_stats(context).launches;
        EXPECT_OK(dlp_conv_packed(context, &x, packed, &params, &y));
        ck_assert_int_eq(dlp_context_stats(context).launches - launches, is_gpu ? 3 + (run == 1) : 1);
        ck_assert_int_eq(dlp_weights_bytes(packed), (is_gpu && run > 0 ? 5 : 1) * sizeof values);
        EXPECT_OK(dlp_tensor_download(&y, results[run], sizeof results[run]));
        ck_assert_mem_eq(results[run], results[0], sizeof results[0]);
    }
    dlp_weights_release(packed);
    dlp_tensor_release(&x);
    dlp_tensor_release(&w);
    dlp_tensor_release(&y);
    ck_assert_int_eq(dlp_context_stats(context).device_bytes, device_bytes);
}
END_TEST

static bool is_chosen(dlp_context *context, int64_t side, int64_t channels, dlp_conv_algorithm algorithm) {
    float *zeros = calloc((size_t)((side * side + 9 * channels) * channels), sizeof *zeros);
    dlp_tensor x = float_tensor(context, DLP_SHAPE(1, side, side, channels), zeros);
    dlp_tensor w = float_tensor(context, DLP_SHAPE(channels, channels, 3, 3), zeros);
    dlp_tensor y = {0};
    const dlp_conv_params params = padded(algorithm);
    EXPECT_OK(dlp_conv(context, &x, &w, &params, &y));
    dlp_tensor_release(&x);
    dlp_tensor_release(&w);
    dlp_tensor_release(&y);
    free(zeros);
    return strstr(dlp_context_stats(context).last_kernel, "winograd") != NULL;
}

START_TEST(it_is_chosen_where_it_pays) {
    /* A GPU passes the transforms through memory, so it needs more work to gain. */
    const bool is_host = target_at(_i)->backend == DLP_BACKEND_CPU;
    /* One with many compute units needs enough of it for them all. */
    const int64_t side = is_host ? 24 : 56 * (1 + dlp_context_device(target_context(_i))->compute_units / 48);
    const int64_t channels = is_host ? 16 : 64;
    ck_assert(is_chosen(target_context(_i), side, channels, DLP_CONV_FASTEST));
    ck_assert(!is_chosen(target_context(_i), side, channels, DLP_CONV_DIRECT));
    ck_assert(!is_chosen(target_context(_i), 2, channels, DLP_CONV_FASTEST));
    ck_assert(!is_chosen(target_context(_i), side, 4, DLP_CONV_WINOGRAD));
}
END_TEST

START_TEST(refusals_name_the_argument) {
    dlp_tensor x = FLOAT_TENSOR(reference_context(), DLP_SHAPE(1, 1, 1), 1);
    dlp_tensor y = {0};
    EXPECT_INVALID(dlp_conv(reference_context(), &x, &x, &(dlp_conv_params){.algorithm = 3}, &y),
                   "algorithm 3");
    EXPECT_INVALID(dlp_conv(reference_context(), &x, &x, &(dlp_conv_params){.max_scratch_bytes = -1}, &y),
                   "max_scratch_bytes -1");
    dlp_tensor_release(&x);
}
END_TEST

static void check_random(random_case *drawn) {
    random_source *random = &drawn->random;
    dlp_conv_params params = {
        .algorithm = DLP_CONV_WINOGRAD,
        .groups = random_chance(random, 15) ? 2 : 1,
        .pad_before = DLP_INTS(random_between(random, 0, 2), random_between(random, 0, 2)),
        .pad_after = DLP_INTS(random_between(random, 0, 3), random_between(random, 0, 3))};
    const int64_t inputs = 7 + random_length(random, random_chance(random, 20) ? 150 : 30);
    const int64_t outputs = random_length(random, inputs < 20 && random_chance(random, 15) ? 600 : 70);
    const int64_t pixels = 1 + 3 * drawn->elements / (inputs * outputs);
    const int64_t width = 2 + random_length(random, pixels < 60 ? pixels : 60);
    const int64_t height = 2 + random_length(random, 1 + pixels / width);
    describe_case("groups %" PRId64, params.groups);
    describe_ints("pad_before", params.pad_before.values, 2);
    describe_ints("pad_after", params.pad_after.values, 2);
    gemm_test test = {
        .conv = &params,
        .shapes = {DLP_SHAPE(random_chance(random, 20) ? 2 : 1, params.groups * inputs, height, width),
                   DLP_SHAPE(params.groups * outputs, inputs, 3, 3)},
        /* Sums of n such products are about the root of n over 3 in size. */
        .sum_error = 1e-5 * sqrt(9 * (double)inputs)};
    compare_random_gemm(drawn, &test, &params.epilogue, 1);
}

START_TEST(random_cases) {
    for_some_random_cases(_i, "winograd", 0.2, check_random);
}
END_TEST

/* Maps of three or four patches, with whole vectors of channels. */
static void check_small_map(random_case *drawn) {
    random_source *random = &drawn->random;
    dlp_conv_params params = {.algorithm = DLP_CONV_WINOGRAD, .padding = DLP_PADDING_SAME_UPPER};
    const int64_t inputs = 16 * random_between(random, 1, 5);
    const int64_t height = random_between(random, 3, 8);
    const int64_t width = random_between(random, 5, 8) + (height <= 4 ? 4 : 0);
    gemm_test test = {
        .conv = &params,
        .shapes = {DLP_SHAPE(1, inputs, height, width), DLP_SHAPE(random_length(random, 70), inputs, 3, 3)},
        .sum_error = 1e-5 * sqrt(9 * (double)inputs)};
    compare_random_gemm(drawn, &test, &params.epilogue, 1);
}

START_TEST(small_maps) {
    for_some_random_cases(_i, "small map", 0.15, check_small_map);
}
END_TEST

/* Few channels on so many patches that a thread takes several blocks, which share their transformed filters.
 */
static void check_large_map(random_case *drawn) {
    random_source *random = &drawn->random;
    dlp_conv_params params = {.algorithm = DLP_CONV_WINOGRAD,
                              .padding = DLP_PADDING_SAME_UPPER,
                              .groups = random_chance(random, 20) ? 2 : 1};
    const int64_t inputs = random_between(random, 8, 40);
    gemm_test test = {.conv = &params,
                      .shapes = {DLP_SHAPE(1, params.groups * inputs, random_between(random, 40, 48),
                                           random_between(random, 44, 56)),
                                 DLP_SHAPE(params.groups * random_between(random, 4, 40), inputs, 3, 3)},
                      .sum_error = 1e-5 * sqrt(9 * (double)inputs)};
    compare_random_gemm(drawn, &test, &params.epilogue, 1);
}

START_TEST(large_maps) {
    for_some_random_cases(_i, "large map", 0.02, check_large_map);
}
END_TEST

/* Stride 2 takes the method only with packed float32 weights and whole vectors of channels. */
static void check_strided(random_case *drawn) {
    random_source *random = &drawn->random;
    dlp_conv_params params = {
        .algorithm = DLP_CONV_WINOGRAD,
        .strides = DLP_INTS(2, 2),
        .groups = random_chance(random, 15) ? 2 : 1,
        .pad_before = DLP_INTS(random_between(random, 0, 2), random_between(random, 0, 2)),
        .pad_after = DLP_INTS(random_between(random, 0, 2), random_between(random, 0, 2))};
    const bool is_large = random_chance(random, 10);
    const int64_t inputs = 16 * random_between(random, 1, is_large ? 1 : 5);
    describe_ints("pad_before", params.pad_before.values, 2);
    describe_ints("pad_after", params.pad_after.values, 2);
    gemm_test test = {
        .conv = &params,
        .shapes = {DLP_SHAPE(random_between(random, 1, 2), params.groups * inputs,
                             is_large ? 75 : random_between(random, 3, 20),
                             random_between(random, 3, is_large ? 90 : 36)),
                   DLP_SHAPE(params.groups * random_length(random, is_large ? 32 : 70), inputs, 3, 3)},
        .sum_error = 1e-5 * sqrt(9 * (double)inputs)};
    compare_random_gemm(drawn, &test, &params.epilogue, 1);
}

START_TEST(strided_cases) {
    for_some_random_cases(_i, "strided winograd", 0.08, check_strided);
}
END_TEST

START_TEST(outliers_stay_in_their_strided_windows) {
    enum {
        DEEP = 16,
        HALF = SIDE / 2 + 1
    };
    static float pixels[SIDE * SIDE * DEEP];
    static float results[2][HALF * HALF * DEEP];
    const float outliers[] = {INFINITY, NAN, 1e20F, -99999};
    for (int32_t i = 0; i < 2 * COUNT_OF(outliers); i++) {
        dlp_context *context = i % 2 ? target_context(_i) : reference_context();
        for (int32_t k = 0; k < COUNT_OF(pixels); k++)
            pixels[k] = (float)(k * 7 % 23) / 8 - 1;
        dlp_tensor w = float_tensor(context, DLP_SHAPE(DEEP, DEEP, 3, 3), pixels);
        pixels[(ptrdiff_t)(5 * SIDE + 11) * DEEP] = pixels[COUNT_OF(pixels) - 1] = outliers[i / 2];
        dlp_tensor x = float_tensor(context, DLP_SHAPE(1, SIDE, SIDE, DEEP), pixels);
        dlp_tensor y = {0};
        dlp_conv_params params = padded(DLP_CONV_WINOGRAD);
        params.strides = DLP_INTS(2, 2);
        dlp_weights *packed = NULL;
        EXPECT_OK(dlp_conv_pack(context, &w, &params, &packed));
        EXPECT_OK(dlp_conv_packed(context, &x, packed, &params, &y));
        ck_assert_int_eq(strstr(dlp_context_stats(context).last_kernel, "winograd") != NULL, i % 2);
        EXPECT_OK(dlp_tensor_download(&y, results[i % 2], sizeof results[0]));
        for (int32_t k = 0; i % 2 && k < COUNT_OF(results[0]); k++) {
            const float wanted = results[0][k];
            const float got = results[1][k];
            EXPECT(got == wanted || fabsf(got - wanted) <= 1e-4F + 1e-5F * fabsf(wanted) ||
                       (isnan(got) && isnan(wanted)),
                   "beside %g, element %" PRId32 " is %g, not %g", outliers[i / 2], k, got, wanted);
        }
        dlp_weights_release(packed);
        dlp_tensor_release(&x);
        dlp_tensor_release(&w);
        dlp_tensor_release(&y);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, infinities_and_nans_stay_in_their_windows);
    add_target_test(tests, a_huge_value_stays_in_its_windows);
    add_backend_test(tests, a_gpu_keeps_within_its_scratch, DLP_BACKEND_OPENCL);
    add_backend_test(tests, packed_weights_may_keep_their_transform, DLP_BACKEND_OPENCL);
    add_backend_test(tests, it_is_chosen_where_it_pays, DLP_BACKEND_CPU);
    add_backend_test(tests, it_is_chosen_where_it_pays, DLP_BACKEND_OPENCL);
    tcase_add_test(tests, refusals_name_the_argument);
    add_target_test(tests, random_cases);
    add_backend_test(tests, small_maps, DLP_BACKEND_CPU);
    add_backend_test(tests, large_maps, DLP_BACKEND_CPU);
    add_backend_test(tests, strided_cases, DLP_BACKEND_CPU);
    add_backend_test(tests, outliers_stay_in_their_strided_windows, DLP_BACKEND_CPU);
}
