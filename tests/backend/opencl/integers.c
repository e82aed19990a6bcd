/* Integer layers on devices that lack what the usual one has, or that claim more. */
#include "backend/opencl/posing.h"

#include <math.h>

enum {
    DEPTH = 16,
    LEVELS = 256,
    NEIGHBOURS = 5,
    COLUMNS = LEVELS * NEIGHBOURS
};

/* Each sum is 0, so each output is its residual, quantised. The residuals lie around the ties between levels,
 * where the last bit of a quotient shows. */
static void expect_ties_round_as_in_c(dlp_context *context, float scale) {
    static const uint8_t zeros[DEPTH * COLUMNS];
    float values[COLUMNS];
    for (int32_t i = 0; i < COLUMNS; i++) {
        const int32_t level = i / NEIGHBOURS - 128;
        values[i] = ((float)level + 0.5F) * scale;
        for (int32_t away = (i % NEIGHBOURS + 1) / 2; away > 0; away--)
            values[i] = nextafterf(values[i], i % NEIGHBOURS % 2 ? INFINITY : -INFINITY);
    }
    dlp_tensor tensors[4] = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(1, DEPTH), zeros, &tensors[0]));
    EXPECT_OK(dlp_tensor_create(context, DLP_INT8, DLP_SHAPE(DEPTH, COLUMNS), zeros, &tensors[1]));
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(COLUMNS), values, &tensors[2]));
    const dlp_quantized_layer layer = {
        .input.scale = 1, .weights.scale = 1, .output = {DLP_INT8, .scale = scale}};
    const dlp_matmul_params params = {.epilogue.residual = &tensors[2], .quantized = &layer};
    EXPECT_OK(dlp_matmul(context, &tensors[0], &tensors[1], &params, &tensors[3]));
    int8_t got[COLUMNS];
    EXPECT_OK(dlp_tensor_download(&tensors[3], got, sizeof got));
    for (int32_t i = 0; i < COLUMNS; i++)
        EXPECT(got[i] == (int32_t)fminf(fmaxf(nearbyintf(values[i] / scale), INT8_MIN), INT8_MAX),
               "%a / %a became %d", (double)values[i], (double)scale, got[i]);
    for (int32_t i = 0; i < COUNT_OF(tensors); i++)
        dlp_tensor_release(&tensors[i]);
}

START_TEST(quantising_needs_no_correctly_rounded_division) {
    static const float scales[] = {0.07F, -0.3F, 1, 0x1.fffffep-1F, 0x1.000002p9F, 3e-30F, 7e30F};
    driver_pose_as("mali-g610");
    test_driver.platforms[0].lacks_config = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    dlp_context *context = posed_context();
    ck_assert(!dlp_context_device(context)->rounds_division);
    for (int32_t i = 0; i < COUNT_OF(scales); i++)
        expect_ties_round_as_in_c(context, scales[i]);
    release_posed(context);
}
END_TEST

static const struct {
    const char *extension, *text;
} dot_forms[] = {{"cl_khr_integer_dot_product", "#define DOT_FORM 1"},
                 {"cl_arm_integer_dot_product_int8", "#define DOT_FORM 3"}};

START_TEST(dot_products_that_fail_their_trial_are_not_used) {
    driver_pose_as("mali-g610");
    test_driver.platforms[0].extensions = dot_forms[_i].extension;
    test_driver.broken_text = dot_forms[_i].text;
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.no_disk_cache = true), &context));
    ck_assert(dlp_context_device(context)->usual_paths & DLP_PATH_INTEGER_DOTS);
    expect_ties_round_as_in_c(context, 1);
    ck_assert_int_eq(test_driver.record.broken_builds, 1);
    ck_assert(!(dlp_context_device(context)->paths & DLP_PATH_INTEGER_DOTS));
    ck_assert_int_eq(dlp_context_stats(context).fallback_launches, 0);
    release_posed(context);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, quantising_needs_no_correctly_rounded_division);
    tcase_add_loop_test(tests, dot_products_that_fail_their_trial_are_not_used, 0, COUNT_OF(dot_forms));
}
