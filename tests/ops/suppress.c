#include "support/gemms.h"
#include "support/host_array.h"
#include "support/nearly.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>

#define PARAMS(...) (&(dlp_suppress_params){__VA_ARGS__})

static dlp_status run(dlp_context *context, const dlp_tensor *inputs, const void *params,
                      dlp_tensor *output) {
    return dlp_suppress(context, &inputs[0], &inputs[1], params, output);
}

/* The second box shares a third of its union with each of its neighbours, which only touch each other. The
 * last is the upper half of the first, by its other two corners. */
static void make_example(dlp_context *context, dlp_tensor inputs[2]) {
    inputs[0] = FLOAT_TENSOR(context, DLP_SHAPE(1, 4, 4), 0, 0, 2, 2, 0, 1, 2, 3, 0, 2, 2, 4, 1, 0, 0, 2);
    inputs[1] = FLOAT_TENSOR(context, DLP_SHAPE(1, 2, 4), 9, 8, 7, 6, NAN, -INFINITY, 5, 5);
}

#define EXPECT_KEPT(params, ...)                                                                             \
    do {                                                                                                     \
        dlp_tensor kept = {0};                                                                               \
        EXPECT_OK(run(target_context(_i), inputs, params, &kept));                                           \
        EXPECT_VALUES(&kept, __VA_ARGS__);                                                                   \
        dlp_tensor_release(&kept);                                                                           \
    } while (0)

START_TEST(only_a_kept_box_suppresses_and_both_thresholds_are_strict) {
    dlp_tensor inputs[2];
    make_example(target_context(_i), inputs);
    EXPECT_KEPT(PARAMS(INT64_MAX, .iou_threshold = 0), 0, 2, -1, -1, 2, 3, -1, -1);
    EXPECT_KEPT(PARAMS(4, .iou_threshold = 0.49F), 0, 1, 2, -1, 2, 3, 1, -1);
    EXPECT_KEPT(PARAMS(4, .iou_threshold = 0.5F), 0, 1, 2, 3, 2, 3, 1, -1);
    EXPECT_KEPT(PARAMS(1, .iou_threshold = 1), 0, 2);
    EXPECT_KEPT(PARAMS(3, 1, true, .score_threshold = 7), 0, 1, -1, -1, -1, -1);
    dlp_tensor_release(&inputs[0]);
    dlp_tensor_release(&inputs[1]);
}
END_TEST

START_TEST(mistakes_are_named) {
    dlp_shape shape;
    const dlp_shape boxes = DLP_SHAPE(2, 5, 4);
    const dlp_shape scores = DLP_SHAPE(2, 3, 5);
    const int64_t many = INT64_C(1) << 31;
    EXPECT_INVALID(dlp_suppress_shape(boxes, DLP_SHAPE(2, 5, 3), PARAMS(0), &shape), "(B, C, N)");
    EXPECT_INVALID(dlp_suppress_shape(boxes, SCALAR_SHAPE, PARAMS(0), &shape), "(B, C, N)");
    EXPECT_INVALID(dlp_suppress_shape(boxes, scores, PARAMS(.max_kept = -1), &shape), "max_kept");
    EXPECT_INVALID(dlp_suppress_shape(boxes, scores, PARAMS(.iou_threshold = 2), &shape), "iou_threshold");
    EXPECT_INVALID(dlp_suppress_shape(boxes, scores, PARAMS(.iou_threshold = NAN), &shape), "iou_threshold");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_suppress_shape(boxes, scores, PARAMS(.reserved[2] = 1), &shape),
                   "reserved");
    EXPECT_FAILURE(DLP_UNSUPPORTED,
                   dlp_suppress_shape(DLP_SHAPE(1, many, 4), DLP_SHAPE(1, 1, many), PARAMS(0), &shape),
                   "32 bits");
    dlp_context *context = reference_context();
    dlp_tensor inputs[] = {counting_tensor(context, boxes), counting_tensor(context, scores)};
    dlp_tensor output = {0};
    EXPECT_INVALID(run(context, inputs, PARAMS(.max_kept = 1), &output), "boxes", "float32");
    EXPECT_INVALID(run(context, inputs, NULL, &output), "params");
    dlp_tensor_release(&inputs[0]);
    dlp_tensor_release(&inputs[1]);
}
END_TEST

/* Whole numbers up to `most`, so that many are equal, and a few that are not finite. */
static host_array random_levels(random_source *random, dlp_shape shape, int64_t most) {
    const host_array array = random_array(random, DLP_FLOAT32, shape);
    float *values = (float *)array.data;
    for (int64_t i = 0; i < dlp_shape_total_size(shape); i++)
        values[i] = isfinite(values[i]) ? (float)random_between(random, -most, most) : values[i];
    return array;
}

static void check_random(random_case *drawn) {
    /* No overlap of such boxes is so near one of these that a rough division would matter. */
    static const float thresholds[] = {0, 0.1234567F, 0.4567891F, 0.8765432F};
    random_source *random = &drawn->random;
    const int64_t boxes =
        random_chance(random, 5)
            ? 0
            : random_length(random, target_at(drawn->target)->backend == DLP_BACKEND_OPENCL ? 400 : 100);
    dlp_suppress_params params = {.max_kept = random_between(random, 0, boxes + 2)};
    params.iou_threshold = RANDOM_PICK(random, thresholds);
    params.has_score_threshold = random_chance(random, 50);
    params.score_threshold = (float)random_between(random, -100, 100);
    const int64_t batch = random_between(random, 1, 2);
    const int64_t classes = random_between(random, 1, 3);
    host_array inputs[] = {random_levels(random, DLP_SHAPE(batch, boxes, 4), 30),
                           random_levels(random, DLP_SHAPE(batch, classes, boxes), 100)};
    compare_arrays(drawn->target, draws_everything(drawn) ? random : NULL,
                   &(array_job){run, &params, inputs, 2}, (float_margin){0});
    free_arrays(inputs, 2);
}

START_TEST(random_views_match_the_reference) {
    for_sampled_cases(_i, "suppress", check_random);
}
END_TEST

/* The places are filled by two launches. The boxes come in pairs that lie apart, with falling scores. */
START_TEST(a_long_list_goes_on_from_launch_to_launch) {
    const int64_t pairs = 2000;
    host_array arrays[] = {new_array(DLP_FLOAT32, DLP_SHAPE(1, 2 * pairs, 4)),
                           new_array(DLP_FLOAT32, DLP_SHAPE(1, 1, 2 * pairs)),
                           {0}};
    for (int64_t i = 0; i < 2 * pairs; i++) {
        const float left = (float)(i - i % 2);
        memcpy((float *)arrays[0].data + 4 * i, (float[]){0, left, 1, left + 1}, 4 * sizeof(float));
        ((float *)arrays[1].data)[i] = (float)-i;
    }
    arrays[2] = run_dense(target_context(_i), &(array_job){run, PARAMS(.max_kept = pairs + 9), arrays, 2});
    for (int32_t i = 0; i < pairs + 9; i++)
        EXPECT(((int32_t *)arrays[2].data)[i] == (i < pairs ? 2 * i : -1), "place %" PRId32 " is wrong", i);
    free_arrays(arrays, 3);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, only_a_kept_box_suppresses_and_both_thresholds_are_strict);
    tcase_add_test(tests, mistakes_are_named);
    add_target_test(tests, random_views_match_the_reference);
    add_backend_test(tests, a_long_list_goes_on_from_launch_to_launch, DLP_BACKEND_OPENCL);
}
