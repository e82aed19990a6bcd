/* A level must take the loops of the best extension that the processor has: any other would pass every other
 * test. Under an emulator, DLPRIM_TEST_EXTENSIONS says which it has. */
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *loop_of_product(dlp_context *context, dlp_dtype dtype, const dlp_matmul_params *params) {
    int8_t bytes[16 * 16 * 2];
    dlp_tensor square;
    dlp_tensor product = {0};
    EXPECT_OK(dlp_tensor_create(context, dtype, DLP_SHAPE(16, 16), memset(bytes, 65, sizeof bytes), &square));
    EXPECT_OK(dlp_matmul(context, &square, &square, params, &product));
    dlp_tensor_release(&square);
    dlp_tensor_release(&product);
    return dlp_context_stats(context).last_kernel;
}

/* Those that the target may use, or NULL if they are not known. */
static const char *extensions_of(int32_t target) {
    const char *level = target_at(target)->variant;
    return strstr(level, "-plain") || strstr(level, "portable") ? "" : getenv("DLPRIM_TEST_EXTENSIONS");
}

START_TEST(integers_take_the_best_multiplier) {
    static const struct {
        const char *level, *extension, *loop;
    } best_first[] = {
        {"neon", "i8mm", "neon i8mm integer gemm"}, {"neon", "sdot", "neon sdot integer gemm"},
        {"neon", "", "neon integer gemm"},          {"avx512", "vnni", "avx512 vnni integer gemm"},
        {"avx", "vnni", "avx2 vnni integer gemm"},  {"avx", "", "avx2 integer gemm"},
        {"portable", "", "portable integer gemm"}};
    const dlp_matmul_params params = {.quantized = &(dlp_quantized_layer){.output.dtype = DLP_INT32}};
    const char *loop = loop_of_product(target_context(_i), DLP_INT8, &params);
    const char *extensions = extensions_of(_i);
    for (int32_t i = 0; i < COUNT_OF(best_first); i++) {
        if (!strstr(target_at(_i)->variant, best_first[i].level))
            continue;
        if (strcmp(loop, best_first[i].loop) == 0) {
            EXPECT(!extensions || strstr(extensions, best_first[i].extension), "\"%s\" ran", loop);
            return;
        }
        EXPECT(!extensions || !strstr(extensions, best_first[i].extension), "\"%s\" ran, not \"%s\"", loop,
               best_first[i].loop);
    }
    ck_abort_msg("%s ran \"%s\"", target_at(_i)->name, loop);
}
END_TEST

/* Weights of 1 are narrow, which gives every x86 level a dot product. */
START_TEST(integer_depthwise_takes_dot_products_where_there_are_any) {
    dlp_context *context = target_context(_i);
    int8_t ones[5 * 5 * 16];
    memset(ones, 1, sizeof ones);
    dlp_tensor input;
    dlp_tensor filters;
    dlp_tensor sums = {0};
    dlp_weights *packed = NULL;
    const dlp_conv_params params = {
        .layout = DLP_NHWC, .groups = 16, .quantized = &(dlp_quantized_layer){.output.dtype = DLP_INT32}};
    EXPECT_OK(dlp_tensor_create(context, DLP_INT8, DLP_SHAPE(1, 5, 5, 16), ones, &input));
    EXPECT_OK(dlp_tensor_create(context, DLP_INT8, DLP_SHAPE(16, 1, 3, 3), ones, &filters));
    EXPECT_OK(dlp_conv_pack(context, &filters, &params, &packed));
    EXPECT_OK(dlp_conv_packed(context, &input, packed, &params, &sums));
    const char *loop = dlp_context_stats(context).last_kernel;
    const char *product =
        loop_of_product(context, DLP_INT8, &(dlp_matmul_params){.quantized = params.quantized});
    const bool has_dots =
        strcmp(product, "neon integer gemm") != 0 && strcmp(product, "portable integer gemm") != 0;
    EXPECT((strcmp(loop, "integer depthwise dots") == 0) == has_dots, "\"%s\" ran beside \"%s\"", loop,
           product);
    dlp_weights_release(packed);
    dlp_tensor_release(&input);
    dlp_tensor_release(&filters);
    dlp_tensor_release(&sums);
}
END_TEST

START_TEST(half_arithmetic_needs_the_extension_and_the_option) {
    dlp_context *context = target_context(_i);
    const bool has_it = dlp_context_device(context)->has_float16;
    const char *extensions = extensions_of(_i);
    ck_assert(!extensions || has_it == (strstr(extensions, "fp16") != NULL));
    for (int32_t is_asked = 0; is_asked < 2; is_asked++) {
        const char *loop =
            loop_of_product(context, DLP_FLOAT16, &(dlp_matmul_params){.half_arithmetic = is_asked});
        EXPECT((strcmp(loop, "neon fp16 gemm tiles") == 0) == (has_it && is_asked), "\"%s\" ran", loop);
    }
}
END_TEST

START_TEST(a_level_keeps_its_suffix_and_takes_no_other) {
    ck_assert_str_eq(dlp_context_device(target_context(_i))->schedule, target_at(_i)->variant);
    char name[32];
    snprintf(name, sizeof name, "%s-plainer", target_at(_i)->variant);
    dlp_context *context = NULL;
    EXPECT_INVALID(dlp_context_create(&(dlp_context_options){.device = "cpu", .cpu = name}, &context), name);
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, integers_take_the_best_multiplier, DLP_BACKEND_CPU);
    add_backend_test(tests, integer_depthwise_takes_dot_products_where_there_are_any, DLP_BACKEND_CPU);
    add_backend_test(tests, half_arithmetic_needs_the_extension_and_the_option, DLP_BACKEND_CPU);
    add_backend_test(tests, a_level_keeps_its_suffix_and_takes_no_other, DLP_BACKEND_CPU);
}
