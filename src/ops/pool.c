#include <dlprim/pool.h>

#include "base/element.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "base/window.h"
#include "ops/reduction.h"

static int32_t first_spatial(const dlp_pool_params *params) {
    return params->layout == DLP_NHWC ? 1 : 2;
}

/* `least` is also the default. */
static dlp_status read_entry(const char *name, const dlp_ints *list, const dlp_shape *input, int32_t index,
                             int64_t least, int64_t *value) {
    TRY(dlpi_ints_check(name, list));
    if (list->count != 0 && list->count != input->rank - 2)
        return INVALID("%s has %" PRId32 " entries, but the input %s has %" PRId32 " spatial axes", name,
                       list->count, SHAPE_TEXT(*input), input->rank - 2);
    *value = dlpi_ints_at(list, index, least);
    if (*value < least || *value > DLP_MAX_TABLE_AXIS)
        return INVALID("%s %" PRId64 " is outside %" PRId64 " to %" PRId64, name, *value, least,
                       DLP_MAX_TABLE_AXIS);
    return DLP_OK;
}

static dlp_status count_windows(const dlp_pool_params *params, pool_axis *axis) {
    const int64_t extent = (axis->taps - 1) * axis->dilation + 1;
    if (params->padding != DLP_PADDING_AS_GIVEN) {
        if (axis->pad_before != 0 || axis->pad_after != 0)
            return INVALID("padding is automatic, but pads of %" PRId64 " and %" PRId64 " are given",
                           axis->pad_before, axis->pad_after);
        axis->count = ceil_div(axis->size, axis->stride);
        const int64_t overhang = window_overhang(axis->count, axis->stride, extent, axis->size);
        axis->pad_before = padding_before(params->padding, overhang);
        axis->pad_after = max_i64(overhang, 0) - axis->pad_before;
    }
    const int64_t padded = axis->pad_before + axis->size + axis->pad_after;
    if (padded > DLP_MAX_TABLE_AXIS)
        return FAIL(DLP_UNSUPPORTED, "the padded size %" PRId64 " is past the limit of %" PRId64, padded,
                    DLP_MAX_TABLE_AXIS);
    if (params->padding != DLP_PADDING_AS_GIVEN)
        return DLP_OK;
    const int64_t room = padded - extent + (params->ceil_mode ? axis->stride - 1 : 0);
    if (room < 0)
        return INVALID("a window of %" PRId64 " does not fit the padded size %" PRId64, extent, padded);
    axis->count = room / axis->stride + 1;
    if (params->ceil_mode && (axis->count - 1) * axis->stride >= axis->pad_before + axis->size)
        axis->count--;
    return DLP_OK;
}

static dlp_status read_axis(const dlp_shape *input, const dlp_pool_params *params, int32_t index,
                            pool_axis *axis) {
    axis->size = input->dims[first_spatial(params) + index];
    if (axis->size > DLP_MAX_TABLE_AXIS)
        return FAIL(DLP_UNSUPPORTED, "the size %" PRId64 " is past the limit of %" PRId64, axis->size,
                    DLP_MAX_TABLE_AXIS);
    TRY(read_entry("kernel", &params->kernel, input, index, 1, &axis->taps));
    TRY(read_entry("strides", &params->strides, input, index, 1, &axis->stride));
    TRY(read_entry("dilations", &params->dilations, input, index, 1, &axis->dilation));
    TRY(read_entry("pad_before", &params->pad_before, input, index, 0, &axis->pad_before));
    TRY(read_entry("pad_after", &params->pad_after, input, index, 0, &axis->pad_after));
    if (params->kernel.count == 0)
        axis->taps = max_i64(axis->size, 1);
    return count_windows(params, axis);
}

/* Global pooling is a reduction, which has no limit on axes and spreads one window over many threads. */
static bool is_plainly_global(const dlp_pool_params *params) {
    return params->kernel.count == 0 && params->strides.count == 0 && params->dilations.count == 0 &&
           params->pad_before.count == 0 && params->pad_after.count == 0 &&
           params->padding == DLP_PADDING_AS_GIVEN && !params->indices;
}

/* Fills in the windows of `job`, unless the pooling comes to a reduction. */
static dlp_status pool_rule(const dlp_shape *input, const dlp_pool_params *params, pool_job *job,
                            bool *reduces, dlp_shape *output) {
    REQUIRE_POINTER(params);
    TRY(CHECK_RESERVED(params));
    REQUIRE_POINTER(output);
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    if ((uint32_t)params->op > DLP_POOL_AVERAGE)
        return INVALID("op %" PRId32 " is not a dlp_pool_op", (int32_t)params->op);
    if ((uint32_t)params->padding > DLP_PADDING_SAME_LOWER)
        return INVALID("padding %" PRId32 " is not a dlp_padding", (int32_t)params->padding);
    TRY(dlpi_check_layout(params->layout));
    if (params->indices && params->op != DLP_POOL_MAX)
        return INVALID("an average has no indices");
    const int32_t axes = input->rank - 2;
    const bool global = is_plainly_global(params);
    if (axes < 0 || (!global && (axes < 1 || axes > POOL_AXES)))
        return INVALID("the input %s does not have a batch, channels and one to three spatial axes",
                       SHAPE_TEXT(*input));
    dlp_shape shape = *input;
    *reduces = !params->indices;
    for (int32_t i = 0; i < POOL_AXES; i++)
        job->spatial[i] = (pool_axis){.size = 1, .count = 1, .taps = 1, .stride = 1, .dilation = 1};
    for (int32_t i = 0; i < axes; i++) {
        shape.dims[first_spatial(params) + i] = 1;
        if (global)
            continue;
        pool_axis *axis = &job->spatial[POOL_AXES - axes + i];
        const dlp_status status = read_axis(input, params, i, axis);
        if (status != DLP_OK) {
            dlp_private_prefix_error("axis %" PRId32 " of %s", first_spatial(params) + i, SHAPE_TEXT(*input));
            return status;
        }
        shape.dims[first_spatial(params) + i] = axis->count;
        *reduces &=
            axis->count == 1 && axis->taps == axis->size && axis->dilation == 1 && axis->pad_before == 0;
    }
    TRY(dlpi_shape_check(&shape));
    *output = shape;
    return DLP_OK;
}

static dlp_status check_type(const dlp_pool_params *params, dlp_dtype dtype) {
    if (dlpi_dtype_is_float(dtype) ||
        (params->op == DLP_POOL_MAX && (dtype == DLP_INT8 || dtype == DLP_UINT8)))
        return DLP_OK;
    return FAIL(DLP_UNSUPPORTED, "it takes float32 and float16, and for the maximum int8 and uint8, not %s",
                dlp_dtype_name(dtype));
}

/* Takes the accepted operands over from `checked`. */
static dlp_status describe(const reduction *checked, const dlp_pool_params *params, pool_job *job) {
    const reduce_operand *src = &checked->job.operands[OPERAND_SRC];
    const reduce_operand *dst = &checked->job.operands[OPERAND_DST];
    const reduce_operand *indices = &checked->job.operands[OPERAND_INDICES];
    job->average = params->op == DLP_POOL_AVERAGE;
    job->count_padding = params->count_padding;
    job->dtype = src->dtype;
    job->src = src->memory, job->src_offset = src->offset;
    job->dst = dst->memory, job->dst_offset = dst->offset;
    job->indices = indices->memory, job->indices_offset = indices->offset;
    const int32_t axes = checked->job.rank - 2;
    for (int32_t i = 0; i < checked->job.rank; i++) {
        const int32_t spatial = i - first_spatial(params);
        const bool is_spatial = spatial >= 0 && spatial < axes;
        pool_axis *axis = is_spatial ? &job->spatial[POOL_AXES - axes + spatial]
                          : i == 0   ? &job->batch
                                     : &job->channel;
        if (!is_spatial)
            axis->size = axis->count = checked->job.dims[i];
        axis->src_stride = src->strides[i];
        axis->dst_stride = dst->strides[i];
        axis->indices_stride = indices->strides[i];
    }
    if (!params->indices)
        return DLP_OK;
    int64_t step = 1;
    for (int32_t i = 0; i < POOL_AXES; i++) {
        pool_axis *axis = &job->spatial[params->column_major ? i : POOL_AXES - 1 - i];
        axis->position_step = step;
        step *= axis->size;
    }
    job->channel.position_step = step;
    job->batch.position_step = step * job->channel.size;
    if (step > INT32_MAX)
        return FAIL(DLP_UNSUPPORTED, "indices need under 2^31 elements in a channel, not %" PRId64, step);
    return DLP_OK;
}

static dlp_status submit(const reduction *checked, const dlp_pool_params *params, pool_job *job) {
    TRY(describe(checked, params, job));
    dlpi_device *device = checked->context->device;
    dlpi_launch *launch = NULL;
    TRY(device->backend->prepare_pool(device, job, &launch));
    return dlpi_reduction_submit(checked, launch);
}

static dlp_status pool(dlp_context *context, const dlp_tensor *input, const dlp_pool_params *params,
                       dlp_tensor *output, reduction *made) {
    pool_job job = {0};
    bool reduces = false;
    dlp_shape shape;
    TRY(dlpi_reduction_start(context, input, TYPES_ORDERED, made));
    TRY(pool_rule(&input->shape, params, &job, &reduces, &shape));
    TRY(dlpi_within("input", check_type(params, input->dtype)));
    TRY(dlpi_reduction_output(made, OPERAND_DST, "output", output, input->dtype, &shape));
    if (params->indices)
        TRY(dlpi_reduction_output(made, OPERAND_INDICES, "indices", params->indices, DLP_INT64, &shape));
    if (!reduces)
        return dlpi_shape_elements(&shape) > 0 ? submit(made, params, &job) : DLP_OK;
    made->job.op = params->op == DLP_POOL_MAX ? REDUCE_MAX : REDUCE_MEAN;
    for (int32_t i = 0; i < shape.rank - 2; i++)
        made->job.reduced[first_spatial(params) + i] = true;
    return dlpi_reduction_run(made);
}

dlp_status dlp_pool_shape(dlp_shape input, const dlp_pool_params *params, dlp_shape *output) {
    return dlpi_within("pool", pool_rule(&input, params, &(pool_job){0}, &(bool){false}, output));
}

dlp_status dlp_pool(dlp_context *context, const dlp_tensor *input, const dlp_pool_params *params,
                    dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    reduction made;
    return dlpi_within("pool", dlpi_reduction_settle(&made, pool(context, input, params, output, &made)));
}
