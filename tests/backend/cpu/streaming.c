/* Processors write a job that outgrows their caches another way, which the random cases are too small to
 * reach. */
#include "support/compare.h"
#include "support/suite.h"

#include <string.h>

static void check(int32_t target, dlp_dtype dtype, dlp_shape shape, dlp_chain_step step) {
    const view_layout input = dense_layout(dtype, shape);
    forget_case();
    describe_case("%s on %s", dlp_shape_print(shape).text, target_at(target)->name);
    compare_layouts(target, &(test_job){&chain_operator, &(dlp_chain_params){&step, 1}, 1, 1}, &input);
}

START_TEST(runs_and_shuffles) {
    check(_i, DLP_INT64, DLP_SHAPE(7001, 301),
          (dlp_chain_step){.crop = &(dlp_crop_params){.offsets = DLP_INTS(1, 3)}});
    check(_i, DLP_INT32, DLP_SHAPE(1001, 1333, 3), (dlp_chain_step){.flip = &(dlp_flip_params){DLP_INTS(1)}});
    /* Rows that are whole cache lines skip the stage. */
    check(_i, DLP_INT64, DLP_SHAPE(1400, 1400), (dlp_chain_step){.flip = &(dlp_flip_params){DLP_INTS(1)}});
    check(_i, DLP_INT64, DLP_SHAPE(1, 2, 1000, 480),
          (dlp_chain_step){.resize = &(dlp_resize_params){2000, 960, .layout = DLP_NCHW}});
    check(_i, DLP_INT64, DLP_SHAPE(1500, 1401),
          (dlp_chain_step){.pad = &(dlp_pad_params){DLP_INTS(3, 1), DLP_INTS(2, 5), .value = 9}});
}
END_TEST

START_TEST(transposes) {
    const dlp_chain_step transpose = {.permute = &(dlp_permute_params){DLP_INTS(1, 0)}};
    check(_i, DLP_INT64, DLP_SHAPE(1451, 1409), transpose);
    check(_i, DLP_INT64, DLP_SHAPE(31, 65536), transpose);
    check(_i, DLP_INT64, DLP_SHAPE(3, 670001), transpose);
    check(_i, DLP_INT64, DLP_SHAPE(670001, 3), transpose);
}
END_TEST

/* A plan's first runs take turns with and without streaming. */
START_TEST(every_run_of_a_plan_gives_the_same) {
    enum {
        COUNT = 1 << 21,
        RUNS = 10
    };
    static int64_t numbers[COUNT];
    dlp_context *context = target_context(_i);
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_tensor_create(context, DLP_INT64, DLP_SHAPE(COUNT), NULL, &input));
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_flip(context, &input, &(dlp_flip_params){DLP_INTS(0)}, &output));
    EXPECT_OK(dlp_plan_end(context, &plan));
    for (int64_t run = 0; run < RUNS; run++) {
        for (int64_t i = 0; i < COUNT; i++)
            numbers[i] = run + i;
        EXPECT_OK(dlp_tensor_upload(&input, numbers, sizeof numbers));
        EXPECT_OK(dlp_plan_run(plan));
        EXPECT_OK(dlp_tensor_download(&output, numbers, sizeof numbers));
        int64_t right = 0;
        for (int64_t i = 0; i < COUNT; i++)
            right += numbers[COUNT - 1 - i] == run + i;
        ck_assert_int_eq(right, COUNT);
    }
    dlp_plan_release(plan);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
}
END_TEST

void add_tests(TCase *tests) {
    for (int32_t target = 0; target < target_count(); target++) {
        const char *variant = target_at(target)->variant;
        if (variant && (strcmp(variant, "cpu") == 0 || strncmp(variant, "avx", 3) == 0)) {
            tcase_add_loop_test(tests, runs_and_shuffles, target, target + 1);
            tcase_add_loop_test(tests, transposes, target, target + 1);
            tcase_add_loop_test(tests, every_run_of_a_plan_gives_the_same, target, target + 1);
        }
    }
}
