#include "support/gemms.h"

#include "support/fence.h"
#include "support/targets.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNTOUCHED 0x5A

typedef struct test_operand {
    view_layout layout;
    uint8_t *bytes; /* the whole buffer, on the host */
    fenced_memory fenced;
    dlp_tensor tensor;
} test_operand;

static const char *const operand_names[TEST_OPERANDS] = {"input", "weights",  "output",
                                                         "bias",  "residual", "slopes"};

bool keeps_to_few_programs(int32_t target) {
    return target_at(target)->backend == DLP_BACKEND_OPENCL && case_scale() <= 1;
}

static bool is_present(const gemm_test *test, int32_t operand) {
    return operand <= TEST_OUTPUT || test->has[operand];
}

static void write_eighths(dlp_dtype dtype, int32_t eighths, uint8_t *to) {
    static const uint16_t halves[] = {0, 0x3000, 0x3400, 0x3600, 0x3800, 0x3900, 0x3A00, 0x3B00, 0x3C00};
    const uint16_t half = (uint16_t)(halves[abs(eighths)] | (eighths < 0 ? 0x8000 : 0));
    const float value = (float)eighths / 8;
    memcpy(to, dtype == DLP_FLOAT16 ? (const void *)&half : &value, (size_t)dlp_dtype_size(dtype));
}

static double read_value(dlp_dtype dtype, const uint8_t *data, int64_t index) {
    if (dtype == DLP_FLOAT32)
        return ((const float *)data)[index];
    const uint16_t half = ((const uint16_t *)data)[index];
    const int32_t exponent = half >> 10 & 31;
    const double size = ldexp((half & 1023) + (exponent ? 1024 : 0), (exponent ? exponent : 1) - 25);
    return half & 0x8000 ? -size : size;
}

static void fill_operand(test_operand *operand, uint32_t seed) {
    const int64_t width = dlp_dtype_size(operand->layout.dtype);
    operand->bytes = allocate_bytes(operand->layout.buffer_bytes);
    for (int64_t at = 0; at + width <= operand->layout.buffer_bytes; at += width) {
        seed = seed * 1664525U + 1013904223U;
        write_eighths(operand->layout.dtype, (int32_t)(seed >> 16) % 17 - 8, operand->bytes + at);
    }
}

static void run_matmul(dlp_context *context, const gemm_test *test, const dlp_matmul_params *params,
                       test_operand *operands) {
    const dlp_tensor *a = &operands[TEST_INPUT].tensor;
    const dlp_tensor *b = &operands[TEST_WEIGHTS].tensor;
    dlp_tensor *output = &operands[TEST_OUTPUT].tensor;
    dlp_weights *packed = NULL;
    if (test->packed)
        EXPECT_OK(dlp_matmul_pack(context, b, params, &packed));
    EXPECT_OK(packed ? dlp_matmul_packed(context, a, packed, params, output)
                     : dlp_matmul(context, a, b, params, output));
    dlp_weights_release(packed);
}

static void run_conv(dlp_context *context, const gemm_test *test, const dlp_conv_params *params,
                     test_operand *operands) {
    const dlp_tensor *input = &operands[TEST_INPUT].tensor;
    const dlp_tensor *weights = &operands[TEST_WEIGHTS].tensor;
    dlp_tensor *output = &operands[TEST_OUTPUT].tensor;
    dlp_weights *packed = NULL;
    if (test->packed)
        EXPECT_OK(dlp_conv_pack(context, weights, params, &packed));
    EXPECT_OK(packed ? dlp_conv_packed(context, input, packed, params, output)
                     : dlp_conv(context, input, weights, params, output));
    dlp_weights_release(packed);
}

static void attach_epilogue(const gemm_test *test, const test_operand *operands, dlp_epilogue *epilogue) {
    epilogue->bias = test->has[TEST_BIAS] ? &operands[TEST_BIAS].tensor : NULL;
    epilogue->residual = test->has[TEST_RESIDUAL] ? &operands[TEST_RESIDUAL].tensor : NULL;
    epilogue->slopes = test->has[TEST_SLOPES] ? &operands[TEST_SLOPES].tensor : NULL;
}

/* Leaves the result in the output's bytes. On the CPU, what is read lies against an unreadable page. */
static void run_test(dlp_context *context, const gemm_test *test, fence_side side, test_operand *operands) {
    for (int32_t i = 0; i < TEST_OPERANDS; i++) {
        test_operand *operand = &operands[i];
        const int64_t bytes = operand->layout.buffer_bytes;
        dlp_buffer *buffer = NULL;
        if (!is_present(test, i))
            continue;
        if (i != TEST_OUTPUT && dlp_context_device(context)->backend == DLP_BACKEND_CPU) {
            operand->fenced = fenced_copy(operand->bytes, bytes, side);
            EXPECT_OK(dlp_buffer_wrap(context, operand->fenced.data, bytes, &buffer));
        } else {
            EXPECT_OK(dlp_buffer_create(context, bytes, &buffer));
            EXPECT_OK(dlp_buffer_upload(buffer, 0, operand->bytes, bytes));
        }
        operand->tensor = view_with_layout(buffer, &operand->layout);
    }
    if (test->matmul) {
        dlp_matmul_params params = *test->matmul;
        attach_epilogue(test, operands, &params.epilogue);
        run_matmul(context, test, &params, operands);
    } else {
        dlp_conv_params params = *test->conv;
        attach_epilogue(test, operands, &params.epilogue);
        run_conv(context, test, &params, operands);
    }
    test_operand *output = &operands[TEST_OUTPUT];
    EXPECT_OK(dlp_buffer_download(output->tensor.buffer, 0, output->bytes, output->layout.buffer_bytes));
    for (int32_t i = 0; i < TEST_OPERANDS; i++) {
        dlp_buffer_release(operands[i].tensor.buffer);
        release_fenced(&operands[i].fenced);
    }
}

static void infer_output(gemm_test *test) {
    dlp_shape *shapes = test->shapes;
    EXPECT_OK(
        test->matmul
            ? dlp_matmul_shape(shapes[TEST_INPUT], shapes[TEST_WEIGHTS], test->matmul, &shapes[TEST_OUTPUT])
            : dlp_conv_shape(shapes[TEST_INPUT], shapes[TEST_WEIGHTS], test->conv, &shapes[TEST_OUTPUT]));
}

static dlp_activation random_activation(random_source *random, bool only_clips) {
    const int64_t last = only_clips || random_chance(random, 70) ? DLP_CLIP : DLP_GELU_TANH;
    const dlp_activation_kind kind = (dlp_activation_kind)random_between(random, 0, last);
    if (last > DLP_CLIP && random_chance(random, 20))
        return (dlp_activation){DLP_LEAKY_RELU, 0.25F, 0};
    return (dlp_activation){kind, kind == DLP_CLIP ? -1.5F : 0.25F, kind == DLP_CLIP ? 6.0F : 0.5F};
}

static void draw_epilogue(random_case *drawn, gemm_test *test, dlp_epilogue *epilogue, int32_t column_axis) {
    random_source *random = &drawn->random;
    const dlp_shape output = test->shapes[TEST_OUTPUT];
    const int64_t columns = column_axis < 0 ? 1 : output.dims[column_axis];
    epilogue->activation = random_activation(random, keeps_to_few_programs(drawn->target));
    epilogue->residual_last = random_chance(random, 30);
    test->has[TEST_BIAS] = random_chance(random, 70);
    test->has[TEST_RESIDUAL] = random_chance(random, 40);
    test->has[TEST_SLOPES] = epilogue->activation.kind == DLP_LEAKY_RELU && random_chance(random, 70);
    test->shapes[TEST_BIAS] = DLP_SHAPE(random_chance(random, 90) ? columns : 1);
    test->shapes[TEST_SLOPES] = DLP_SHAPE(random_chance(random, 90) ? columns : 1, 1, 1);
    dlp_shape *residual = &test->shapes[TEST_RESIDUAL];
    const bool stretched = random_chance(random, 25);
    for (int32_t axis = stretched ? (int32_t)random_between(random, 0, output.rank) : 0; axis < output.rank;
         axis++)
        residual->dims[residual->rank++] = stretched && random_chance(random, 40) ? 1 : output.dims[axis];
    describe_case("activation %d, residual_last %d, packed %d", (int)epilogue->activation.kind,
                  epilogue->residual_last, test->packed);
}

/* Row-major but for `axis`, which is innermost, and is followed by `gap` elements of something else. */
static view_layout interleaved_layout(dlp_dtype dtype, dlp_shape shape, int32_t axis, int64_t gap) {
    view_layout layout = dense_layout(dtype, shape);
    if (axis < 0 || axis >= shape.rank || layout.buffer_bytes == 0)
        return layout;
    int64_t stride = shape.dims[axis] + gap;
    for (int32_t i = shape.rank - 1; i >= 0; i--) {
        layout.strides[i] = i == axis ? 1 : stride;
        stride *= i == axis ? 1 : shape.dims[i];
    }
    layout.offset = gap * dlp_dtype_size(dtype);
    layout.buffer_bytes = stride * dlp_dtype_size(dtype);
    return layout;
}

static view_layout draw_layout(random_case *drawn, const gemm_test *test, int32_t operand, bool usual,
                               int32_t column_axis) {
    random_source *random = &drawn->random;
    const dlp_shape shape = test->shapes[operand];
    const bool has_pixels =
        test->conv && (operand == TEST_INPUT || operand == TEST_OUTPUT || operand == TEST_RESIDUAL);
    const dlp_dtype dtype = operand == TEST_WEIGHTS && test->has_fp16_weights ? DLP_FLOAT16 : test->dtype;
    if (usual || random_chance(random, 40))
        return interleaved_layout(dtype, shape,
                                  has_pixels && !test->prefers_planes ? column_axis : shape.rank - 1,
                                  random_chance(random, 70) ? 0 : 4 * random_between(random, 1, 3));
    return operand == TEST_OUTPUT ? random_output_layout(random, dtype, shape)
                                  : random_input_layout(random, dtype, shape);
}

static void compare_outputs(const gemm_test *test, const dlp_epilogue *epilogue, const test_operand *got,
                            const test_operand *wanted) {
    const bool rounds = epilogue->activation.kind > DLP_LEAKY_RELU || test->sum_error > 0;
    const double tolerance = !rounds ? 0 : test->dtype == DLP_FLOAT16 ? 0x1p-10 : 0x1p-20;
    uint8_t *dense = allocate_bytes(wanted->layout.buffer_bytes);
    copy_elements(&got->layout, got->bytes, &wanted->layout, dense);
    for (int64_t i = 0; i < dlp_shape_total_size(wanted->layout.shape); i++) {
        const double value = read_value(test->dtype, dense, i);
        const double answer = read_value(test->dtype, wanted->bytes, i);
        EXPECT(fabs(value - answer) <= tolerance * fmax(1, fabs(answer)) + test->sum_error,
               "element %" PRId64 " is %.9g, not %.9g", i, value, answer);
    }
    memset(dense, UNTOUCHED, (size_t)wanted->layout.buffer_bytes);
    copy_elements(&wanted->layout, dense, &got->layout, got->bytes);
    for (int64_t i = 0; i < got->layout.buffer_bytes; i++)
        EXPECT(got->bytes[i] == UNTOUCHED, "byte %" PRId64 " is outside the output, but was written", i);
    free(dense);
}

void compare_random_gemm(random_case *drawn, gemm_test *test, dlp_epilogue *epilogue, int32_t column_axis) {
    random_source *random = &drawn->random;
    const bool few_programs = keeps_to_few_programs(drawn->target);
    /* The GPU schedules have the most variants, and the self-test launches each of them. */
    if (few_programs && strcmp(target_at(drawn->target)->variant, "cpu") != 0 && random_chance(random, 75))
        return;
    const bool usual_views = few_programs || random_chance(random, 50);
    test->dtype = !few_programs && random_chance(random, 20) ? DLP_FLOAT16 : DLP_FLOAT32;
    test->has_fp16_weights = !few_programs && random_chance(random, 20);
    test->packed = few_programs || random_chance(random, 50);
    infer_output(test);
    draw_epilogue(drawn, test, epilogue, column_axis);

    test_operand views[TEST_OPERANDS] = {0};
    test_operand dense[TEST_OPERANDS] = {0};
    for (int32_t i = 0; i < TEST_OPERANDS; i++) {
        if (!is_present(test, i))
            continue;
        views[i].layout = draw_layout(drawn, test, i, usual_views, column_axis);
        describe_layout(operand_names[i], &views[i].layout);
        fill_operand(&views[i], (uint32_t)random_between(random, 0, INT32_MAX));
        dense[i].layout = dense_layout(views[i].layout.dtype, test->shapes[i]);
        dense[i].bytes = allocate_bytes(dense[i].layout.buffer_bytes);
        copy_elements(&views[i].layout, views[i].bytes, &dense[i].layout, dense[i].bytes);
    }
    memset(views[TEST_OUTPUT].bytes, UNTOUCHED, (size_t)views[TEST_OUTPUT].layout.buffer_bytes);
    run_test(target_context(drawn->target), test, random_chance(random, 70) ? FENCE_AFTER : FENCE_BEFORE,
             views);
    test->packed = false;
    run_test(reference_context(), test, FENCE_AFTER, dense);
    compare_outputs(test, epilogue, &views[TEST_OUTPUT], &dense[TEST_OUTPUT]);
    for (int32_t i = 0; i < TEST_OPERANDS; i++) {
        free(views[i].bytes);
        free(dense[i].bytes);
    }
}

int64_t gemm_checksum(int32_t target, gemm_test *test) {
    test_operand operands[TEST_OPERANDS] = {0};
    infer_output(test);
    for (int32_t i = 0; i < TEST_OPERANDS; i++) {
        operands[i].layout = dense_layout(DLP_FLOAT32, test->shapes[i]);
        fill_operand(&operands[i], (uint32_t)i);
    }
    run_test(target_context(target), test, FENCE_AFTER, operands);
    double sum = 0;
    for (int64_t i = 0; i < dlp_shape_total_size(test->shapes[TEST_OUTPUT]); i++)
        sum += 256 * read_value(DLP_FLOAT32, operands[TEST_OUTPUT].bytes, i) * (double)(i % 251 + 1);
    for (int32_t i = 0; i < TEST_OPERANDS; i++)
        free(operands[i].bytes);
    EXPECT(sum == floor(sum), "the checksum %.9g is not whole", sum);
    return (int64_t)sum;
}

dlp_tensor float_tensor(dlp_context *context, dlp_shape shape, const float *values) {
    dlp_tensor tensor;
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, shape, values, &tensor));
    return tensor;
}

void expect_result(source_line where, dlp_tensor *tensor, const float *wanted, int32_t count) {
    const int64_t bytes = count * (int64_t)sizeof(float);
    float *values = (float *)allocate_bytes(bytes);
    expect_ok(where, "the download", dlp_tensor_download(tensor, values, bytes));
    for (int32_t i = 0; i < count; i++)
        if (values[i] != wanted[i] && !(isnan(values[i]) && isnan(wanted[i])))
            fail_at(where, "element %" PRId32 " is %.9g, not %.9g", i, values[i], wanted[i]);
    free(values);
    dlp_tensor_release(tensor);
}

void for_each_recorded_gemm(int32_t target, const char *file, void (*check)(int32_t, const char *)) {
    char line[1024];
    snprintf(line, sizeof line, "%s/%s", CASES_DIR, file);
    FILE *stream = fopen(line, "r");
    EXPECT(stream, "cannot open %s", line);
    const int32_t step = keeps_to_few_programs(target) ? 100 : case_scale() < 1 ? 4 : 1;
    int32_t count = 0;
    while (fgets(line, sizeof line, stream)) {
        if (line[0] == '#' || count++ % step != 0)
            continue;
        forget_case();
        describe_case("%s", line);
        check(target, line);
    }
    fclose(stream);
    EXPECT(count > 0, "%s has no cases", file);
}

dlp_ints recorded_ints(const char *line, const char *key) {
    const size_t length = strlen(key);
    dlp_ints list = {0};
    const char *at = strstr(line, key);
    while (at && (at[length] != '=' || (at != line && at[-1] != ' ')))
        at = strstr(at + 1, key);
    for (char *end = at ? (char *)at + length : NULL; end && (*end == '=' || *end == ',');)
        list.values[list.count++] = strtoll(end + 1, &end, 10);
    return list;
}

dlp_shape recorded_dims(const char *line, const char *key) {
    const dlp_ints list = recorded_ints(line, key);
    dlp_shape shape;
    EXPECT_OK(dlp_shape_from_range(list.values, list.count, &shape));
    return shape;
}
