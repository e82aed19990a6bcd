/* A direct call may reuse an earlier one's launch, and a recorded call never does. So the two must agree
 * after any change of a parameter, a view or a buffer. */
#include "support/compare.h"
#include "support/suite.h"

#include <stdlib.h>

typedef dlp_status operator_call(dlp_context *context, const dlp_tensor *input, const void *params,
                                 dlp_tensor *output);

enum {
    HEIGHT = 24,
    WIDTH = 26,
    PITCH = 2 * WIDTH * 3,
    BYTES = (HEIGHT + 1) * PITCH,
};

/* Which bytes of a new buffer are the input. */
typedef struct input_view {
    dlp_shape shape;
    int64_t strides[DLP_MAX_RANK];
    int64_t offset;
} input_view;

static uint8_t *download(dlp_tensor *tensor, int64_t bytes) {
    uint8_t *data = allocate_bytes(bytes);
    EXPECT_OK(dlp_tensor_download(tensor, data, bytes));
    dlp_tensor_release(tensor);
    return data;
}

static void check(int32_t target, operator_call *call, const input_view *view, const void *params) {
    static random_source random = {1};
    uint8_t pixels[BYTES];
    random_fill(&random, pixels, BYTES);
    dlp_context *context = target_context(target);
    dlp_tensor whole = {0};
    dlp_tensor input;
    EXPECT_OK(dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(BYTES), pixels, &whole));
    EXPECT_OK(dlp_tensor_view(whole.buffer, view->offset, DLP_UINT8, view->shape, view->strides, &input));
    dlp_tensor direct = {0};
    dlp_tensor recorded = {0};
    dlp_plan *plan = NULL;
    EXPECT_OK(call(context, &input, params, &direct));
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(call(context, &input, params, &recorded));
    EXPECT_OK(dlp_plan_end(context, &plan));
    EXPECT_OK(dlp_plan_run(plan));
    dlp_plan_release(plan);
    const int64_t bytes = dlp_tensor_bytes(&direct);
    uint8_t *got = download(&direct, bytes);
    uint8_t *wanted = download(&recorded, bytes);
    expect_same_bytes("the direct result", got, wanted, bytes);
    free(got);
    free(wanted);
    dlp_tensor_release(&whole);
}

/* Calls with the `usual` parameters, and then with one of them changed. */
#define CHANGE(field, value)                                                                                 \
    (changed = usual, changed.field = (value), check_change(_i, call, &view, &usual, &changed, #field))

static void check_change(int32_t target, operator_call *call, const input_view *view, const void *usual,
                         const void *changed, const char *name) {
    forget_case();
    describe_case("%s changed", name);
    check(target, call, view, usual);
    check(target, call, view, changed);
}

static dlp_status resize(dlp_context *context, const dlp_tensor *input, const void *params,
                         dlp_tensor *output) {
    return dlp_resize(context, input, params, output);
}

static dlp_status resize_axes(dlp_context *context, const dlp_tensor *input, const void *params,
                              dlp_tensor *output) {
    return dlp_resize_axes(context, input, params, output);
}

static dlp_status preprocess(dlp_context *context, const dlp_tensor *input, const void *params,
                             dlp_tensor *output) {
    return dlp_preprocess(context, input, params, output);
}

START_TEST(a_resize_follows_its_parameters_and_its_view) {
    operator_call *call = resize;
    const input_view view = {DLP_SHAPE(1, HEIGHT, WIDTH, 3), {0, PITCH, 3, 1}, 0};
    dlp_resize_params usual = {.height = 17, .width = 22};
    dlp_resize_params changed;
    for (usual.mode = DLP_RESIZE_NEAREST; usual.mode <= DLP_RESIZE_CUBIC; usual.mode++) {
        CHANGE(align_corners, true);
        CHANGE(half_pixel_centers, true);
        CHANGE(match, DLP_MATCH_PILLOW);
        CHANGE(match, DLP_MATCH_OPENCV);
        CHANGE(antialias, usual.mode != DLP_RESIZE_NEAREST);
        CHANGE(layout, DLP_NCHW);
        CHANGE(width, 23);
        check(_i, call, &(input_view){view.shape, {0, PITCH, 3, 1}, 5}, &usual);
        check(_i, call, &(input_view){view.shape, {0, PITCH, 6, 1}, 0}, &usual);
        check(_i, call, &(input_view){DLP_SHAPE(1, HEIGHT - 1, WIDTH, 3), {0, PITCH, 3, 1}, 0}, &usual);
    }
}
END_TEST

START_TEST(a_resize_of_axes_follows_what_its_parameters_point_to) {
    operator_call *call = resize_axes;
    const input_view view = {DLP_SHAPE(HEIGHT, WIDTH), {PITCH, 1}, 0};
    float roi[] = {-0.2F, 0, 1, 1};
    dlp_resize_axes_params usual = {.sizes = DLP_INTS(17, 22),
                                    .mode = DLP_RESIZE_CUBIC,
                                    .coordinates = DLP_TF_CROP_AND_RESIZE,
                                    .roi = roi,
                                    .roi_count = COUNT_OF(roi)};
    dlp_resize_axes_params changed;
    const float coefficient = -0.5F;
    CHANGE(extrapolation_value, 9);
    CHANGE(exclude_outside, true);
    CHANGE(cubic_coefficient, &coefficient);
    CHANGE(antialias, true);
    roi[1] = 0.25F;
    check(_i, call, &view, &usual);
}
END_TEST

static dlp_status slice(dlp_context *context, const dlp_tensor *input, const void *index,
                        dlp_tensor *output) {
    dlp_slice_params params;
    EXPECT_OK(dlp_slice_parse(index, &params));
    return dlp_slice(context, input, &params, output);
}

START_TEST(a_slice_follows_its_index) {
    const input_view view = {DLP_SHAPE(HEIGHT, PITCH / 3, 3), {PITCH, 3, 1}, 0};
    static const char *const indices[] = {":, ::-1", ":, :, ::-1", "1:, :, ::-1", ":-1, :, ::-1",
                                          "::-1, :, ::-1"};
    for (int32_t i = 0; i < 2 * COUNT_OF(indices); i++)
        check(_i, slice, &view, indices[i % COUNT_OF(indices)]);
}
END_TEST

START_TEST(preprocessing_follows_its_parameters) {
    operator_call *call = preprocess;
    const input_view view = {DLP_SHAPE(HEIGHT, WIDTH), {PITCH, 1}, 0};
    dlp_region region = {2, 2, 8, 16};
    dlp_preprocess_params usual = {.height = 12,
                                   .width = 12,
                                   .pixels = DLP_PIXELS_NV12,
                                   .letterbox = true,
                                   .regions = &region,
                                   .region_count = 1};
    dlp_preprocess_params changed;
    CHANGE(pixels, DLP_PIXELS_NV21);
    CHANGE(matrix, DLP_BT709);
    CHANGE(full_range, true);
    CHANGE(filter, DLP_FILTER_CUBIC);
    CHANGE(letterbox, false);
    CHANGE(scale, 2);
    CHANGE(layout, DLP_NHWC);
    CHANGE(bgr, true);
    CHANGE(dtype, DLP_FLOAT16);
    for (int32_t c = 0; c < 3; c++) {
        CHANGE(border[c], 114);
        CHANGE(mean[c], 0.5F);
        CHANGE(std[c], 0.25F);
    }
    usual.dtype = DLP_UINT8;
    CHANGE(output_scale, 0.01F);
    CHANGE(zero_point, 3);
    int64_t *const sides[] = {&region.y, &region.x, &region.height, &region.width};
    for (int32_t i = 0; i < COUNT_OF(sides); i++) {
        check(_i, call, &view, &usual);
        *sides[i] += 2;
        check(_i, call, &view, &usual);
    }
}
END_TEST

void add_tests(TCase *tests) {
    for (int32_t target = 0; target < target_count(); target++)
        if (target_at(target)->backend == DLP_BACKEND_CPU) {
            tcase_add_loop_test(tests, a_resize_follows_its_parameters_and_its_view, target, target + 1);
            tcase_add_loop_test(tests, a_resize_of_axes_follows_what_its_parameters_point_to, target,
                                target + 1);
            tcase_add_loop_test(tests, a_slice_follows_its_index, target, target + 1);
            tcase_add_loop_test(tests, preprocessing_follows_its_parameters, target, target + 1);
        }
}
