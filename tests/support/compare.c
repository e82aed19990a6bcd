#include "support/compare.h"

#include "support/fence.h"
#include "support/samples.h"
#include "support/targets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct operand {
    view_layout layout;
    uint8_t *before; /* the whole buffer */
    uint8_t *after;  /* an output's buffer as the job must leave it */
} operand;

typedef struct comparison {
    const test_job *job;
    double tolerance; /* 0 compares bits */
    operand inputs[MAX_OPERANDS];
    operand outputs[MAX_OPERANDS];
} comparison;

typedef view_layout layout_maker(random_source *random, dlp_dtype dtype, dlp_shape shape);

void expect_same_bytes(const char *name, const uint8_t *got, const uint8_t *wanted, int64_t bytes) {
    if (memcmp(got, wanted, (size_t)bytes) == 0)
        return;
    for (int64_t i = 0; i < bytes; i++)
        EXPECT(got[i] == wanted[i], "%s: byte %" PRId64 " of %" PRId64 " is 0x%02x, not 0x%02x", name, i,
               bytes, got[i], wanted[i]);
}

static operand random_operand(random_source *random, const char *name, view_layout layout) {
    describe_layout(name, &layout);
    const operand made = {.layout = layout, .before = allocate_bytes(layout.buffer_bytes)};
    random_fill(random, made.before, layout.buffer_bytes);
    return made;
}

static dlp_tensor dense_on_reference(const operand *input) {
    const view_layout dense = dense_layout(input->layout.dtype, input->layout.shape);
    uint8_t *data = allocate_bytes(dense.buffer_bytes);
    copy_elements(&input->layout, input->before, &dense, data);
    dlp_tensor tensor = {0};
    EXPECT_OK(dlp_tensor_create(reference_context(), dense.dtype, dense.shape, data, &tensor));
    free(data);
    return tensor;
}

static operand expected_output(random_source *random, view_layout layout, const dlp_tensor *result) {
    operand output = random_operand(random, "output", layout);
    output.after = allocate_bytes(layout.buffer_bytes);
    memcpy(output.after, output.before, (size_t)layout.buffer_bytes);
    const view_layout dense = dense_layout(result->dtype, result->shape);
    uint8_t *data = allocate_bytes(dense.buffer_bytes);
    EXPECT_OK(dlp_buffer_download(result->buffer, 0, data, dense.buffer_bytes));
    copy_elements(&dense, data, &layout, output.after);
    free(data);
    return output;
}

/* The reference sees only dense tensors, so a fault in how all back ends are handed views cannot hide. */
static void predict_outputs(comparison *compared, random_source *random, layout_maker *make_layout) {
    const test_job *job = compared->job;
    dlp_tensor inputs[MAX_OPERANDS] = {0};
    dlp_shape input_shapes[MAX_OPERANDS] = {0};
    for (int32_t i = 0; i < job->input_count; i++) {
        inputs[i] = dense_on_reference(&compared->inputs[i]);
        input_shapes[i] = inputs[i].shape;
    }
    dlp_tensor results[MAX_OPERANDS] = {0};
    dlp_shape shapes[MAX_OPERANDS] = {0};
    EXPECT_OK(job->op->run(reference_context(), inputs, job->params, results));
    EXPECT_OK(job->op->shape(input_shapes, job->params, shapes));
    for (int32_t i = 0; i < job->output_count; i++) {
        EXPECT_SHAPE(shapes[i], results[i].shape);
        compared->outputs[i] =
            expected_output(random, make_layout(random, results[i].dtype, shapes[i]), &results[i]);
        dlp_tensor_release(&results[i]);
    }
    for (int32_t i = 0; i < job->input_count; i++)
        dlp_tensor_release(&inputs[i]);
}

static dlp_tensor uploaded(dlp_context *context, const operand *source) {
    dlp_buffer *buffer = NULL;
    EXPECT_OK(dlp_buffer_create(context, source->layout.buffer_bytes, &buffer));
    EXPECT_OK(dlp_buffer_upload(buffer, 0, source->before, source->layout.buffer_bytes));
    return view_with_layout(buffer, &source->layout);
}

/* Checks the elements, and then makes them the wanted ones, which leaves the bytes around them to compare. */
static void absorb_rounding(const operand *output, double tolerance, uint8_t *got) {
    const view_layout dense = dense_layout(output->layout.dtype, output->layout.shape);
    uint8_t *values = allocate_bytes(dense.buffer_bytes);
    uint8_t *wanted = allocate_bytes(dense.buffer_bytes);
    copy_elements(&output->layout, got, &dense, values);
    copy_elements(&output->layout, output->after, &dense, wanted);
    const int64_t count = dlp_shape_total_size(dense.shape);
    for (int64_t i = 0; i < count; i++) {
        const double a = sample_at(dense.dtype, values, i);
        const double b = sample_at(dense.dtype, wanted, i);
        EXPECT(fabs(a - b) <= tolerance, "element %" PRId64 " is %.9g, not %.9g", i, a, b);
    }
    copy_elements(&dense, wanted, &output->layout, got);
    free(values);
    free(wanted);
}

static void run_and_check(dlp_context *context, const comparison *compared, const dlp_tensor *inputs) {
    const test_job *job = compared->job;
    dlp_tensor outputs[MAX_OPERANDS] = {0};
    for (int32_t i = 0; i < job->output_count; i++)
        outputs[i] = uploaded(context, &compared->outputs[i]);
    EXPECT_OK(job->op->run(context, inputs, job->params, outputs));
    const char *kernel = dlp_context_stats(context).last_kernel;
    for (int32_t i = 0; i < job->output_count; i++) {
        const int64_t bytes = compared->outputs[i].layout.buffer_bytes;
        uint8_t *got = allocate_bytes(bytes);
        EXPECT_OK(dlp_buffer_download(outputs[i].buffer, 0, got, bytes));
        if (compared->tolerance > 0)
            absorb_rounding(&compared->outputs[i], compared->tolerance, got);
        expect_same_bytes(kernel ? kernel : "no kernel", got, compared->outputs[i].after, bytes);
        free(got);
        dlp_buffer_release(outputs[i].buffer);
    }
}

static void check_uploaded(dlp_context *context, const comparison *compared) {
    dlp_tensor inputs[MAX_OPERANDS] = {0};
    for (int32_t i = 0; i < compared->job->input_count; i++)
        inputs[i] = uploaded(context, &compared->inputs[i]);
    run_and_check(context, compared, inputs);
    for (int32_t i = 0; i < compared->job->input_count; i++)
        dlp_buffer_release(inputs[i].buffer);
}

static void check_fenced(dlp_context *context, const comparison *compared, fence_side side) {
    dlp_tensor inputs[MAX_OPERANDS] = {0};
    fenced_memory memory[MAX_OPERANDS] = {0};
    for (int32_t i = 0; i < compared->job->input_count; i++) {
        const operand *input = &compared->inputs[i];
        memory[i] = fenced_copy(input->before, input->layout.buffer_bytes, side);
        dlp_buffer *buffer = NULL;
        EXPECT_OK(dlp_buffer_wrap(context, memory[i].data, input->layout.buffer_bytes, &buffer));
        inputs[i] = view_with_layout(buffer, &input->layout);
    }
    run_and_check(context, compared, inputs);
    for (int32_t i = 0; i < compared->job->input_count; i++) {
        dlp_buffer_release(inputs[i].buffer);
        release_fenced(&memory[i]);
    }
}

static void compare(int32_t target, const test_job *job, const view_layout *inputs, random_source *random,
                    layout_maker *make_output_layout, double tolerance) {
    comparison compared = {.job = job, .tolerance = tolerance};
    for (int32_t i = 0; i < job->input_count; i++) {
        compared.inputs[i] = random_operand(random, "input", inputs[i]);
        if (tolerance > 0)
            tame_floats(inputs[i].dtype, compared.inputs[i].before, inputs[i].buffer_bytes);
    }
    predict_outputs(&compared, random, make_output_layout);
    if (target_at(target)->backend == DLP_BACKEND_CPU) {
        check_fenced(target_context(target), &compared, FENCE_BEFORE);
        check_fenced(target_context(target), &compared, FENCE_AFTER);
    } else {
        check_uploaded(target_context(target), &compared);
    }
    for (int32_t i = 0; i < MAX_OPERANDS; i++) {
        free(compared.inputs[i].before);
        free(compared.outputs[i].before);
        free(compared.outputs[i].after);
    }
}

void compare_random_views_within(random_case *drawn, const test_job *job, const dlp_shape *input_shapes,
                                 double tolerance) {
    view_layout inputs[MAX_OPERANDS] = {0};
    for (int32_t i = 0; i < job->input_count; i++)
        inputs[i] = random_input_layout(&drawn->random, drawn->dtype, input_shapes[i]);
    compare(drawn->target, job, inputs, &drawn->random, random_output_layout, tolerance);
}

void compare_random_views(random_case *drawn, const test_job *job, const dlp_shape *input_shapes) {
    compare_random_views_within(drawn, job, input_shapes, 0);
}

double draw_filtered_type(random_case *drawn) {
    static const dlp_dtype dtypes[] = {DLP_FLOAT32, DLP_FLOAT32, DLP_FLOAT16, DLP_UINT8, DLP_UINT8};
    drawn->dtype = RANDOM_PICK(&drawn->random, dtypes);
    drawn->elements = drawn->elements / 4 + 1;
    return drawn->dtype == DLP_UINT8 ? 1 : drawn->dtype == DLP_FLOAT16 ? 1e-3 : 2e-6;
}

static view_layout guarded_dense_layout(random_source *random, dlp_dtype dtype, dlp_shape shape) {
    (void)random;
    view_layout layout = dense_layout(dtype, shape);
    layout.offset = GUARD_BYTES;
    layout.buffer_bytes += GUARD_BYTES + GUARD_BYTES;
    return layout;
}

void compare_layouts(int32_t target, const test_job *job, const view_layout *inputs) {
    compare(target, job, inputs, &(random_source){0}, guarded_dense_layout, 0);
}
