/* What a device says of itself, and what is then asked of it. */
#include "backend/opencl/posing.h"

static const driver_record *const record = &test_driver.record;

static const struct {
    const char *extensions;
    cl_device_fp_config lacks_config;
    bool has_float16, has_float64;
} claims[] = {
    {"cl_khr_fp16 cl_khr_fp64", 0, true, true},
    {"cl_khr_icd cl_khr_fp16 ", CL_FP_DENORM, true, false},
    {"cl_amd_fp64 cl_khr_fp16_more xcl_khr_fp64", 0, false, false},
    {"cl_khr_fp16 cl_khr_fp64", CL_FP_ROUND_TO_NEAREST, false, false},
};

START_TEST(a_type_needs_its_extension_and_a_sound_configuration) {
    driver_pose_as("mali-g610");
    test_driver.platforms[0].extensions = claims[_i].extensions;
    test_driver.platforms[0].lacks_config = claims[_i].lacks_config;
    dlp_context *context = posed_context();
    ck_assert_int_eq(dlp_context_device(context)->has_float16, claims[_i].has_float16);
    ck_assert_int_eq(dlp_context_device(context)->has_float64, claims[_i].has_float64);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(4));
    dlp_tensor output = {0};
    if (claims[_i].has_float64)
        EXPECT_OK(dlp_cast(context, &input, DLP_FLOAT64, &output));
    else
        EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_cast(context, &input, DLP_FLOAT64, &output), "cast", "Mali",
                       "float64");
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    release_posed(context);
}
END_TEST

START_TEST(an_embedded_device_has_64_bit_integers_only_if_it_says_so) {
    static dlp_selftest_report report;
    driver_pose_as("mali-g610");
    test_driver.platforms[0].is_embedded = CL_TRUE;
    test_driver.platforms[0].extensions = _i == 1 ? "cles_khr_int64" : "";
    test_driver.platforms[0].has_int64_feature = _i == 2;
    dlp_context *context = posed_context();
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(4));
    dlp_tensor output = {0};
    if (_i) {
        EXPECT_OK(dlp_cast(context, &input, DLP_INT64, &output));
    } else {
        EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_cast(context, &input, DLP_INT64, &output), "Mali", "64-bit");
        EXPECT_OK(dlp_selftest(context, &report));
        EXPECT_MENTION(report.text, "needs 64-bit integers");
        ck_assert_int_gt(report.passed, 50);
    }
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    release_posed(context);
}
END_TEST

START_TEST(correct_rounding_is_asked_for_where_the_device_has_it) {
    driver_pose_as("nvidia");
    test_driver.platforms[0].lacks_config = _i ? 0 : CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.no_disk_cache = true), &context));
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    float values[] = {49, 0x1p-20F, 1522756};
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(3), values, &input));
    EXPECT_OK(dlp_unary(context, &input, DLP_OP_SQRT, &output));
    EXPECT_OK(dlp_tensor_download(&output, values, sizeof values));
    ck_assert(values[0] == 7 && values[1] == 0x1p-10F && values[2] == 1234);
    ck_assert_int_eq(record->builds, 1);
    ck_assert_int_eq(record->rounding_builds, _i);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    release_posed(context);
}
END_TEST

START_TEST(only_what_the_host_may_map_is_in_host_memory) {
    driver_pose_as(_i ? "mali-g610" : "nvidia");
    dlp_context *context = posed_context();
    dlp_tensor matrix = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(8, 8), (float[64]){0}, &matrix));
    ck_assert_int_eq(record->host_buffers, _i);

    dlp_buffer *scratch = NULL;
    dlp_weights *weights = NULL;
    EXPECT_OK(dlp_buffer_create_for_kernels(context, 64, &scratch));
    EXPECT_OK(dlp_matmul_pack(context, &matrix, &(dlp_matmul_params){0}, &weights));
    ck_assert_int_ge(record->buffers, 3);
    ck_assert_int_eq(record->host_buffers, _i);
    dlp_weights_release(weights);
    dlp_buffer_release(scratch);
    dlp_tensor_release(&matrix);
    release_posed(context);
}
END_TEST

static dlp_status cast_to_six_types(void *user, dlp_context *context) {
    const dlp_dtype types[] = {DLP_FLOAT32, DLP_FLOAT16, DLP_INT8, DLP_UINT8, DLP_INT16, DLP_UINT16};
    dlp_status status = DLP_OK;
    for (int32_t i = 0; i < COUNT_OF(types) && status == DLP_OK; i++) {
        dlp_tensor output = {0};
        status = dlp_cast(context, user, types[i], &output);
        dlp_tensor_release(&output);
    }
    return status;
}

static const struct {
    const char *platform;
    int32_t asked, at_once;
} builders[] = {{"ARM Platform", 0, 1}, {"ARM Platform", 3, 3}, {"NVIDIA CUDA", 0, 4}, {"NVIDIA CUDA", 1, 1}};

START_TEST(builds_overlap_only_on_known_drivers_or_on_request) {
    driver_pose_as("mali-g610");
    test_driver.platforms[0].key = builders[_i].platform;
    test_driver.builds_to_gather = builders[_i].at_once;
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.no_disk_cache = true, .build_threads = builders[_i].asked),
                                 &context));
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(4));
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_record(context, cast_to_six_types, &input, &plan));
    ck_assert_int_eq(record->builds, 6);
    ck_assert_int_eq(record->most_building, builders[_i].at_once);
    dlp_plan_release(plan);
    dlp_tensor_release(&input);
    release_posed(context);
}
END_TEST

START_TEST(counts_out_of_range_are_refused) {
    dlp_context *context = NULL;
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT, dlp_context_create(&ON_TEST_DRIVER(.build_threads = 17), &context),
                   "build_threads", "16");
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT, dlp_context_create(&ON_TEST_DRIVER(.launch_items = -1), &context),
                   "launch_items");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_type_needs_its_extension_and_a_sound_configuration, 0, COUNT_OF(claims));
    tcase_add_loop_test(tests, an_embedded_device_has_64_bit_integers_only_if_it_says_so, 0, 3);
    tcase_add_loop_test(tests, correct_rounding_is_asked_for_where_the_device_has_it, 0, 2);
    tcase_add_loop_test(tests, only_what_the_host_may_map_is_in_host_memory, 0, 2);
    tcase_add_loop_test(tests, builds_overlap_only_on_known_drivers_or_on_request, 0, COUNT_OF(builders));
    tcase_add_test(tests, counts_out_of_range_are_refused);
}
