#include "support/nearly.h"

#include "support/compare.h"
#include "support/fence.h"
#include "support/targets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct host_view {
    view_layout layout;
    uint8_t *bytes; /* the whole buffer */
} host_view;

static bool is_float(dlp_dtype dtype) {
    return dtype == DLP_FLOAT64 || dtype == DLP_FLOAT32 || dtype == DLP_FLOAT16;
}

static double number_at(dlp_dtype dtype, const uint8_t *element) {
    union {
        uint64_t bits;
        float real;
        double wide;
    } one = {0};
    memcpy(&one, element, (size_t)dlp_dtype_size(dtype));
    if (dtype == DLP_FLOAT32 || dtype == DLP_FLOAT64)
        return dtype == DLP_FLOAT32 ? one.real : one.wide;
    const uint64_t sign = UINT64_C(1) << (8 * dlp_dtype_size(dtype) - 1);
    if (dtype != DLP_FLOAT16)
        return dtype <= DLP_INT64 ? (double)(int64_t)((one.bits ^ sign) - sign) : (double)one.bits;
    const int exponent = (int)(one.bits >> 10 & 31);
    const double fraction = (double)(one.bits & 1023);
    const double size = exponent == 31  ? (fraction > 0 ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(1024 + fraction, exponent - 25);
    return one.bits & sign ? -size : size;
}

/* A float16 is rounded towards 0, and is not denormal. */
static void put_number(dlp_dtype dtype, double value, uint8_t *element) {
    union {
        uint64_t bits;
        float real;
        double wide;
    } one = {0};
    if (dtype == DLP_FLOAT64)
        one.wide = value;
    else if (is_float(dtype))
        one.real = (float)value;
    else
        one.bits = (uint64_t)(int64_t)value;
    if (dtype == DLP_FLOAT16) {
        const uint64_t size = (one.bits & INT32_MAX) >> 13;
        const uint64_t rebias = (127 - 15) << 10;
        one.bits = (one.bits >> 16 & 0x8000) | (isnan(value)            ? 0x7e00
                                                : isinf(value)          ? 0x7c00
                                                : fabs(value) < 0x1p-14 ? 0
                                                                        : size - rebias);
    }
    memcpy(element, &one, (size_t)dlp_dtype_size(dtype));
}

static bool is_near(dlp_dtype dtype, double got, double wanted, tolerance allowed) {
    if (got == wanted || (isnan(got) && isnan(wanted)))
        return true;
    if (!is_float(dtype) || (allowed.absolute == 0 && allowed.relative == 0))
        return false;
    /* Two values that are nearly the same may round to neighbours. */
    const double rounding = dtype == DLP_FLOAT16 ? fmax(0x1p-10 * fabs(wanted), 0x1p-24) : 0;
    /* Tolerances are stated for float32, and a double has 29 more bits. */
    const double scale = dtype == DLP_FLOAT64 ? 0x1p-29 : 1;
    return isfinite(wanted) &&
           fabs(got - wanted) <= scale * (allowed.absolute + allowed.relative * fabs(wanted)) + rounding;
}

static uint8_t *draw_values(random_source *random, const drawn_input *input) {
    static const double specials[] = {NAN, INFINITY, -INFINITY, -INFINITY, -0.0, 0.0};
    const int64_t count = dlp_shape_total_size(input->shape);
    const int64_t width = dlp_dtype_size(input->dtype);
    uint8_t *data = allocate_bytes(count * width);
    random_fill(random, data, count * width);
    const int64_t steps = input->ties ? 2 : 1 << 24;
    for (int64_t i = 0; i < count; i++) {
        const double share = (double)random_between(random, -steps, steps) / (double)steps;
        if (is_float(input->dtype))
            put_number(input->dtype, input->centre + input->spread * share, data + i * width);
        else if (input->ties || input->dtype == DLP_BOOL)
            put_number(input->dtype, input->dtype == DLP_BOOL ? share > 0.9 : 2 * share, data + i * width);
    }
    for (int64_t i = 0; input->specials && is_float(input->dtype) && count > 0 && i < 6; i++)
        put_number(input->dtype, RANDOM_PICK(random, specials),
                   data + random_between(random, 0, count - 1) * width);
    return data;
}

static view_layout styled_layout(random_source *random, dlp_dtype dtype, dlp_shape shape, view_style style,
                                 bool is_output) {
    if (style == VIEWS_RANDOM)
        return (is_output ? random_output_layout : random_input_layout)(random, dtype, shape);
    view_layout layout = dense_layout(dtype, shape);
    if (style == VIEWS_CHANNELS_LAST && shape.rank > 2 && layout.buffer_bytes > 0) {
        const int64_t gap = random_chance(random, 50) ? 0 : random_between(random, 1, 8);
        int64_t stride = shape.dims[1] + gap;
        layout.strides[1] = 1;
        for (int32_t axis = shape.rank - 1; axis >= 0; axis -= axis == 2 ? 2 : 1) {
            layout.strides[axis] = stride;
            stride *= shape.dims[axis];
        }
        layout.buffer_bytes = (stride - gap) * dlp_dtype_size(dtype);
    }
    layout.offset = is_output ? GUARD_BYTES : 0;
    layout.buffer_bytes += 2 * layout.offset;
    return layout;
}

static host_view random_view(random_source *random, const char *name, view_layout layout) {
    describe_layout(name, &layout);
    const host_view made = {layout, allocate_bytes(layout.buffer_bytes)};
    random_fill(random, made.bytes, layout.buffer_bytes);
    return made;
}

static dlp_tensor uploaded(dlp_context *context, const host_view *view) {
    dlp_buffer *buffer = NULL;
    EXPECT_OK(dlp_buffer_create(context, view->layout.buffer_bytes, &buffer));
    EXPECT_OK(dlp_buffer_upload(buffer, 0, view->bytes, view->layout.buffer_bytes));
    return view_with_layout(buffer, &view->layout);
}

static void check_output(const char *kernel, const host_view *before, const dlp_tensor *output,
                         const dlp_tensor *answer, tolerance allowed) {
    const view_layout dense = dense_layout(answer->dtype, answer->shape);
    const int64_t bytes = before->layout.buffer_bytes;
    const int64_t width = dlp_dtype_size(dense.dtype);
    uint8_t *whole = allocate_bytes(bytes);
    uint8_t *got = allocate_bytes(dense.buffer_bytes);
    uint8_t *wanted = allocate_bytes(dense.buffer_bytes);
    EXPECT_OK(dlp_buffer_download(output->buffer, 0, whole, bytes));
    EXPECT_OK(dlp_tensor_download(answer, wanted, dense.buffer_bytes));
    copy_elements(&before->layout, whole, &dense, got);
    for (int64_t at = 0; at < dense.buffer_bytes; at += width) {
        const double a = number_at(dense.dtype, got + at);
        const double b = number_at(dense.dtype, wanted + at);
        EXPECT(is_float(dense.dtype) ? is_near(dense.dtype, a, b, allowed)
                                     : !memcmp(got + at, wanted + at, (size_t)width),
               "%s: %s element %" PRId64 " is %.9g, not %.9g", kernel, dlp_dtype_name(dense.dtype),
               at / width, a, b);
    }
    copy_elements(&before->layout, before->bytes, &before->layout, whole);
    expect_same_bytes("around the output", whole, before->bytes, bytes);
    free(whole);
    free(got);
    free(wanted);
}

typedef struct comparison {
    const test_job *job;
    tolerance allowed;
    host_view inputs[MAX_OPERANDS], outputs[MAX_OPERANDS];
    dlp_tensor answers[MAX_OPERANDS];
} comparison;

static void run_and_check(int32_t target, const comparison *compared, fence_side side) {
    const test_job *job = compared->job;
    dlp_context *context = target_context(target);
    dlp_tensor inputs[MAX_OPERANDS] = {0};
    dlp_tensor outputs[MAX_OPERANDS] = {0};
    fenced_memory memory[MAX_OPERANDS] = {0};
    for (int32_t i = 0; i < job->input_count; i++) {
        const host_view *input = &compared->inputs[i];
        if (target_at(target)->backend != DLP_BACKEND_CPU) {
            inputs[i] = uploaded(context, input);
            continue;
        }
        memory[i] = fenced_copy(input->bytes, input->layout.buffer_bytes, side);
        dlp_buffer *buffer = NULL;
        EXPECT_OK(dlp_buffer_wrap(context, memory[i].data, input->layout.buffer_bytes, &buffer));
        inputs[i] = view_with_layout(buffer, &input->layout);
    }
    for (int32_t i = 0; i < job->output_count; i++)
        outputs[i] = uploaded(context, &compared->outputs[i]);
    EXPECT_OK(job->op->run(context, inputs, job->params, outputs));
    const char *kernel = dlp_context_stats(context).last_kernel;
    for (int32_t i = 0; i < job->output_count; i++)
        check_output(kernel ? kernel : "no kernel", &compared->outputs[i], &outputs[i], &compared->answers[i],
                     compared->allowed);
    for (int32_t i = 0; i < MAX_OPERANDS; i++) {
        dlp_buffer_release(inputs[i].buffer);
        dlp_buffer_release(outputs[i].buffer);
        release_fenced(&memory[i]);
    }
}

/* Returns the reference's dense copy. */
static dlp_tensor draw_input(random_source *random, const drawn_input *input, view_style style,
                             host_view *view) {
    const view_layout dense = dense_layout(input->dtype, input->shape);
    uint8_t *values = draw_values(random, input);
    *view = random_view(random, "input", styled_layout(random, input->dtype, input->shape, style, false));
    /* There and back, because a broadcast view keeps only some of the values. */
    copy_elements(&dense, values, &view->layout, view->bytes);
    copy_elements(&view->layout, view->bytes, &dense, values);
    dlp_tensor tensor = {0};
    EXPECT_OK(dlp_tensor_create(reference_context(), input->dtype, input->shape, values, &tensor));
    free(values);
    return tensor;
}

void compare_nearly(random_case *drawn, const test_job *job, const drawn_input *inputs, view_style style,
                    tolerance allowed) {
    random_source *random = &drawn->random;
    comparison compared = {.job = job, .allowed = allowed};
    dlp_tensor dense[MAX_OPERANDS] = {0};
    for (int32_t i = 0; i < job->input_count; i++)
        dense[i] = draw_input(random, &inputs[i], style, &compared.inputs[i]);
    dlp_shape shape = {0};
    EXPECT_OK(job->op->run(reference_context(), dense, job->params, compared.answers));
    EXPECT_OK(job->op->shape(&inputs[0].shape, job->params, &shape));
    EXPECT_SHAPE(shape, compared.answers[0].shape);
    for (int32_t i = 0; i < job->output_count; i++) {
        const dlp_tensor *answer = &compared.answers[i];
        compared.outputs[i] =
            random_view(random, "output", styled_layout(random, answer->dtype, answer->shape, style, true));
    }
    run_and_check(drawn->target, &compared, FENCE_AFTER);
    if (target_at(drawn->target)->backend == DLP_BACKEND_CPU)
        run_and_check(drawn->target, &compared, FENCE_BEFORE);
    for (int32_t i = 0; i < MAX_OPERANDS; i++) {
        free(compared.inputs[i].bytes);
        free(compared.outputs[i].bytes);
        dlp_tensor_release(&dense[i]);
        dlp_tensor_release(&compared.answers[i]);
    }
}

bool draws_everything(const random_case *drawn) {
    return target_at(drawn->target)->backend != DLP_BACKEND_OPENCL || case_scale() > 1;
}

view_style random_style(random_case *drawn) {
    return (view_style)random_between(&drawn->random, 0,
                                      draws_everything(drawn) ? VIEWS_RANDOM : VIEWS_CHANNELS_LAST);
}

dlp_dtype random_float_type(random_case *drawn) {
    return random_chance(&drawn->random, 25) && draws_everything(drawn) ? DLP_FLOAT16 : DLP_FLOAT32;
}

void add_sampled_test(TCase *tests, const TTest *test, const char *schedules) {
    for (int32_t target = 0; target < target_count(); target++)
        if (draws_everything(&(random_case){.target = target}) ||
            strstr(schedules, target_at(target)->variant))
            tcase_add_loop_test(tests, test, target, target + 1);
}

void for_sampled_cases(int32_t target, const char *salt, void (*check)(random_case *)) {
    for_some_random_cases(target, salt, target_at(target)->backend == DLP_BACKEND_OPENCL ? 0.5 : 0.1, check);
}

dlp_tensor tensor_of(dlp_context *context, dlp_dtype dtype, dlp_shape shape, const double *values) {
    const int64_t width = dlp_dtype_size(dtype);
    uint8_t *data = allocate_bytes(dlp_shape_total_size(shape) * width);
    for (int64_t i = 0; i < dlp_shape_total_size(shape); i++)
        put_number(dtype, values[i], data + i * width);
    dlp_tensor tensor = {0};
    EXPECT_OK(dlp_tensor_create(context, dtype, shape, data, &tensor));
    free(data);
    return tensor;
}

void expect_numbers(source_line where, dlp_tensor *tensor, const double *wanted, int64_t count,
                    tolerance allowed) {
    if (dlp_shape_total_size(tensor->shape) != count)
        fail_at(where, "the shape is %s, for %" PRId64 " values", dlp_shape_print(tensor->shape).text, count);
    uint8_t *data = allocate_bytes(dlp_tensor_bytes(tensor));
    EXPECT_OK(dlp_tensor_download(tensor, data, dlp_tensor_bytes(tensor)));
    for (int64_t i = 0; i < count; i++) {
        const double got = number_at(tensor->dtype, data + i * dlp_dtype_size(tensor->dtype));
        if (!is_near(tensor->dtype, got, wanted[i], allowed))
            fail_at(where, "element %" PRId64 " is %.9g, not %.9g", i, got, wanted[i]);
    }
    free(data);
    dlp_tensor_release(tensor);
}
