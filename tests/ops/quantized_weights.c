/* Products of floats and quantised weights. Inputs are eighths and scales are powers of two, so a float32 sum
 * is exact in any order, and must equal the product with weights that the test has dequantised. */
#include "support/gemms.h"
#include "support/host_array.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

enum {
    INPUT,
    VALUES,
    SCALES,
    ZERO_POINTS,
    BIAS,
    DEQUANTIZED,
    OPERANDS
};

typedef struct product_case {
    dlp_quantization weights;
    bool transposed, packed, has_zero_points;
    int64_t rows, depth, columns;
    host_array arrays[OPERANDS];
} product_case;

static dlp_matmul_params params_of(const product_case *test, const dlp_tensor *inputs) {
    return (dlp_matmul_params){.transpose_b = test->transposed, .epilogue.bias = &inputs[BIAS]};
}

static dlp_status run_floats(dlp_context *context, const dlp_tensor *inputs, const void *test,
                             dlp_tensor *output) {
    const dlp_matmul_params params = params_of(test, inputs);
    dlp_tensor floats[3] = {0};
    EXPECT_OK(dlp_cast(context, &inputs[INPUT], DLP_FLOAT32, &floats[0]));
    EXPECT_OK(dlp_cast(context, &inputs[BIAS], DLP_FLOAT32, &floats[1]));
    dlp_matmul_params wide = params;
    wide.epilogue.bias = &floats[1];
    EXPECT_OK(dlp_matmul(context, &floats[0], &inputs[DEQUANTIZED], &wide, &floats[2]));
    const dlp_status status = dlp_cast(context, &floats[2], inputs[INPUT].dtype, output);
    for (int32_t i = 0; i < COUNT_OF(floats); i++)
        dlp_tensor_release(&floats[i]);
    return status;
}

static dlp_status run_quantized(dlp_context *context, const dlp_tensor *inputs, const void *untyped,
                                dlp_tensor *output) {
    const product_case *test = untyped;
    dlp_quantized_layer layer = {.weights = test->weights};
    layer.weights.scales = &inputs[SCALES];
    layer.weights.zero_points = test->has_zero_points ? &inputs[ZERO_POINTS] : NULL;
    dlp_matmul_params params = params_of(test, inputs);
    params.quantized = &layer;
    if (!test->packed)
        return dlp_matmul(context, &inputs[INPUT], &inputs[VALUES], &params, output);
    dlp_weights *packed = NULL;
    EXPECT_OK(dlp_matmul_pack(context, &inputs[VALUES], &params, &packed));
    params.quantized = NULL;
    const dlp_status status = dlp_matmul_packed(context, &inputs[INPUT], packed, &params, output);
    dlp_weights_release(packed);
    return status;
}

static host_array draw_eighths(random_source *random, dlp_dtype dtype, dlp_shape shape) {
    double *values = (double *)allocate_bytes(dlp_shape_total_size(shape) * (int64_t)sizeof *values);
    for (int64_t i = 0; i < dlp_shape_total_size(shape); i++)
        values[i] = (double)random_between(random, -8, 8) / 8;
    const host_array array = array_of_doubles(dtype, shape, values);
    free(values);
    return array;
}

static dlp_shape matrix_shape(const product_case *test, int64_t depth) {
    return test->transposed ? DLP_SHAPE(test->columns, depth) : DLP_SHAPE(depth, test->columns);
}

static void draw_weights(random_source *random, product_case *test) {
    dlp_quantization *weights = &test->weights;
    const int32_t bits = weights->is_4_bit ? 4 : 8;
    const int64_t least = weights->dtype == DLP_INT8 ? -(1 << (bits - 1)) : 0;
    const int64_t most = least + (1 << bits) - 1;
    const int64_t block = weights->block_size > 0 ? weights->block_size : test->depth;
    const int64_t blocks = (test->depth + block - 1) / block;
    const dlp_shape whole = matrix_shape(test, test->depth);
    const dlp_shape each = weights->block_size > 0 ? matrix_shape(test, blocks) : DLP_SHAPE(test->columns);
    weights->axis = (weights->block_size > 0) == test->transposed;
    weights->zero_point = (int32_t)(random_chance(random, 70) ? least + (1 << (bits - 1)) : most);

    host_array *arrays = test->arrays;
    arrays[VALUES] = new_array(weights->dtype, DLP_SHAPE(whole.dims[0], whole.dims[1] * bits / 8));
    arrays[SCALES] = new_array(DLP_FLOAT32, each);
    arrays[ZERO_POINTS] = new_array(weights->dtype, each);
    arrays[DEQUANTIZED] = new_array(DLP_FLOAT32, whole);
    float *scales = (float *)arrays[SCALES].data;
    int64_t *zero_points = (int64_t *)allocate_bytes(blocks * test->columns * (int64_t)sizeof *zero_points);
    for (int64_t i = 0; i < blocks * test->columns; i++) {
        static const float choices[] = {0.125F, 0.25F, -0.25F, 0.5F, 0};
        scales[i] = RANDOM_PICK(random, choices);
        zero_points[i] = test->has_zero_points ? random_between(random, least, most) : weights->zero_point;
        arrays[ZERO_POINTS].data[i] = (uint8_t)zero_points[i];
    }
    for (int64_t i = 0; i < test->depth * test->columns; i++) {
        const int64_t row = i / whole.dims[1];
        const int64_t place = i % whole.dims[1];
        const int64_t at =
            test->transposed ? row * blocks + place / block : row / block * test->columns + place;
        const int64_t value = random_between(random, least, most);
        ((float *)arrays[DEQUANTIZED].data)[i] = (float)(value - zero_points[at]) * scales[at];
        uint8_t *byte = &arrays[VALUES].data[i * bits / 8];
        *byte = (uint8_t)(bits == 4 && i % 2 ? (*byte & 15) + value * 16 : value);
    }
    free(zero_points);
}

static void check_random(random_case *drawn) {
    random_source *random = &drawn->random;
    static const int64_t block_sizes[] = {0, 8, 16, 32, 32, 32, 40, 64, 128, 256};
    product_case test = {0};
    test.weights.dtype = random_chance(random, 30) ? DLP_INT8 : DLP_UINT8;
    test.weights.block_size = RANDOM_PICK(random, block_sizes);
    test.weights.is_4_bit = random_chance(random, 65);
    test.transposed = random_chance(random, 60);
    test.packed = random_chance(random, 75);
    test.has_zero_points = random_chance(random, 40);
    test.rows = random_chance(random, 50) ? random_between(random, 1, 4) : random_length(random, 70);
    test.depth = random_length(random, random_chance(random, 25) ? 2000 : 200);
    if (random_chance(random, 50))
        test.depth = (test.depth + 31) / 32 * 32;
    test.columns = random_length(random, random_chance(random, 20) ? 40000 / test.depth : 70);
    int64_t *last = test.transposed ? &test.depth : &test.columns;
    *last += test.weights.is_4_bit ? *last % 2 : 0;
    const dlp_dtype dtype = random_chance(random, 20) ? DLP_FLOAT16 : DLP_FLOAT32;
    describe_case("%" PRId64 " by %" PRId64 " by %" PRId64 " in %s, blocks of %" PRId64
                  ", is_4_bit %d, transposed %d, packed %d, zero points %d",
                  test.rows, test.depth, test.columns, dlp_dtype_name(dtype), test.weights.block_size,
                  test.weights.is_4_bit, test.transposed, test.packed, test.has_zero_points);
    draw_weights(random, &test);
    test.arrays[INPUT] = draw_eighths(random, dtype, DLP_SHAPE(test.rows, test.depth));
    test.arrays[BIAS] = draw_eighths(random, dtype, DLP_SHAPE(test.columns));
    host_array results[] = {
        run_dense(target_context(drawn->target), &(array_job){run_quantized, &test, test.arrays, OPERANDS}),
        run_dense(reference_context(), &(array_job){run_floats, &test, test.arrays, OPERANDS})};
    expect_arrays_agree(&results[0], &results[1], (float_margin){0});
    free_arrays(results, COUNT_OF(results));
    free_arrays(test.arrays, OPERANDS);
}

START_TEST(random_cases) {
    for_some_random_cases(_i, "quantised weights", keeps_to_few_programs(_i) ? 0.15 : 0.3, check_random);
}
END_TEST

START_TEST(packed_weights_keep_their_size) {
    dlp_context *context = target_context(_i);
    dlp_tensor values;
    dlp_tensor scales;
    EXPECT_OK(dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(32, 64), (uint8_t[32 * 64]){0}, &values));
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(32, 4), (float[32 * 4]){0}, &scales));
    dlp_quantized_layer layer = {
        .weights = {.zero_point = 8, .scales = &scales, .axis = 1, .block_size = 32, .is_4_bit = true}};
    const dlp_matmul_params params = {.transpose_b = true, .quantized = &layer};
    dlp_weights *packed = NULL;
    EXPECT_OK(dlp_matmul_pack(context, &values, &params, &packed));
    ck_assert_int_eq(dlp_weights_bytes(packed), dlp_tensor_bytes(&values) + dlp_tensor_bytes(&scales));
    dlp_weights_release(packed);

    layer.weights.block_size = 16;
    EXPECT_INVALID(dlp_matmul_pack(context, &values, &params, &packed), "scales", "(32,4)", "(32,8)");
    layer.weights.block_size = 36;
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_matmul_pack(context, &values, &params, &packed), "multiple of 8");
    layer.weights.zero_point = 16;
    EXPECT_INVALID(dlp_matmul_pack(context, &values, &params, &packed), "16 does not fit 4 bits");
    dlp_tensor_release(&values);
    dlp_tensor_release(&scales);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, random_cases);
    add_target_test(tests, packed_weights_keep_their_size);
}
