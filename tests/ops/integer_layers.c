/* Convolutions and products of bytes. The sums are checked against a float layer on the same integers, each
 * step of the epilogue against a worked example, and every target against the reference's bits. */
#include "support/gemms.h"
#include "support/host_array.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    INPUT,
    WEIGHTS,
    SCALES,
    ZERO_POINTS,
    BIAS,
    RESIDUAL,
    INPUT_SCALE,
    INPUT_ZERO_POINT,
    OPERANDS
};

typedef struct layer_case {
    bool is_conv, packed, has[OPERANDS];
    dlp_conv_params conv;
    dlp_matmul_params matmul;
    dlp_epilogue epilogue;
    dlp_quantized_layer quantized;
    host_array arrays[OPERANDS];
} layer_case;

static dlp_status run_layer(dlp_context *context, const layer_case *test, const dlp_tensor *input,
                            const dlp_tensor *weights, const dlp_quantized_layer *quantized,
                            dlp_epilogue epilogue, dlp_tensor *output) {
    dlp_conv_params conv = test->conv;
    dlp_matmul_params matmul = test->matmul;
    conv.quantized = matmul.quantized = quantized;
    conv.epilogue = matmul.epilogue = epilogue;
    if (!test->packed || context == reference_context())
        return test->is_conv ? dlp_conv(context, input, weights, &conv, output)
                             : dlp_matmul(context, input, weights, &matmul, output);
    dlp_weights *packed = NULL;
    EXPECT_OK(test->is_conv ? dlp_conv_pack(context, weights, &conv, &packed)
                            : dlp_matmul_pack(context, weights, &matmul, &packed));
    const dlp_status status = test->is_conv ? dlp_conv_packed(context, input, packed, &conv, output)
                                            : dlp_matmul_packed(context, input, packed, &matmul, output);
    dlp_weights_release(packed);
    return status;
}

static dlp_quantized_layer attach(const layer_case *test, const dlp_tensor *inputs) {
    dlp_quantized_layer quantized = test->quantized;
    quantized.weights.scales = test->has[SCALES] ? &inputs[SCALES] : NULL;
    quantized.weights.zero_points = test->has[ZERO_POINTS] ? &inputs[ZERO_POINTS] : NULL;
    quantized.input.scales = test->has[INPUT_SCALE] ? &inputs[INPUT_SCALE] : NULL;
    quantized.input.zero_points = test->has[INPUT_ZERO_POINT] ? &inputs[INPUT_ZERO_POINT] : NULL;
    return quantized;
}

static dlp_status run_integers(dlp_context *context, const dlp_tensor *inputs, const void *params,
                               dlp_tensor *output) {
    const layer_case *test = params;
    const dlp_quantized_layer quantized = attach(test, inputs);
    dlp_epilogue epilogue = test->epilogue;
    epilogue.bias = test->has[BIAS] ? &inputs[BIAS] : NULL;
    epilogue.residual = test->has[RESIDUAL] ? &inputs[RESIDUAL] : NULL;
    return run_layer(context, test, &inputs[INPUT], &inputs[WEIGHTS], &quantized, epilogue, output);
}

/* The reference sums floats in float64, so only a sum beyond 2^24 is rounded. */
static dlp_status sum_as_floats(dlp_context *context, const dlp_tensor *inputs, const void *params,
                                dlp_tensor *output) {
    const layer_case *test = params;
    dlp_quantized_layer quantized = attach(test, inputs);
    dlp_quantization *both[] = {&quantized.input, &quantized.weights};
    dlp_tensor floats[3] = {0};
    for (int32_t i = 0; i < COUNT_OF(both); i++) {
        both[i]->scales = NULL;
        both[i]->scale = 1;
        EXPECT_OK(dlp_dequantize(context, &inputs[i], both[i], &floats[i]));
    }
    EXPECT_OK(run_layer(context, test, &floats[0], &floats[1], NULL, (dlp_epilogue){0}, &floats[2]));
    const dlp_status status = dlp_cast(context, &floats[2], DLP_INT32, output);
    for (int32_t i = 0; i < COUNT_OF(floats); i++)
        dlp_tensor_release(&floats[i]);
    return status;
}

static int64_t draw_size(random_source *random, int64_t limit, int64_t *work) {
    const int64_t size = random_length(random, *work < limit ? *work + 1 : limit);
    *work /= size;
    return size;
}

/* Kernels read channels as words where they can. */
static int64_t often_in_words(random_source *random, int64_t size) {
    const int64_t multiple = size == 1 || random_chance(random, 40) ? 1 : random_chance(random, 50) ? 4 : 16;
    return (size + multiple - 1) / multiple * multiple;
}

/* These set the shapes of the input, the weights and the residual, which is the output's. */
static void draw_conv(random_source *random, int64_t work, layer_case *test, dlp_shape *shapes) {
    dlp_conv_params *params = &test->conv;
    const int32_t rank = random_chance(random, 75) ? 2 : random_chance(random, 60) ? 1 : 3;
    const bool depthwise = random_chance(random, 30);
    const int32_t first = random_chance(random, 70) ? 1 : 2;
    params->layout = first == 1 ? DLP_NHWC : DLP_NCHW;
    shapes[INPUT] = shapes[WEIGHTS] = (dlp_shape){.rank = 2 + rank};
    params->strides.count = params->dilations.count = params->pad_before.count = params->pad_after.count =
        rank;
    for (int32_t i = 0; i < rank; i++) {
        static const int64_t kernels[] = {1, 1, 2, 3, 3, 3, 5, 7};
        const int64_t kernel = shapes[WEIGHTS].dims[2 + i] = RANDOM_PICK(random, kernels);
        params->strides.values[i] = random_chance(random, 60) ? 1 : random_between(random, 2, 3);
        params->dilations.values[i] = random_chance(random, 85) ? 1 : 2;
        params->pad_before.values[i] = random_between(random, 0, kernel / 2);
        params->pad_after.values[i] = random_between(random, 0, kernel - 1);
        shapes[INPUT].dims[first + i] = (kernel - 1) * params->dilations.values[i];
        work /= kernel;
    }
    params->groups = draw_size(random, depthwise ? 300 : random_chance(random, 20) ? 4 : 1, &work);
    shapes[WEIGHTS].dims[1] = depthwise ? 1 : draw_size(random, random_chance(random, 20) ? 4 : 200, &work);
    int64_t *adjacent = depthwise ? &params->groups : &shapes[WEIGHTS].dims[1];
    *adjacent = often_in_words(random, *adjacent);
    shapes[WEIGHTS].dims[0] = params->groups * draw_size(random,
                                                         !depthwise                  ? 140
                                                         : random_chance(random, 20) ? 3
                                                                                     : 1,
                                                         &work);
    shapes[INPUT].dims[0] = draw_size(random, random_chance(random, 30) ? 3 : 1, &work);
    shapes[INPUT].dims[first == 1 ? rank + 1 : 1] = params->groups * shapes[WEIGHTS].dims[1];
    for (int32_t i = rank - 1; i >= 0; i--)
        shapes[INPUT].dims[first + i] += draw_size(random, 40, &work);
    describe_case("groups %" PRId64 ", layout %d", params->groups, (int)params->layout);
    describe_ints("strides", params->strides.values, rank);
    describe_ints("dilations", params->dilations.values, rank);
    describe_ints("pad_before", params->pad_before.values, rank);
    describe_ints("pad_after", params->pad_after.values, rank);
    EXPECT_OK(dlp_conv_shape(shapes[INPUT], shapes[WEIGHTS], params, &shapes[RESIDUAL]));
}

/* About as many channels as a vector has, or half of one. */
static void draw_narrow_depthwise(random_source *random, int64_t work, layer_case *test, dlp_shape *shapes) {
    static const int64_t kernels[] = {2, 3, 3, 5};
    const int64_t kernel = RANDOM_PICK(random, kernels);
    const int64_t channels = random_between(random, 3, 9);
    dlp_conv_params *params = &test->conv;
    params->layout = DLP_NHWC;
    params->groups = channels;
    params->strides.count = params->pad_before.count = params->pad_after.count = 2;
    shapes[INPUT] = DLP_SHAPE(1, kernel, kernel, channels);
    shapes[WEIGHTS] = DLP_SHAPE(channels, 1, kernel, kernel);
    for (int32_t i = 1; i >= 0; i--) {
        params->strides.values[i] = random_between(random, 1, 2);
        params->pad_before.values[i] = params->pad_after.values[i] = random_between(random, 0, kernel / 2);
        shapes[INPUT].dims[1 + i] += draw_size(random, i ? 30 : 4, &work);
    }
    describe_ints("strides", params->strides.values, 2);
    describe_ints("pads", params->pad_before.values, 2);
    EXPECT_OK(dlp_conv_shape(shapes[INPUT], shapes[WEIGHTS], params, &shapes[RESIDUAL]));
}

/* Weights that suit dot products, on lines that may be longer than a strip. */
static void draw_dot_depthwise(random_source *random, int64_t work, layer_case *test, dlp_shape *shapes) {
    static const int64_t kernels[] = {1, 2, 3, 3, 3, 4, 5, 7};
    const int32_t rank = random_chance(random, 80) ? 2 : random_chance(random, 50) ? 1 : 3;
    dlp_conv_params *params = &test->conv;
    params->layout = DLP_NHWC;
    params->groups = often_in_words(random, random_between(random, 1, random_chance(random, 25) ? 15 : 150));
    params->strides.count = params->dilations.count = params->pad_before.count = params->pad_after.count =
        rank;
    shapes[INPUT] = shapes[WEIGHTS] = (dlp_shape){.rank = 2 + rank};
    shapes[INPUT].dims[0] = shapes[WEIGHTS].dims[1] = 1;
    shapes[INPUT].dims[rank + 1] = shapes[WEIGHTS].dims[0] = params->groups;
    work /= params->groups;
    for (int32_t i = rank - 1; i >= 0; i--) {
        const int64_t kernel = shapes[WEIGHTS].dims[2 + i] =
            rank == 3 ? random_between(random, 1, 3) : RANDOM_PICK(random, kernels);
        params->strides.values[i] = random_chance(random, 60) ? 1 : random_between(random, 2, 5);
        params->dilations.values[i] = random_chance(random, 80) ? 1 : 3;
        params->pad_before.values[i] = random_between(random, 0, kernel);
        params->pad_after.values[i] = random_between(random, 0, kernel);
        work /= kernel;
        shapes[INPUT].dims[1 + i] =
            (kernel - 1) * params->dilations.values[i] + draw_size(random, i == rank - 1 ? 200 : 3, &work);
    }
    test->quantized.weights.zero_point = test->quantized.weights.dtype == DLP_INT8 ? 0 : 128;
    test->has[ZERO_POINTS] = false;
    describe_ints("strides", params->strides.values, rank);
    describe_ints("dilations", params->dilations.values, rank);
    describe_ints("pad_before", params->pad_before.values, rank);
    describe_ints("pad_after", params->pad_after.values, rank);
    EXPECT_OK(dlp_conv_shape(shapes[INPUT], shapes[WEIGHTS], params, &shapes[RESIDUAL]));
}

static void draw_matmul(random_source *random, int64_t work, layer_case *test, dlp_shape *shapes) {
    const int64_t batch = draw_size(random, random_chance(random, 30) ? 4 : 1, &work);
    int64_t sizes[3];
    for (int64_t i = 0, first = random_between(random, 0, 2); i < 3; i++)
        sizes[(first + i) % 3] = draw_size(random, i == 0 && random_chance(random, 50) ? 2500 : 140, &work);
    sizes[1] = often_in_words(random, sizes[1]);
    if (random_chance(random, 3))
        sizes[random_between(random, 0, 2)] = 0;
    dlp_matmul_params *params = &test->matmul;
    params->transpose_a = random_chance(random, 15);
    params->transpose_b = random_chance(random, 40);
    shapes[INPUT] = DLP_SHAPE(batch, sizes[params->transpose_a], sizes[!params->transpose_a]);
    shapes[WEIGHTS] = DLP_SHAPE(random_chance(random, 50) ? batch : 1, sizes[1 + params->transpose_b],
                                sizes[2 - params->transpose_b]);
    test->quantized.weights.axis = params->transpose_b ? -2 : -1;
    describe_case("transposes %d and %d", params->transpose_a, params->transpose_b);
    EXPECT_OK(dlp_matmul_shape(shapes[INPUT], shapes[WEIGHTS], params, &shapes[RESIDUAL]));
}

static dlp_quantization draw_bytes(random_source *random, float scale) {
    const bool is_signed = random_chance(random, 50);
    const int64_t level = random_chance(random, 30) ? 128 : random_between(random, 0, 255);
    const float factor = random_chance(random, 3) ? 0 : (float)random_between(random, 50, 200) / 97;
    return (dlp_quantization){.dtype = is_signed ? DLP_INT8 : DLP_UINT8,
                              .scale = scale * factor * (random_chance(random, 10) ? -1.0F : 1.0F),
                              .zero_point = (int32_t)level - (is_signed ? 128 : 0)};
}

static host_array draw_floats(random_source *random, dlp_shape shape, float scale) {
    const host_array array = new_array(DLP_FLOAT32, shape);
    for (int64_t i = 0; i < dlp_shape_total_size(shape); i++)
        ((float *)array.data)[i] = draw_bytes(random, scale).scale;
    return array;
}

static void draw_epilogue(random_source *random, layer_case *test) {
    dlp_quantized_layer *layer = &test->quantized;
    test->has[BIAS] = random_chance(random, 70);
    test->has[RESIDUAL] = random_chance(random, 35);
    test->epilogue.residual_last = random_chance(random, 30);
    if (random_chance(random, 40))
        layer->sums = draw_bytes(random, 0.05F);
    if (random_chance(random, 70))
        layer->output = draw_bytes(random, 0.05F);
    const bool may_tabulate =
        layer->sums.dtype != DLP_FLOAT32 && (!test->has[RESIDUAL] || test->epilogue.residual_last);
    const int64_t kind = random_between(random, 0, may_tabulate ? DLP_GELU_TANH : DLP_LEAKY_RELU);
    test->epilogue.activation =
        (dlp_activation){(dlp_activation_kind)kind, kind == DLP_CLIP ? -1.5F : 0.3F, 2};
    describe_case("activation %d, residual %d, last %d, sums %d, output %d", (int)kind, test->has[RESIDUAL],
                  test->epilogue.residual_last, (int)layer->sums.dtype, (int)layer->output.dtype);
}

typedef void shape_drawer(random_source *random, int64_t work, layer_case *test, dlp_shape *shapes);

/* Without `draw_shapes`, it is any convolution or product. */
static void draw_layer(random_case *drawn, bool gives_sums, shape_drawer *draw_shapes, layer_case *test) {
    random_source *random = &drawn->random;
    if (!draw_shapes)
        draw_shapes = random_chance(random, 60) ? draw_conv : draw_matmul;
    *test = (layer_case){.is_conv = draw_shapes != draw_matmul, .conv.algorithm = DLP_CONV_DIRECT};
    dlp_quantized_layer *layer = &test->quantized;
    layer->input = draw_bytes(random, 0.02F);
    layer->weights = draw_bytes(random, 0.002F);
    layer->residual = draw_bytes(random, 0.03F);
    dlp_shape shapes[OPERANDS] = {0};
    const int64_t work = 8 * drawn->elements * dlp_dtype_size(drawn->dtype);
    test->has[ZERO_POINTS] = random_chance(random, 25);
    draw_shapes(random, work, test, shapes);
    const dlp_shape columns = DLP_SHAPE(test->is_conv ? shapes[WEIGHTS].dims[0] : shapes[RESIDUAL].dims[2]);
    test->packed = random_chance(random, 70);
    test->has[SCALES] = random_chance(random, 60);
    test->has[INPUT_SCALE] = test->has[INPUT_ZERO_POINT] = random_chance(random, 25);
    describe_case("input %s, weights %s, packed %d", dlp_shape_print(shapes[INPUT]).text,
                  dlp_shape_print(shapes[WEIGHTS]).text, test->packed);
    if (gives_sums)
        layer->output.dtype = DLP_INT32;
    else
        draw_epilogue(random, test);

    host_array *arrays = test->arrays;
    arrays[INPUT] = random_array(random, layer->input.dtype, shapes[INPUT]);
    const host_array weights = random_array(random, layer->weights.dtype, shapes[WEIGHTS]);
    /* Seven bits take another loop. */
    const bool is_narrow = layer->weights.dtype == DLP_INT8 && random_chance(random, 50);
    for (int64_t i = 0; is_narrow && i < dlp_shape_total_size(shapes[WEIGHTS]); i++)
        weights.data[i] = (uint8_t)(weights.data[i] % 129 - 64);
    arrays[WEIGHTS] = weights;
    arrays[SCALES] = draw_floats(random, columns, 0.002F);
    arrays[ZERO_POINTS] = random_array(random, layer->weights.dtype, columns);
    arrays[BIAS] =
        random_chance(random, 50) ? draw_floats(random, columns, 1) : new_array(DLP_INT32, columns);
    for (int64_t i = 0; arrays[BIAS].dtype == DLP_INT32 && i < columns.dims[0]; i++)
        ((int32_t *)arrays[BIAS].data)[i] = (int32_t)random_between(random, -40000, 40000);
    arrays[RESIDUAL] = random_chance(random, 30)
                           ? draw_floats(random, shapes[RESIDUAL], 1)
                           : random_array(random, layer->residual.dtype, shapes[RESIDUAL]);
    arrays[INPUT_SCALE] = draw_floats(random, SCALAR_SHAPE, 0.02F);
    arrays[INPUT_ZERO_POINT] = random_array(random, layer->input.dtype, SCALAR_SHAPE);
}

static void check_sums(random_case *drawn) {
    layer_case test;
    draw_layer(drawn, true, NULL, &test);
    host_array sums[] = {
        run_dense(target_context(drawn->target), &(array_job){run_integers, &test, test.arrays, OPERANDS}),
        run_dense(reference_context(), &(array_job){sum_as_floats, &test, test.arrays, OPERANDS})};
    for (int64_t i = 0; i < dlp_shape_total_size(sums[0].shape); i++)
        ((int32_t *)sums[0].data)[i] = (int32_t)(float)((int32_t *)sums[0].data)[i];
    expect_arrays_agree(&sums[0], &sums[1], (float_margin){0});
    free_arrays(sums, COUNT_OF(sums));
    free_arrays(test.arrays, OPERANDS);
}

START_TEST(sums_are_exact) {
    for_some_random_cases(_i, "integer sums", keeps_to_few_programs(_i) ? 0.1 : 0.5, check_sums);
}
END_TEST

static void compare_layer(random_case *drawn, shape_drawer *draw_shapes) {
    layer_case test;
    draw_layer(drawn, false, draw_shapes, &test);
    const bool has_views = !keeps_to_few_programs(drawn->target) && random_chance(&drawn->random, 40);
    compare_arrays(drawn->target, has_views ? &drawn->random : NULL,
                   &(array_job){run_integers, &test, test.arrays, OPERANDS}, (float_margin){0});
    free_arrays(test.arrays, OPERANDS);
}

static void check_bits(random_case *drawn) {
    compare_layer(drawn, NULL);
}

START_TEST(every_target_gives_the_same_bits) {
    for_some_random_cases(_i, "integer layers", keeps_to_few_programs(_i) ? 0.15 : 1, check_bits);
}
END_TEST

static void check_narrow_depthwise(random_case *drawn) {
    layer_case test;
    draw_layer(drawn, true, draw_narrow_depthwise, &test);
    compare_arrays(drawn->target, NULL, &(array_job){run_integers, &test, test.arrays, OPERANDS},
                   (float_margin){0});
    free_arrays(test.arrays, OPERANDS);
}

START_TEST(depthwise_sums_of_few_channels_are_exact) {
    for_some_random_cases(_i, "narrow integer depthwise", 0.3, check_narrow_depthwise);
}
END_TEST

static void check_dot_depthwise(random_case *drawn) {
    compare_layer(drawn, draw_dot_depthwise);
}

START_TEST(depthwise_dot_products_give_the_same_bits) {
    for_some_random_cases(_i, "integer depthwise by dots", 0.3, check_dot_depthwise);
}
END_TEST

static dlp_tensor bytes_of(dlp_context *context, dlp_dtype dtype, dlp_shape shape, const void *values) {
    dlp_tensor tensor;
    EXPECT_OK(dlp_tensor_create(context, dtype, shape, values, &tensor));
    return tensor;
}

static dlp_tensor *product_as_floats(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b,
                                     const dlp_matmul_params *params, dlp_tensor *floats) {
    dlp_tensor y = {0};
    EXPECT_OK(dlp_matmul(context, a, b, params, &y));
    ck_assert_int_eq(y.dtype, params->quantized->output.dtype);
    EXPECT_OK(dlp_cast(context, &y, DLP_FLOAT32, floats));
    dlp_tensor_release(&y);
    return floats;
}

START_TEST(each_step_of_the_epilogue) {
    dlp_context *context = target_context(_i);
    dlp_tensor a = bytes_of(context, DLP_UINT8, DLP_SHAPE(1, 2), (uint8_t[]){12, 9});
    dlp_tensor b =
        bytes_of(context, DLP_INT8, DLP_SHAPE(2, 4), (int8_t[]){3, 2, -100, 127, 1, -3, 100, -128});
    dlp_tensor bias = bytes_of(context, DLP_INT32, DLP_SHAPE(4), (int32_t[]){0, 0, 1, 18});
    dlp_tensor residual = bytes_of(context, DLP_INT8, DLP_SHAPE(4), (int8_t[]){0, 1, 2, 3});
    dlp_quantized_layer layer = {.input = {.scale = 0.25F, .zero_point = 10},
                                 .weights.scale = 2,
                                 .residual = {.scale = 10, .zero_point = 1},
                                 .output.dtype = DLP_INT32};
    dlp_matmul_params params = {.epilogue.bias = &bias, .quantized = &layer};
    dlp_tensor y = {0};
    EXPECT_RESULT(product_as_floats(context, &a, &b, &params, &y), 5, 7, -299, 400);
    layer.output.dtype = DLP_FLOAT32;
    EXPECT_RESULT(product_as_floats(context, &a, &b, &params, &y), 2.5F, 3.5F, -149.5F, 200);
    layer.output = (dlp_quantization){.dtype = DLP_UINT8, .scale = 1, .zero_point = 101};
    EXPECT_RESULT(product_as_floats(context, &a, &b, &params, &y), 103, 105, 0, 255);
    params.epilogue.activation.kind = DLP_RELU;
    layer.output.scale = -1;
    EXPECT_RESULT(product_as_floats(context, &a, &b, &params, &y), 99, 97, 101, 0);
    layer.output.scale = 0;
    EXPECT_RESULT(product_as_floats(context, &a, &b, &params, &y), 255, 255, 101, 255);
    /* The sums become 2, 4, -128 and 127. */
    layer.sums = (dlp_quantization){.dtype = DLP_INT8, .scale = 1};
    layer.output.dtype = DLP_FLOAT32;
    params.epilogue.residual = &residual;
    EXPECT_RESULT(product_as_floats(context, &a, &b, &params, &y), 0, 4, 0, 147);
    params.epilogue.residual = NULL;
    params.epilogue.activation.kind = DLP_SIGMOID;
    layer.output = (dlp_quantization){.dtype = DLP_INT8, .scale = 0.01F};
    EXPECT_RESULT(product_as_floats(context, &a, &b, &params, &y), 88, 98, 0, 100);
    dlp_tensor *const tensors[] = {&a, &b, &bias, &residual};
    for (int32_t i = 0; i < COUNT_OF(tensors); i++)
        dlp_tensor_release(tensors[i]);
}
END_TEST

/* Two such products overflow 16 bits, and the whole sum overflows 32. */
START_TEST(extreme_products_wrap_and_never_saturate) {
    enum {
        DEPTH = 70000
    };
    dlp_context *context = target_context(_i);
    uint8_t *bytes = allocate_bytes(DEPTH);
    dlp_tensor a = bytes_of(context, DLP_UINT8, DLP_SHAPE(DEPTH), memset(bytes, 255, DEPTH));
    static const int8_t weights[] = {-128, 127, -65, 65, -64, 64};
    const layer_case test = {.packed = true};
    for (int32_t i = 0; i < COUNT_OF(weights); i++) {
        dlp_tensor b = bytes_of(context, DLP_INT8, DLP_SHAPE(DEPTH), memset(bytes, weights[i], DEPTH));
        dlp_tensor y = {0};
        EXPECT_OK(run_layer(context, &test, &a, &b, &(dlp_quantized_layer){.output.dtype = DLP_INT32},
                            (dlp_epilogue){0}, &y));
        EXPECT_VALUES(&y, (int32_t)(uint32_t)((int64_t)DEPTH * 255 * weights[i]));
        dlp_tensor_release(&b);
        dlp_tensor_release(&y);
    }
    dlp_tensor_release(&a);
    free(bytes);
}
END_TEST

static dlp_status multiply(const dlp_tensor *a, const dlp_tensor *b, dlp_quantized_layer layer) {
    return dlp_matmul(reference_context(), a, b, &(dlp_matmul_params){.quantized = &layer}, &(dlp_tensor){0});
}

START_TEST(refusals_name_the_cause) {
    dlp_context *context = reference_context();
    dlp_tensor a = bytes_of(context, DLP_UINT8, DLP_SHAPE(1, 2, 2), (uint8_t[4]){0});
    dlp_tensor scales = FLOAT_TENSOR(context, DLP_SHAPE(3), 1, 2, 3);
    dlp_tensor two = FLOAT_TENSOR(context, DLP_SHAPE(2), 1, 2);
    dlp_tensor y = {0};
    EXPECT_INVALID(multiply(&a, &a, (dlp_quantized_layer){.weights = {.scales = &scales, .axis = -1}}),
                   "scales", "(3)", "(2)");
    EXPECT_FAILURE(DLP_UNSUPPORTED,
                   multiply(&a, &a, (dlp_quantized_layer){.weights = {.scales = &two, .axis = 1}}), "axis 1");
    EXPECT_INVALID(multiply(&a, &a, (dlp_quantized_layer){.input.scales = &two}), "input", "one float32");
    EXPECT_INVALID(multiply(&a, &a, (dlp_quantized_layer){.input.zero_point = -1}), "-1", "uint8");
    EXPECT_INVALID(multiply(&a, &a, (dlp_quantized_layer){.output.dtype = DLP_INT16}), "int16");
    EXPECT_INVALID(multiply(&a, &two, (dlp_quantized_layer){0}), "float32", "int8 or uint8");
    EXPECT_FAILURE(DLP_UNSUPPORTED, multiply(&a, &a, (dlp_quantized_layer){.reserved = {1}}), "reserved");
    EXPECT_FAILURE(DLP_UNSUPPORTED, multiply(&a, &a, (dlp_quantized_layer){.sums.reserved = {1}}),
                   "reserved");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_matmul(context, &a, &a, &(dlp_matmul_params){0}, &y), "`quantized`");
    const dlp_conv_params transposed = {.transposed = true,
                                        .quantized = &(dlp_quantized_layer){.input.scale = 1}};
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_conv(context, &a, &a, &transposed, &y), "transposed");
    ck_assert_ptr_null(y.buffer);
    dlp_tensor_release(&a);
    dlp_tensor_release(&scales);
    dlp_tensor_release(&two);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, each_step_of_the_epilogue);
    add_target_test(tests, extreme_products_wrap_and_never_saturate);
    add_target_test(tests, sums_are_exact);
    add_target_test(tests, every_target_gives_the_same_bits);
    add_backend_test(tests, depthwise_sums_of_few_channels_are_exact, DLP_BACKEND_CPU);
    add_backend_test(tests, depthwise_dot_products_give_the_same_bits, DLP_BACKEND_CPU);
    tcase_add_test(tests, refusals_name_the_cause);
}
