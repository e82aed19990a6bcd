#include "support/host_array.h"

#include "support/compare.h"
#include "support/fence.h"
#include "support/targets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int64_t array_bytes(const host_array *array) {
    return dlp_shape_total_size(array->shape) * dlp_dtype_size(array->dtype);
}

bool is_float_dtype(dlp_dtype dtype) {
    return dtype <= DLP_FLOAT64;
}

host_array new_array(dlp_dtype dtype, dlp_shape shape) {
    host_array array = {dtype, shape, NULL};
    array.data = allocate_bytes(array_bytes(&array));
    return array;
}

void free_arrays(host_array *arrays, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        free(arrays[i].data);
}

host_array download_array(dlp_tensor *tensor) {
    const host_array array = new_array(tensor->dtype, tensor->shape);
    EXPECT_OK(dlp_tensor_download(tensor, array.data, array_bytes(&array)));
    dlp_tensor_release(tensor);
    return array;
}

static host_array cast_array(const host_array *array, dlp_dtype dtype) {
    dlp_tensor from = {0};
    dlp_tensor to = {0};
    EXPECT_OK(dlp_tensor_create(reference_context(), array->dtype, array->shape, array->data, &from));
    EXPECT_OK(dlp_cast(reference_context(), &from, dtype, &to));
    dlp_tensor_release(&from);
    return download_array(&to);
}

host_array array_of_doubles(dlp_dtype dtype, dlp_shape shape, const double *values) {
    return cast_array(&(host_array){DLP_FLOAT64, shape, (uint8_t *)values}, dtype);
}

host_array random_array(random_source *random, dlp_dtype dtype, dlp_shape shape) {
    static const double special[] = {0, -0.0, 1, -1, 2, 0.5, INFINITY, -INFINITY, NAN};
    const int64_t count = dlp_shape_total_size(shape);
    if (is_float_dtype(dtype)) {
        double *values = (double *)allocate_bytes(count * (int64_t)sizeof *values);
        for (int64_t i = 0; i < count; i++)
            values[i] = random_chance(random, 3) ? RANDOM_PICK(random, special)
                                                 : (double)random_between(random, -80000, 80000) / 9973;
        const host_array array = array_of_doubles(dtype, shape, values);
        free(values);
        return array;
    }
    const host_array array = new_array(dtype, shape);
    const int64_t width = dlp_dtype_size(dtype);
    random_fill(random, array.data, count * width);
    for (int64_t i = 0; i < count; i++) {
        const int64_t small = dtype == DLP_BOOL ? array.data[i] & 1 : random_between(random, -9, 9);
        if (dtype == DLP_BOOL || random_chance(random, 40))
            memcpy(array.data + i * width, &small, (size_t)width);
    }
    return array;
}

static bool floats_agree(double got, double wanted, dlp_dtype dtype, float_margin margin) {
    static const double precision[] = {0x1p-23, 0x1p-10, 0x1p-7, 0x1p-52};
    if (got == wanted)
        return !margin.signed_zeros || signbit(got) == signbit(wanted);
    if (!isfinite(wanted))
        return isnan(wanted) && isnan(got);
    /* The 16-bit types are computed in float32, so they are off by one rounding at most. */
    if (dlp_dtype_size(dtype) == 2)
        margin = (float_margin){fmin(margin.relative, 1),
                                fmin(margin.absolute + margin.relative, 1) * 0x1p-14, false};
    return fabs(got - wanted) <= precision[dtype] * (margin.relative * fabs(wanted) + margin.absolute);
}

void expect_arrays_agree(const host_array *got, const host_array *wanted, float_margin margin) {
    EXPECT(got->dtype == wanted->dtype, "the result is %s, not %s", dlp_dtype_name(got->dtype),
           dlp_dtype_name(wanted->dtype));
    EXPECT(got->data && wanted->data, "an array has no data");
    EXPECT_SHAPE(got->shape, wanted->shape);
    if (!is_float_dtype(got->dtype) || memcmp(got->data, wanted->data, (size_t)array_bytes(got)) == 0) {
        expect_same_bytes("the result", got->data, wanted->data, array_bytes(got));
        return;
    }
    host_array doubles[2] = {cast_array(got, DLP_FLOAT64), cast_array(wanted, DLP_FLOAT64)};
    const double *a = (const double *)doubles[0].data;
    const double *b = (const double *)doubles[1].data;
    const int64_t count = dlp_shape_total_size(got->shape);
    for (int64_t i = 0; i < count; i++)
        EXPECT(floats_agree(a[i], b[i], got->dtype, margin), "element %" PRId64 " of %s is %.17g, not %.17g",
               i, dlp_shape_print(got->shape).text, a[i], b[i]);
    free_arrays(doubles, 2);
}

host_array run_dense(dlp_context *context, const array_job *job) {
    dlp_tensor inputs[MAX_OPERANDS] = {0};
    dlp_tensor output = {0};
    for (int32_t i = 0; i < job->input_count; i++)
        EXPECT_OK(dlp_tensor_create(context, job->inputs[i].dtype, job->inputs[i].shape, job->inputs[i].data,
                                    &inputs[i]));
    EXPECT_OK(job->run(context, inputs, job->params, &output));
    for (int32_t i = 0; i < job->input_count; i++)
        dlp_tensor_release(&inputs[i]);
    return download_array(&output);
}

static dlp_tensor upload_view(dlp_context *context, const view_layout *layout, const uint8_t *bytes) {
    dlp_buffer *buffer = NULL;
    EXPECT_OK(dlp_buffer_create(context, layout->buffer_bytes, &buffer));
    EXPECT_OK(dlp_buffer_upload(buffer, 0, bytes, layout->buffer_bytes));
    return view_with_layout(buffer, layout);
}

/* A view may broadcast, so the array takes back what the view holds. */
static dlp_tensor random_view(int32_t target, random_source *random, const host_array *array,
                              fenced_memory *fenced) {
    const view_layout dense = dense_layout(array->dtype, array->shape);
    const view_layout layout = random_input_layout(random, array->dtype, array->shape);
    describe_layout("input", &layout);
    uint8_t *bytes = allocate_bytes(layout.buffer_bytes);
    random_fill(random, bytes, layout.buffer_bytes);
    copy_elements(&dense, array->data, &layout, bytes);
    copy_elements(&layout, bytes, &dense, array->data);
    const fence_side side = random_chance(random, 70) ? FENCE_AFTER : FENCE_BEFORE;
    dlp_tensor view;
    if (target_at(target)->backend == DLP_BACKEND_CPU) {
        *fenced = fenced_copy(bytes, layout.buffer_bytes, side);
        dlp_buffer *buffer = NULL;
        EXPECT_OK(dlp_buffer_wrap(target_context(target), fenced->data, layout.buffer_bytes, &buffer));
        view = view_with_layout(buffer, &layout);
    } else {
        view = upload_view(target_context(target), &layout, bytes);
    }
    free(bytes);
    return view;
}

static host_array run_into_random_view(dlp_context *context, random_source *random, const array_job *job,
                                       const dlp_tensor *inputs, const host_array *like) {
    const view_layout dense = dense_layout(like->dtype, like->shape);
    const view_layout layout = random_output_layout(random, like->dtype, like->shape);
    describe_layout("output", &layout);
    uint8_t *before = allocate_bytes(layout.buffer_bytes);
    uint8_t *after = allocate_bytes(layout.buffer_bytes);
    random_fill(random, before, layout.buffer_bytes);
    dlp_tensor output = upload_view(context, &layout, before);
    EXPECT_OK(job->run(context, inputs, job->params, &output));
    EXPECT_OK(dlp_buffer_download(output.buffer, 0, after, layout.buffer_bytes));
    const host_array got = new_array(like->dtype, like->shape);
    copy_elements(&layout, after, &dense, got.data);
    copy_elements(&layout, after, &layout, before);
    expect_same_bytes("around the output", after, before, layout.buffer_bytes);
    dlp_buffer_release(output.buffer);
    free(before);
    free(after);
    return got;
}

void compare_arrays(int32_t target, random_source *random, const array_job *job, float_margin margin) {
    dlp_tensor inputs[MAX_OPERANDS] = {0};
    fenced_memory fenced[MAX_OPERANDS] = {0};
    for (int32_t i = 0; random && i < job->input_count; i++)
        inputs[i] = random_view(target, random, &job->inputs[i], &fenced[i]);
    host_array results[2] = {run_dense(reference_context(), job)};
    results[1] = random ? run_into_random_view(target_context(target), random, job, inputs, &results[0])
                        : run_dense(target_context(target), job);
    expect_arrays_agree(&results[1], &results[0], margin);
    free_arrays(results, 2);
    for (int32_t i = 0; i < job->input_count; i++) {
        dlp_buffer_release(inputs[i].buffer);
        release_fenced(&fenced[i]);
    }
}
