#include "support/compare.h"
#include "support/host_array.h"
#include "support/samples.h"
#include "support/suite.h"

#include <math.h>

#define MAX_REGIONS 3

/* The frame's chroma planes are its further inputs. */
typedef struct planar_params {
    dlp_preprocess_params params;
    int32_t chroma_planes;
} planar_params;

static dlp_preprocess_params with_planes(const planar_params *planar, const dlp_tensor *inputs) {
    dlp_preprocess_params params = planar->params;
    for (int32_t i = 0; i < planar->chroma_planes; i++)
        params.chroma[i] = &inputs[1 + i];
    return params;
}

static dlp_status planar_run(dlp_context *context, const dlp_tensor *inputs, const void *planar,
                             dlp_tensor *output) {
    const dlp_preprocess_params params = with_planes(planar, inputs);
    return dlp_preprocess(context, inputs, &params, output);
}

static dlp_status planar_shape(const dlp_shape *inputs, const void *planar, dlp_shape *output) {
    const dlp_tensor planes[] = {{.shape = inputs[0]}, {.shape = inputs[1]}, {.shape = inputs[2]}};
    const dlp_preprocess_params params = with_planes(planar, planes);
    return dlp_preprocess_shape(inputs[0], &params, output);
}

static const test_operator planar_operator = {planar_run, planar_shape, NULL};

static dlp_tensor bytes_tensor(int32_t target, dlp_shape shape, const uint8_t *data) {
    dlp_tensor tensor = {0};
    EXPECT_OK(dlp_tensor_create(target_context(target), DLP_UINT8, shape, data, &tensor));
    return tensor;
}

/* The caller releases the result, which must have taken one launch. */
static dlp_tensor preprocessed(int32_t target, dlp_shape shape, const uint8_t *data,
                               dlp_preprocess_params params) {
    dlp_context *context = target_context(target);
    dlp_tensor frame = bytes_tensor(target, shape, data);
    dlp_tensor output = {0};
    const int64_t launches = dlp_context_stats(context).launches;
    EXPECT_OK(dlp_preprocess(context, &frame, &params, &output));
    ck_assert_int_eq(dlp_context_stats(context).launches - launches, 1);
    dlp_tensor_release(&frame);
    return output;
}

static dlp_status validate(dlp_shape frame, dlp_preprocess_params params) {
    params.height = params.width = 8;
    return dlp_preprocess_shape(frame, &params, &(dlp_shape){0});
}

START_TEST(normalises_the_picture_and_its_border_in_either_order) {
    dlp_preprocess_params params = {
        1, 2, .letterbox = true, .border = {0, 51, 255}, .mean = {0.5F, 0, 1}, .std = {0.25F, 0, -2}};
    dlp_tensor planes = preprocessed(_i, DLP_SHAPE(1, 1, 3), (uint8_t[]){255, 102, 0}, params);
    EXPECT_SHAPE(planes.shape, DLP_SHAPE(1, 3, 1, 2));
    EXPECT_SAMPLES(&planes, 1e-6, 2, -2, 0.4F, 0.2F, 0.5F, 0);
    params.bgr = true;
    params.layout = DLP_NHWC;
    dlp_tensor pixels = preprocessed(_i, DLP_SHAPE(1, 1, 3), (uint8_t[]){255, 102, 0}, params);
    EXPECT_SAMPLES(&pixels, 1e-6, 0.5F, 0.4F, 2, 0, 0.2F, -2);
    dlp_tensor_release(&planes);
    dlp_tensor_release(&pixels);
}
END_TEST

START_TEST(each_matrix_and_range_gives_its_own_colours) {
    /* Y, U and V of the colour (200, 100, 50), from the standards' equations, rounded. */
    static const uint8_t coded[2][2][3] = {{{123, 91, 175}, {124, 86, 182}},
                                           {{117, 96, 174}, {118, 92, 180}}};
    for (int32_t i = 0; i < 8; i++) {
        const dlp_preprocess_params params = {
            1, 1, DLP_PIXELS_YUYV, (dlp_yuv_matrix)(i & 1), .full_range = i & 2, .scale = 1, .bgr = i & 4};
        const uint8_t *yuv = coded[params.matrix][params.full_range];
        dlp_tensor colour =
            preprocessed(_i, DLP_SHAPE(1, 4), (uint8_t[]){yuv[0], yuv[1], yuv[0], yuv[2]}, params);
        EXPECT_SAMPLES(&colour, 1.5, params.bgr ? 50 : 200, 100, params.bgr ? 200 : 50);
        dlp_tensor_release(&colour);
    }
}
END_TEST

START_TEST(separate_planes_may_have_odd_sizes) {
    dlp_tensor u = bytes_tensor(_i, DLP_SHAPE(1, 2), (uint8_t[]){128, 178});
    dlp_tensor v = bytes_tensor(_i, DLP_SHAPE(1, 2), (uint8_t[]){138, 128});
    dlp_tensor pairs = bytes_tensor(_i, DLP_SHAPE(1, 2, 2), (uint8_t[]){138, 128, 128, 178});
    const dlp_preprocess_params forms[] = {
        {1, 3, DLP_PIXELS_I420, .full_range = true, .chroma = {&u, &v}, .scale = 1},
        {1, 3, DLP_PIXELS_NV21, .full_range = true, .chroma = {&pairs}, .scale = 1}};
    for (int32_t i = 0; i < COUNT_OF(forms); i++) {
        dlp_tensor planes = preprocessed(_i, DLP_SHAPE(1, 3), (uint8_t[]){10, 20, 30}, forms[i]);
        EXPECT_SAMPLES(&planes, 0.01, 24.02F, 34.02F, 30, 2.86F, 12.86F, 12.79F, 10, 20, 118.6F);
        dlp_tensor_release(&planes);
    }
    dlp_tensor_release(&u);
    dlp_tensor_release(&v);
    dlp_tensor_release(&pairs);
}
END_TEST

START_TEST(regions_make_a_batch_and_read_nothing_around_them) {
    const dlp_region regions[] = {{0, 1, 1, 2}, {1, 0, 1, 1}};
    const dlp_preprocess_params params = {
        1, 4, DLP_PIXELS_GREY, .regions = regions, .region_count = 2, .dtype = DLP_UINT8};
    dlp_tensor batch = preprocessed(_i, DLP_SHAPE(2, 4), (uint8_t[]){99, 0, 8, 99, 5, 99, 99, 99}, params);
    EXPECT_SHAPE(batch.shape, DLP_SHAPE(2, 3, 1, 4));
    EXPECT_SAMPLES(&batch, 0, 0, 2, 6, 8, 0, 2, 6, 8, 0, 2, 6, 8, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5);
    dlp_tensor_release(&batch);
}
END_TEST

START_TEST(a_tiny_output_scale_saturates) {
    uint8_t levels[32];
    memset(levels, 200, sizeof levels);
    const dlp_preprocess_params params = {1, 32, DLP_PIXELS_GREY, .dtype = DLP_UINT8, .output_scale = 1e-12F};
    dlp_tensor result = preprocessed(_i, DLP_SHAPE(1, 32), levels, params);
    host_array array = download_array(&result);
    memset(levels, UINT8_MAX, sizeof levels);
    ck_assert_mem_eq(array.data, levels, sizeof levels);
    free_arrays(&array, 1);
}
END_TEST

/* Every level, at a scale that saturates both ends and makes ties. */
START_TEST(writes_a_quantised_input) {
    uint8_t levels[256];
    for (int32_t i = 0; i < COUNT_OF(levels); i++)
        levels[i] = (uint8_t)i;
    dlp_preprocess_params params = {1, 255, DLP_PIXELS_GREY, .scale = 0.75F, .mean = {96, 90, 100}};
    dlp_tensor floats = preprocessed(_i, DLP_SHAPE(1, 255), levels, params);
    for (int32_t is_signed = 0; is_signed < 2; is_signed++) {
        params.dtype = is_signed ? DLP_INT8 : DLP_UINT8;
        params.output_scale = 0.5F;
        params.zero_point = is_signed ? -4 : 130;
        const dlp_quantization quantization = {
            .dtype = params.dtype, .scale = 0.5F, .zero_point = params.zero_point};
        dlp_tensor tensors[2] = {preprocessed(_i, DLP_SHAPE(1, 255), levels, params)};
        EXPECT_OK(dlp_quantize(target_context(_i), &floats, &quantization, &tensors[1]));
        host_array arrays[] = {download_array(&tensors[0]), download_array(&tensors[1])};
        expect_arrays_agree(&arrays[0], &arrays[1], (float_margin){0});
        free_arrays(arrays, COUNT_OF(arrays));
    }
    dlp_tensor_release(&floats);
    params.zero_point = 128;
    EXPECT_INVALID(validate(DLP_SHAPE(1, 255), params), "zero_point 128", "int8");
    params.dtype = DLP_FLOAT32;
    EXPECT_INVALID(validate(DLP_SHAPE(1, 255), params), "output_scale 0.5", "float32");
}
END_TEST

START_TEST(boxes_map_back_through_the_letterbox_and_the_crop) {
    const dlp_region regions[] = {{0, 0, 1080, 1920}, {100, 200, 400, 100}};
    const dlp_preprocess_params params = {
        640, 640, DLP_PIXELS_NV12, .regions = regions, .region_count = 2, .letterbox = true};
    const dlp_shape frame = DLP_SHAPE(1620, 1920);
    const dlp_box found = {320, 140, 700, 320};
    const dlp_box wanted[] = {{960, 0, 1920, 540}, {250, 187.5F, 300, 300}};
    dlp_frame_transform transform;
    for (int32_t i = 0; i < 2; i++) {
        EXPECT_OK(dlp_preprocess_transform(frame, &params, i, &transform));
        const dlp_box box = dlp_box_to_frame(transform, found);
        ck_assert_float_eq(box.left, wanted[i].left);
        ck_assert_float_eq(box.top, wanted[i].top);
        ck_assert_float_eq(box.right, wanted[i].right);
        ck_assert_float_eq(box.bottom, wanted[i].bottom);
    }
    EXPECT_INVALID(dlp_preprocess_transform(frame, &params, 2, &transform), "index 2");
}
END_TEST

START_TEST(a_frame_that_does_not_fit_is_refused_with_the_reason) {
    typedef dlp_preprocess_params params;
    const dlp_tensor plane = {.shape = DLP_SHAPE(2, 2, 2)};
    EXPECT_INVALID(validate(DLP_SHAPE(4, 4, 4), (params){0}), "preprocess", "(4,4,4)", "RGB", "(H,W,3)");
    EXPECT_INVALID(validate(DLP_SHAPE(2, 4, 4, 3), (params){0}), "(2,4,4,3)");
    EXPECT_INVALID(validate(DLP_SHAPE(0, 4, 3), (params){0}), "(0,4,3)", "of 0");
    EXPECT_INVALID(validate(DLP_SHAPE(7, 4), (params){.pixels = DLP_PIXELS_NV12}), "7 rows", "NV12", "H*3/2");
    EXPECT_INVALID(validate(DLP_SHAPE(6, 5), (params){.pixels = DLP_PIXELS_I420}), "5 pixels", "even width");
    EXPECT_INVALID(validate(DLP_SHAPE(6, 6), (params){.pixels = DLP_PIXELS_YUYV}), "3 pixels", "even width");
    EXPECT_INVALID(validate(DLP_SHAPE(4, 6), (params){.pixels = DLP_PIXELS_NV12, .chroma = {&plane}}),
                   "chroma[0]", "(2,2,2)", "(2,3,2)");
    EXPECT_INVALID(validate(DLP_SHAPE(4, 4), (params){.pixels = DLP_PIXELS_I420, .chroma = {&plane}}),
                   "chroma[1] is NULL");
    EXPECT_INVALID(validate(DLP_SHAPE(4, 4, 3), (params){.chroma = {&plane}}), "chroma[0] is set", "RGB");
}
END_TEST

START_TEST(refusals_name_the_argument_and_its_value) {
    typedef dlp_preprocess_params params;
    const dlp_shape frame = DLP_SHAPE(4, 6, 3);
    EXPECT_INVALID(dlp_preprocess_shape(frame, &(params){.width = 3}, &(dlp_shape){0}), "height 0");
    EXPECT_INVALID(validate(frame, (params){.pixels = (dlp_pixels)20}), "pixels", "20");
    EXPECT_INVALID(validate(frame, (params){.matrix = (dlp_yuv_matrix)2}), "matrix", "2");
    EXPECT_INVALID(validate(frame, (params){.filter = (dlp_filter)4}), "filter", "4");
    EXPECT_INVALID(validate(frame, (params){.std = {1, INFINITY}}), "channel 1", "inf");
    EXPECT_INVALID(validate(frame, (params){.region_count = 1}), "regions", "NULL");
    EXPECT_INVALID(validate(frame, (params){.regions = &(dlp_region){1, 0, 4, 6}, .region_count = 1}),
                   "region 0", "leaves", "4x6");
    EXPECT_INVALID(validate(frame, (params){.regions = &(dlp_region){0, 0, 0, 6}, .region_count = 1}),
                   "no pixel");
    EXPECT_FAILURE(DLP_UNSUPPORTED, validate(frame, (params){.dtype = DLP_INT32}), "dtype", "int32");

    dlp_context *context = reference_context();
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(1, 2, 2, 3));
    const params same = {2, 2, .dtype = DLP_UINT8, .layout = DLP_NHWC};
    EXPECT_INVALID(dlp_preprocess(context, &input, &same, &(dlp_tensor){0}), "frame", "int32");
    input.dtype = DLP_UINT8;
    EXPECT_INVALID(dlp_preprocess(context, &input, &same, &input), "overlaps");
    dlp_tensor_release(&input);
}
END_TEST

static void check_recorded(const recorded_case *recorded) {
    const dlp_ints size = case_ints(recorded, "size");
    const dlp_ints crop = case_ints(recorded, "crop");
    const dlp_region region = {crop.values[0], crop.values[1], crop.values[2], crop.values[3]};
    const uint8_t border = (uint8_t)case_int(recorded, "letterbox");
    const dlp_preprocess_params params = {
        .height = size.values[0],
        .width = size.values[1],
        .pixels =
            (dlp_pixels)read_choice(recorded->call, "pixels", "rgb|bgr|rgba|bgra|grey|nv12|nv21|i420|yuyv"),
        .regions = crop.count > 0 ? &region : NULL,
        .region_count = crop.count > 0,
        .letterbox = case_has(recorded, "letterbox"),
        .border = {border, border, border},
        .scale = 1,
        .layout = DLP_NHWC};
    dlp_context *context = target_context(recorded->target);
    dlp_tensor frame = noise_tensor(context, DLP_UINT8, recorded_input_shape(recorded));
    dlp_tensor output = {0};
    EXPECT_OK(dlp_preprocess(context, &frame, &params, &output));
    /* OpenCV rounds the converted frame to bytes. */
    expect_recorded_samples(recorded, &output, params.pixels >= DLP_PIXELS_NV12 ? 1 : 255e-5);
    dlp_tensor_release(&frame);
    dlp_tensor_release(&output);
}

START_TEST(recorded_cases) {
    for_each_recorded_case(_i, "resample_frames", check_recorded);
}
END_TEST

/* Makes the sides even where the format needs it. */
static void random_planes(random_source *random, planar_params *planar, dlp_region *whole,
                          dlp_shape *shapes) {
    static const int64_t channels[] = {3, 3, 4, 4, 1, 1, 1, 1, 2};
    const dlp_pixels pixels = planar->params.pixels;
    const bool is_420 = pixels >= DLP_PIXELS_NV12 && pixels <= DLP_PIXELS_I420;
    if (is_420 && random_chance(random, 40)) {
        planar->chroma_planes = pixels == DLP_PIXELS_I420 ? 2 : 1;
        shapes[0] = DLP_SHAPE(whole->height, whole->width);
        shapes[1] = shapes[2] =
            DLP_SHAPE((whole->height + 1) / 2, (whole->width + 1) / 2, 2 / planar->chroma_planes);
        return;
    }
    whole->height += is_420 ? whole->height % 2 : 0;
    whole->width += pixels >= DLP_PIXELS_NV12 ? whole->width % 2 : 0;
    shapes[0] = DLP_SHAPE(is_420 ? whole->height * 3 / 2 : whole->height, whole->width, channels[pixels]);
}

static void check_random(random_case *drawn) {
    random_source *random = &drawn->random;
    dlp_region regions[MAX_REGIONS];
    planar_params planar = {{.border = {9, 114, 250}, .mean = {0.4F, 0.5F, 0.6F}, .std = {1, -1.5F, 2}}, 0};
    dlp_preprocess_params *params = &planar.params;
    const double tolerance = draw_filtered_type(drawn);
    params->dtype = drawn->dtype;
    drawn->dtype = DLP_UINT8;
    params->pixels = (dlp_pixels)random_between(random, 0, DLP_PIXELS_YUYV);
    params->filter = random_chance(random, 50) ? DLP_FILTER_LINEAR : (dlp_filter)random_between(random, 1, 3);
    params->letterbox = random_chance(random, 50);
    params->layout = random_chance(random, 50) ? DLP_NHWC : DLP_NCHW;
    params->bgr = random_chance(random, 30);
    const int64_t pixels = drawn->elements / 4 + 1;
    dlp_region whole = {.width = random_length(random, pixels)};
    whole.height = random_length(random, pixels / whole.width);
    params->width = random_length(random, pixels);
    params->height = random_length(random, pixels / params->width);
    dlp_shape shapes[3] = {{0}};
    random_planes(random, &planar, &whole, shapes);
    params->region_count = (int32_t)random_between(random, 0, MAX_REGIONS);
    params->regions = params->region_count > 0 ? regions : NULL;
    for (dlp_region *region = regions; region < regions + params->region_count; region++) {
        region->height = random_between(random, 1, whole.height);
        region->width = random_between(random, 1, whole.width);
        region->y = random_between(random, 0, whole.height - region->height);
        region->x = random_between(random, 0, whole.width - region->width);
    }
    describe_case("pixels=%d filter=%d letterbox=%d", params->pixels, params->filter, params->letterbox);
    compare_random_views_within(drawn, &(test_job){&planar_operator, &planar, 1 + planar.chroma_planes, 1},
                                shapes, tolerance);
}

START_TEST(random_cases) {
    for_each_random_case(_i, "preprocess", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, normalises_the_picture_and_its_border_in_either_order);
    add_target_test(tests, each_matrix_and_range_gives_its_own_colours);
    add_target_test(tests, separate_planes_may_have_odd_sizes);
    add_target_test(tests, regions_make_a_batch_and_read_nothing_around_them);
    add_target_test(tests, a_tiny_output_scale_saturates);
    add_target_test(tests, writes_a_quantised_input);
    tcase_add_test(tests, boxes_map_back_through_the_letterbox_and_the_crop);
    tcase_add_test(tests, a_frame_that_does_not_fit_is_refused_with_the_reason);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
