#include "support/gemms.h"
#include "support/host_array.h"
#include "support/suite.h"

#include <math.h>

static dlp_tensor *quantized_floats(dlp_context *context, const dlp_tensor *input,
                                    dlp_quantization quantization, dlp_tensor *floats) {
    dlp_tensor integers = {0};
    EXPECT_OK(dlp_quantize(context, input, &quantization, &integers));
    ck_assert_int_eq(integers.dtype, quantization.dtype);
    EXPECT_OK(dlp_cast(context, &integers, DLP_FLOAT32, floats));
    dlp_tensor_release(&integers);
    return floats;
}

START_TEST(rounds_ties_to_even_and_saturates) {
    dlp_context *context = target_context(_i);
    dlp_tensor x = FLOAT_TENSOR(context, DLP_SHAPE(7), 0, 1, 3, -5, 1e30F, -INFINITY, NAN);
    dlp_tensor y = {0};
    dlp_quantization quantization = {.dtype = DLP_UINT8, .scale = 2, .zero_point = 11};
    EXPECT_RESULT(quantized_floats(context, &x, quantization, &y), 11, 11, 13, 9, 255, 0, 11);
    quantization.scale = 0;
    EXPECT_RESULT(quantized_floats(context, &x, quantization, &y), 11, 255, 255, 0, 255, 0, 11);
    quantization = (dlp_quantization){.dtype = DLP_INT8, .scale = -2, .zero_point = -127};
    EXPECT_RESULT(quantized_floats(context, &x, quantization, &y), -127, -127, -128, -125, -128, 127, -127);
    quantization = (dlp_quantization){.dtype = DLP_INT16, .scale = 0.001F};
    EXPECT_RESULT(quantized_floats(context, &x, quantization, &y), 0, 1000, 3000, -5000, 32767, -32768, 0);
    dlp_tensor_release(&x);
}
END_TEST

START_TEST(scales_go_by_axis_or_by_block) {
    dlp_context *context = target_context(_i);
    dlp_tensor x = counting_tensor(context, DLP_SHAPE(2, 3));
    dlp_tensor by_row = FLOAT_TENSOR(context, DLP_SHAPE(2), 1, -0.5F);
    dlp_tensor by_block = FLOAT_TENSOR(context, DLP_SHAPE(2, 2), 1, 10, 100, 1000);
    dlp_tensor zero_points = counting_tensor(context, DLP_SHAPE(2, 2));
    dlp_tensor y = {0};
    EXPECT_OK(dlp_dequantize(context, &x, &(dlp_quantization){.scales = &by_row, .zero_point = 1}, &y));
    EXPECT_RESULT(&y, -1, 0, 1, -1, -1.5F, -2);
    dlp_quantization blocks = {.scales = &by_block, .zero_points = &zero_points, .axis = -1, .block_size = 2};
    EXPECT_OK(dlp_dequantize(context, &x, &blocks, &y));
    EXPECT_RESULT(&y, 0, 1, 10, 100, 200, 2000);

    blocks.block_size = 3;
    EXPECT_INVALID(dlp_dequantize(context, &x, &blocks, &y), "scales", "(2,2)", "block_size 3", "(2,1)");
    EXPECT_INVALID(dlp_dequantize(context, &x, &(dlp_quantization){.scales = &by_row, .axis = 2}, &y),
                   "axis");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_dequantize(context, &x, &(dlp_quantization){.reserved = {1}}, &y),
                   "reserved");
    EXPECT_INVALID(dlp_dequantize(context, &by_row, &(dlp_quantization){0}, &y), "float32");
    EXPECT_INVALID(
        dlp_quantize(context, &by_row, &(dlp_quantization){.dtype = DLP_INT8, .zero_point = 128}, &y),
        "128 does not fit int8");
    dlp_tensor *const tensors[] = {&x, &by_row, &by_block, &zero_points};
    for (int32_t i = 0; i < COUNT_OF(tensors); i++)
        dlp_tensor_release(tensors[i]);
}
END_TEST

static dlp_status convert(dlp_context *context, const dlp_tensor *inputs, const void *params,
                          dlp_tensor *output) {
    dlp_quantization quantization = *(const dlp_quantization *)params;
    quantization.scales = &inputs[1];
    quantization.zero_points = &inputs[2];
    return (is_float_dtype(inputs[0].dtype) ? dlp_quantize : dlp_dequantize)(context, inputs, &quantization,
                                                                             output);
}

static void check_random(random_case *drawn) {
    static const dlp_dtype dtypes[] = {DLP_INT8, DLP_INT8, DLP_UINT8, DLP_UINT8, DLP_INT16, DLP_UINT16};
    random_source *random = &drawn->random;
    const dlp_shape shape = random_shape(random, (int32_t)random_between(random, 1, 4), drawn->elements);
    dlp_quantization quantization = {.dtype = RANDOM_PICK(random, dtypes)};
    quantization.axis = (int32_t)random_between(random, 0, shape.rank - 1);
    dlp_shape each = random_chance(random, 50) ? SCALAR_SHAPE : DLP_SHAPE(shape.dims[quantization.axis]);
    if (random_chance(random, 25)) {
        quantization.block_size = random_between(random, 1, 40);
        each = shape;
        each.dims[quantization.axis] =
            (each.dims[quantization.axis] + quantization.block_size - 1) / quantization.block_size;
    }
    host_array arrays[3];
    arrays[0] = random_array(random, random_chance(random, 60) ? DLP_FLOAT32 : quantization.dtype, shape);
    arrays[1] = random_array(random, DLP_FLOAT32, each);
    arrays[2] = random_array(random, quantization.dtype, each);
    for (int64_t i = 0; i < dlp_shape_total_size(each); i++)
        ((float *)arrays[1].data)[i] /= 64;
    compare_arrays(drawn->target, keeps_to_few_programs(drawn->target) ? NULL : random,
                   &(array_job){convert, &quantization, arrays, COUNT_OF(arrays)}, (float_margin){0});
    free_arrays(arrays, COUNT_OF(arrays));
}

START_TEST(random_cases) {
    for_some_random_cases(_i, "quantize", keeps_to_few_programs(_i) ? 0.05 : 0.3, check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, rounds_ties_to_even_and_saturates);
    add_target_test(tests, scales_go_by_axis_or_by_block);
    add_target_test(tests, random_cases);
}
