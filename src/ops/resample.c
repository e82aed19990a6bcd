#include "ops/resample.h"

#include "base/error.h"
#include "base/integer.h"
#include "base/shape.h"

/* One of the two axes of a pass. A tensor of too low a rank has the axis -1, of size 1. */
typedef struct pass_axis {
    int32_t axis;
    axis_filter filter;
} pass_axis;

typedef struct resample_pass {
    pass_axis rows, columns;
    float fill;
    bool clamp_rows;
} resample_pass;

dlp_status dlpi_check_side(const char *name, int64_t side) {
    if (side < 1 || side > DLP_MAX_RESIZE_SIDE)
        return INVALID("%s %" PRId64 " is outside 1 to %" PRId64, name, side, DLP_MAX_RESIZE_SIDE);
    return DLP_OK;
}

dlp_status dlpi_sample_kind(dlp_dtype dtype, int32_t *kind) {
    if (dtype != DLP_FLOAT32 && dtype != DLP_FLOAT16 && dtype != DLP_UINT8)
        return FAIL(DLP_UNSUPPORTED, "linear and cubic filters work on float32, float16 and uint8, not %s",
                    dlp_dtype_name(dtype));
    *kind = dtype == DLP_FLOAT32 ? SAMPLE_FLOAT32 : dtype == DLP_FLOAT16 ? SAMPLE_FLOAT16 : SAMPLE_UINT8;
    return DLP_OK;
}

int64_t dlpi_byte_stride(const dlp_tensor *tensor, int32_t axis) {
    return axis >= 0 && tensor->shape.dims[axis] > 1 ? tensor->strides[axis] * dlp_dtype_size(tensor->dtype)
                                                     : 0;
}

resample_input dlpi_resample_input(const dlp_tensor *tensor, int64_t row_stride, int64_t column_stride) {
    return (resample_input){
        tensor->buffer->memory,
        tensor->offset,
        {.row_stride = row_stride, .row_pair_stride = 2 * row_stride, .column_stride = column_stride}};
}

/* To make up a pair: the output's innermost axis other than `taken`, unchanged. */
static pass_axis idle_axis(const dlp_tensor *output, int32_t taken) {
    int32_t best = -1;
    for (int32_t axis = 0; axis < output->shape.rank; axis++)
        if (axis != taken && output->shape.dims[axis] > 1 &&
            (best < 0 || abs_i64(output->strides[axis]) < abs_i64(output->strides[best])))
            best = axis;
    return (pass_axis){best, dlpi_identity_filter(best < 0 ? 1 : output->shape.dims[best])};
}

static void describe_pass(const dlp_tensor *input, const dlp_tensor *output, const pass_axis *rows,
                          const pass_axis *columns, resample_job *job) {
    job->inputs[0] = dlpi_resample_input(input, dlpi_byte_stride(input, rows->axis),
                                         dlpi_byte_stride(input, columns->axis));
    job->source_height = rows->filter.size;
    job->dst = output->buffer->memory;
    job->dst_offset = output->offset;
    job->height = rows->filter.count;
    job->width = columns->filter.count;
    job->dst_row_stride = dlpi_byte_stride(output, rows->axis);
    job->dst_column_stride = dlpi_byte_stride(output, columns->axis);
    for (int32_t axis = 0; axis < output->shape.rank; axis++)
        if (axis != rows->axis && axis != columns->axis && output->shape.dims[axis] > 1)
            job->carried[job->rank++] = (carried_axis){
                output->shape.dims[axis], dlpi_byte_stride(input, axis), dlpi_byte_stride(output, axis)};
}

static dlp_status prepare_pass(dlp_context *context, const dlp_tensor *tensors, const void *user,
                               dlpi_launch **launch) {
    const resample_pass *pass = user;
    resample_region region = {0};
    resample_job job = {.region_count = 1,
                        .regions = &region,
                        .colour.fill = {pass->fill, pass->fill, pass->fill},
                        .clamp_rows = pass->clamp_rows};
    TRY(dlpi_sample_kind(tensors[0].dtype, &job.source));
    TRY(dlpi_sample_kind(tensors[1].dtype, &job.target));
    describe_pass(&tensors[0], &tensors[1], &pass->rows, &pass->columns, &job);
    dlp_status status = dlpi_taps_build(&pass->rows.filter, 0, 0, &region.rows);
    if (status == DLP_OK)
        status = dlpi_taps_build(&pass->columns.filter, 0, 0, &region.columns);
    if (status == DLP_OK)
        status = context->device->backend->prepare_resample(context->device, &job, launch);
    dlpi_free_region_taps(&region);
    return status;
}

/* Applies `count` filters, at most two, from `first` on. */
static dlp_status run_pass(dlp_context *context, const dlp_tensor *input, const filtered_axes *filtered,
                           int32_t first, int32_t count, const dlp_tensor *output) {
    pass_axis pair[2];
    for (int32_t i = 0; i < 2; i++)
        pair[i] = i < count ? (pass_axis){filtered->axes[first + i], filtered->filters[first + i]}
                            : idle_axis(output, i == 0 ? -1 : pair[0].axis);
    /* Vectors run along the columns, so those should be the output's inner axis; but a clamp fixes the order.
     */
    const int64_t strides[2] = {abs_i64(dlpi_byte_stride(output, pair[0].axis)),
                                abs_i64(dlpi_byte_stride(output, pair[1].axis))};
    const bool clamp_rows = filtered->clamp_rows && input->dtype == DLP_UINT8;
    const bool swap = !clamp_rows && strides[0] != 0 && (strides[0] < strides[1] || pair[1].axis < 0);
    const resample_pass pass = {pair[swap], pair[!swap], filtered->fill, clamp_rows};
    const key_word key[] = {{pass.rows.axis},  {pass.columns.axis},          {.real = pass.fill},
                            {pass.clamp_rows}, FILTER_KEY(pass.rows.filter), FILTER_KEY(pass.columns.filter)};
    return dlpi_submit_recipe(context, &(launch_recipe){prepare_pass, &pass, key, COUNT_OF(key),
                                                        (dlp_tensor[]){*input, *output}, 2});
}

/* Two axes at a time, from the innermost. */
static dlp_status run_passes(dlp_context *context, const dlp_tensor *input, const filtered_axes *filtered,
                             const dlp_tensor *output) {
    dlp_tensor from = *input;
    from.owns_buffer = false;
    dlp_status status = DLP_OK;
    int32_t left = filtered->count;
    for (; left > 2 && status == DLP_OK; left -= 2) {
        dlp_shape shape = from.shape;
        for (int32_t i = left - 2; i < left; i++)
            shape.dims[filtered->axes[i]] = filtered->filters[i].count;
        dlp_tensor between = {0};
        status = dlpi_tensor_create_for_kernels(context, DLP_FLOAT32, shape, &between);
        if (status == DLP_OK)
            status = run_pass(context, &from, filtered, left - 2, 2, &between);
        dlp_tensor_release(&from);
        from = between;
    }
    if (status == DLP_OK)
        status = run_pass(context, &from, filtered, 0, left, output);
    dlp_tensor_release(&from);
    return status;
}

static dlp_status apply_rule(filter_rule *rule, const dlp_shape *input, const void *params,
                             filtered_axes *filtered) {
    *filtered = (filtered_axes){.shape = *input};
    TRY(rule(input, params, filtered));
    return dlpi_shape_check(&filtered->shape);
}

dlp_status dlpi_filter_shape(filter_rule *rule, const dlp_shape *input, const void *params,
                             dlp_shape *output) {
    REQUIRE_POINTER(output);
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    filtered_axes filtered;
    TRY(apply_rule(rule, input, params, &filtered));
    *output = filtered.shape;
    return DLP_OK;
}

dlp_status dlpi_filter(filter_rule *rule, dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *output) {
    REQUIRE_POINTER(context);
    operand from;
    operand to;
    filtered_axes filtered;
    int32_t kind = 0;
    TRY(dlpi_within("input", dlpi_accept_input(context, input, &from)));
    TRY(apply_rule(rule, &input->shape, params, &filtered));
    TRY(dlpi_within("input", dlpi_sample_kind(input->dtype, &kind)));
    TRY(dlpi_within("output", dlpi_accept_output(context, output, input->dtype, &filtered.shape, &to)));
    dlp_status status = DLP_OK;
    if (!to.created && dlpi_operands_meet(&from, &to))
        status = INVALID("the output overlaps the input");
    else if (dlpi_shape_elements(&filtered.shape) > 0)
        status = run_passes(context, &from.tensor, &filtered, &to.tensor);
    dlpi_settle_output(&to, status, output);
    return status;
}
