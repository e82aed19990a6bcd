/* Operands are read through images where that pays and works, and as buffers elsewhere. */
#include "backend/opencl/posing.h"

enum {
    ROWS = 9,
    DEPTH = 24,
    COLUMNS = 21
};

static const driver_record *const record = &test_driver.record;

static dlp_tensor small_integers(dlp_context *context, dlp_dtype dtype, dlp_shape shape) {
    int32_t values[DEPTH * COLUMNS];
    for (int32_t i = 0; i < COUNT_OF(values); i++)
        values[i] = i * i % 7 - 3;
    dlp_tensor whole = {0};
    dlp_tensor made = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_INT32, shape, values, &whole));
    EXPECT_OK(dlp_cast(context, &whole, dtype, &made));
    dlp_tensor_release(&whole);
    return made;
}

static void multiply(dlp_context *context, dlp_dtype dtype) {
    dlp_tensor a = small_integers(context, dtype, DLP_SHAPE(ROWS, DEPTH));
    dlp_tensor b = small_integers(context, dtype, DLP_SHAPE(DEPTH, COLUMNS));
    dlp_tensor product = {0};
    dlp_tensor whole = {0};
    dlp_weights *packed = NULL;
    EXPECT_OK(dlp_matmul_pack(context, &b, &(dlp_matmul_params){0}, &packed));
    for (int32_t run = 0; run < 2; run++) {
        int32_t got[ROWS * COLUMNS];
        EXPECT_OK(dlp_matmul_packed(context, &a, packed, &(dlp_matmul_params){0}, &product));
        EXPECT_OK(dlp_cast(context, &product, DLP_INT32, &whole));
        EXPECT_OK(dlp_tensor_download(&whole, got, sizeof got));
        for (int32_t i = 0; i < ROWS * COLUMNS; i++) {
            int32_t wanted = 0;
            for (int32_t k = 0; k < DEPTH; k++) {
                const int32_t left = i / COLUMNS * DEPTH + k;
                const int32_t right = k * COLUMNS + i % COLUMNS;
                wanted += (left * left % 7 - 3) * (right * right % 7 - 3);
            }
            ck_assert_int_eq(got[i], wanted);
        }
    }
    dlp_weights_release(packed);
    dlp_tensor_release(&a);
    dlp_tensor_release(&b);
    dlp_tensor_release(&product);
    dlp_tensor_release(&whole);
}

static const struct {
    const char *pose, *paths;
    int64_t images;
} choices[] = {{"adreno-650", NULL, 2},
               {"adreno-650", "no-weight-images,no-input-images", 0},
               {"mali-g610", NULL, 0},
               {"mali-g610", "weight-images", 1},
               {"mali-g610", "input-images,no-sub-groups", 1}};

/* The first product has any trials. */
static int64_t count_images(dlp_context *context, dlp_dtype dtype) {
    multiply(context, dtype);
    const int64_t before = record->images;
    multiply(context, dtype);
    return record->images - before;
}

START_TEST(the_family_or_the_option_chooses) {
    driver_pose_as(choices[_i].pose);
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.paths = choices[_i].paths), &context));
    ck_assert_int_eq(count_images(context, DLP_FLOAT32), choices[_i].images);
    ck_assert_int_eq(count_images(context, DLP_FLOAT16), choices[_i].images);
    release_posed(context);
}
END_TEST

/* Both casts, the packing and the product need as many programs either way. */
START_TEST(images_that_work_cost_one_more_program) {
    int64_t programs[2];
    for (int32_t i = 0; i < 2; i++) {
        driver_pose_as("adreno-650");
        dlp_context *context = NULL;
        EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.paths = choices[i].paths), &context));
        multiply(context, _i ? DLP_FLOAT16 : DLP_FLOAT32);
        programs[i] =
            dlp_context_stats(context).programs_compiled + dlp_context_stats(context).programs_loaded;
        release_posed(context);
    }
    ck_assert_int_eq(programs[0], programs[1] + 1);
}
END_TEST

START_TEST(images_that_fail_their_trial_are_not_used) {
    driver_pose_as("adreno-650");
    test_driver.misreads_images = _i == 0;
    test_driver.lacks_image_formats = _i == 1;
    test_driver.broken_text = _i == 2 ? "image1d_buffer_t" : NULL;
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.no_disk_cache = true), &context));
    ck_assert_int_eq(count_images(context, DLP_FLOAT32), 0);
    ck_assert_int_eq(dlp_context_stats(context).fallback_launches, 0);
    release_posed(context);
}
END_TEST

START_TEST(an_unknown_path_is_refused) {
    dlp_context *context = NULL;
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT, dlp_context_create(&ON_TEST_DRIVER(.paths = "texture"), &context),
                   "texture");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_family_or_the_option_chooses, 0, COUNT_OF(choices));
    tcase_add_loop_test(tests, images_that_work_cost_one_more_program, 0, 2);
    tcase_add_loop_test(tests, images_that_fail_their_trial_are_not_used, 0, 3);
    tcase_add_test(tests, an_unknown_path_is_refused);
}
