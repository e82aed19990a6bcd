/* Lowers a convolution to GEMMs whose rows are pixels and whose batches are groups. */
#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/conv_parts.h"

/* With fewer channels than this, planes are read and written where they lie. */
#define LEAST_COPIED_CHANNELS 8
#define USUAL_SCRATCH_BYTES (INT64_C(64) << 20)

/* The operands that the workspace can stand in for. */
static const int32_t copied_operands[] = {GEMM_INPUT, GEMM_OUTPUT};

static weight_role role_of(const dlp_conv_params *params) {
    return (weight_role){true, params->transposed, params->groups ? params->groups : 1};
}

/* The groups then make the columns, and a group's outputs the batches. */
static bool is_depthwise(const conv_groups *groups, const dlp_weights *weights) {
    return groups->inputs == 1 && groups->count > 1 && groups->count >= groups->outputs &&
           groups->outputs > 0 &&
           dlpi_shape_elements(&weights->source.tensor.shape) / groups->count / groups->outputs <=
               (weights->format.bits ? INTEGER_DEPTHWISE_MAX_TAPS : DEPTHWISE_MAX_TAPS);
}

/* A batch for each would leave most of a tile idle, so all their outputs make the columns. */
static bool has_narrow_groups(const conv_groups *groups, const dlp_weights *weights) {
    const dlp_shape *shape = &weights->source.tensor.shape;
    return !weights->role.transposed && !weights->format.bits && groups->count > 1 &&
           (groups->outputs == 4 || groups->outputs == 8) && groups->inputs >= 4 &&
           groups->inputs <= GROUP_MAX_CHANNELS &&
           dlpi_shape_elements(shape) / shape->dims[0] <= GROUP_MAX_DEPTH;
}

/* A transposed convolution with few outputs and a long kernel may take its phases as columns. The weights lie
 * side by side for those as they are. */
static bool suits_phase_columns(const conv_groups *groups, const dlp_weights *weights) {
    const dlp_shape *shape = &weights->source.tensor.shape;
    return weights->role.transposed && !is_depthwise(groups, weights) &&
           groups->outputs < PANEL_COLUMNS / 2 && shape->dims[shape->rank - 1] >= PANEL_COLUMNS;
}

static dlp_status find_axes(const dlp_tensor *tensor, const void *untyped, dlp_weights *weights) {
    const dlp_conv_params *params = untyped;
    conv_groups groups;
    TRY(dlpi_conv_groups(&tensor->shape, params, &groups));
    for (int32_t axis = 2; axis < tensor->shape.rank; axis++)
        weights->taps[axis - 2] = dlpi_tensor_axis(tensor, axis);
    const weight_axis first = dlpi_tensor_axis(tensor, 0);
    const weight_axis in_group = {first.size / groups.count, first.stride};
    const weight_axis across_groups = {groups.count, groups.count > 1 ? in_group.size * first.stride : 0};
    const weight_axis outputs = params->transposed ? dlpi_tensor_axis(tensor, 1) : in_group;
    const bool depthwise = is_depthwise(&groups, weights);
    weights->channels = params->transposed ? in_group : dlpi_tensor_axis(tensor, 1);
    weights->keeps_order = suits_phase_columns(&groups, weights);
    if (has_narrow_groups(&groups, weights)) {
        weights->columns = first;
        return DLP_OK;
    }
    weights->columns = depthwise ? across_groups : outputs;
    weights->batches[0] = depthwise ? outputs : across_groups;
    return DLP_OK;
}

static dlp_status check_call(const dlp_context *context, const dlp_conv_params *params) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(params);
    TRY(CHECK_RESERVED(params));
    if (params->quantized && (params->transposed || params->gates))
        return FAIL(DLP_UNSUPPORTED, "a quantised convolution cannot %s",
                    params->transposed ? "be transposed" : "have gates");
    return DLP_OK;
}

/* The loops want each pixel's channels side by side. Two fast transposes cost less than doing without. */
static bool needs_copy(const dlp_tensor *tensor, int32_t channel_axis) {
    return tensor->shape.dims[channel_axis] >= LEAST_COPIED_CHANNELS && tensor->strides[channel_axis] != 1 &&
           dlpi_shape_elements(&tensor->shape) > 0;
}

static dlp_status create_interleaved(dlp_context *context, const dlp_tensor *like, int32_t channel_axis,
                                     dlp_tensor *tensor) {
    TRY(dlpi_tensor_create_for_kernels(context, like->dtype, like->shape, tensor));
    int64_t stride = like->shape.dims[channel_axis];
    for (int32_t axis = like->shape.rank - 1; axis >= 0; axis--) {
        tensor->strides[axis] = axis == channel_axis ? 1 : stride;
        stride *= axis == channel_axis ? 1 : like->shape.dims[axis];
    }
    return DLP_OK;
}

/* Sets the strides of channels and columns, and the batch of groups. */
static void lower_channels(const gemm_call *call, const dlp_weights *weights, const conv_groups *groups,
                           int32_t channel_axis, gemm_job *job) {
    gemm_shape *shape = &job->shape;
    gemm_batch *batch = &job->batches[job->batch_rank++];
    *batch = (gemm_batch){weights->batches[0].size, {[GEMM_WEIGHTS] = weights->batches[0].stride}};
    job->depthwise = is_depthwise(groups, weights);
    if (has_narrow_groups(groups, weights))
        shape->group_columns = groups->outputs;
    int64_t *across_groups = job->depthwise ? shape->column_strides : batch->strides;
    int64_t *in_group = job->depthwise ? batch->strides : shape->column_strides;
    shape->input_channel_stride = dlpi_gemm_stride(call, GEMM_INPUT, channel_axis);
    (shape->group_columns > 1 ? in_group : across_groups)[GEMM_INPUT] =
        groups->inputs * shape->input_channel_stride;
    for (int32_t k = GEMM_OUTPUT; k < GEMM_OPERANDS; k++) {
        in_group[k] = dlpi_gemm_stride(call, k, k == GEMM_BIAS || k == GEMM_SLOPES ? 0 : channel_axis);
        across_groups[k] = groups->outputs * in_group[k];
    }
}

static gemm_row_axis lower_rows(const gemm_call *call, int32_t axis) {
    gemm_row_axis rows = dlpi_plain_rows(call->operands[GEMM_OUTPUT].tensor.shape.dims[axis]);
    rows.extent = call->operands[GEMM_INPUT].tensor.shape.dims[axis];
    rows.input_stride = dlpi_gemm_stride(call, GEMM_INPUT, axis);
    rows.output_stride = dlpi_gemm_stride(call, GEMM_OUTPUT, axis);
    rows.residual_stride = dlpi_gemm_stride(call, GEMM_RESIDUAL, axis);
    return rows;
}

/* The whole convolution, on the tensors that the call has now. */
static dlp_status describe(const gemm_call *call, const dlp_weights *weights, const dlp_conv_params *params,
                           const conv_geometry *geometry, gemm_job *job) {
    conv_groups groups;
    TRY(dlpi_conv_groups(&weights->source.tensor.shape, params, &groups));
    *job = call->job;
    job->may_transform = params->algorithm != DLP_CONV_DIRECT && !job->is_integer;
    job->may_split_phases = call->context->device->info.backend == DLP_BACKEND_CPU;
    job->variant.method = params->algorithm == DLP_CONV_WINOGRAD ? METHOD_WINOGRAD : METHOD_USUAL;
    job->may_sum_in_fp16 = params->half_arithmetic;
    job->may_keep_filters = params->keep_transform && job->packed && !params->gates;
    job->max_scratch_bytes = params->max_scratch_bytes ? params->max_scratch_bytes : USUAL_SCRATCH_BYTES;
    lower_channels(call, weights, &groups, geometry->channel_axis, job);
    const gemm_row_axis images = lower_rows(call, 0);
    if (params->gates)
        job->batches[job->batch_rank++] =
            (gemm_batch){images.size,
                         {[GEMM_INPUT] = images.input_stride,
                          [GEMM_WEIGHTS] = weights->batches[GEMM_MAX_BATCH_RANK - 1].stride,
                          [GEMM_OUTPUT] = images.output_stride,
                          [GEMM_RESIDUAL] = images.residual_stride}};
    else
        job->shape.rows[0] = images;
    for (int32_t i = 0; i < geometry->spatial_rank; i++) {
        const conv_axis *axis = &geometry->axes[i];
        gemm_row_axis *rows = &job->shape.rows[i + 1];
        *rows = lower_rows(call, geometry->first_spatial_axis + i);
        rows->first = -axis->pad_before;
        rows->step = params->transposed ? 1 : axis->stride;
        rows->taps = axis->kernel;
        rows->dilation = axis->dilation;
        rows->tap_stride = weights->taps[i].stride;
    }
    return DLP_OK;
}

static dlp_status add_gemms(gemm_call *call, const dlp_weights *weights, const dlp_conv_params *params,
                            const conv_geometry *geometry) {
    gemm_job job;
    TRY(describe(call, weights, params, geometry, &job));
    return params->transposed ? dlpi_conv_add_phases(call, geometry, &job)
                              : dlpi_conv_add_regions(call, &job);
}

/* The call has a step afterwards if the offer was taken. */
static dlp_status offer_stencil(gemm_call *call, const dlp_weights *weights, const dlp_conv_params *params,
                                const conv_geometry *geometry) {
    if (call->context->device->info.backend != DLP_BACKEND_CPU || weights->format.bits || params->gates ||
        params->algorithm == DLP_CONV_WINOGRAD)
        return DLP_OK;
    gemm_job job;
    TRY(describe(call, weights, params, geometry, &job));
    job.offers_stencil = true;
    job.may_transform &= !params->transposed;
    for (int32_t i = 0; params->transposed && i < geometry->spatial_rank; i++)
        job.upsampling[i] = geometry->axes[i].stride;
    return dlpi_gemm_add(call, &job);
}

static dlp_status lower(gemm_call *call, const dlp_weights *weights, const dlp_conv_params *params,
                        const conv_geometry *geometry) {
    TRY(offer_stencil(call, weights, params, geometry));
    if (call->first)
        return DLP_OK;
    dlp_tensor originals[COUNT_OF(copied_operands)];
    dlp_status status = DLP_OK;
    for (int32_t i = 0; i < COUNT_OF(copied_operands); i++) {
        dlp_tensor *tensor = &call->operands[copied_operands[i]].tensor;
        originals[i] = *tensor;
        if (status == DLP_OK && needs_copy(tensor, geometry->channel_axis))
            status = create_interleaved(call->context, tensor, geometry->channel_axis, &call->workspace[i]);
        if (call->workspace[i].buffer) {
            *tensor = call->workspace[i];
            call->job.operands[copied_operands[i]] = (gemm_operand){tensor->buffer->memory, 0};
        }
    }
    if (status == DLP_OK && call->workspace[0].buffer)
        status = dlpi_gemm_add_copy(call, &originals[0], &call->workspace[0]);
    if (status == DLP_OK)
        status = add_gemms(call, weights, params, geometry);
    if (status == DLP_OK && call->workspace[1].buffer)
        status = dlpi_gemm_add_copy(call, &call->workspace[1], &originals[1]);
    for (int32_t i = 0; i < COUNT_OF(copied_operands); i++)
        call->operands[copied_operands[i]].tensor = originals[i];
    return status;
}

static dlp_status check_gates(const dlp_context *context, const dlp_tensor *input, const dlp_weights *weights,
                              const dlp_conv_params *params) {
    const dlp_tensor *gates = params->gates;
    operand from;
    TRY(dlpi_accept_input(context, gates, &from));
    if (!weights->packed || weights->format.bits || params->groups > 1 || params->transposed)
        return FAIL(DLP_UNSUPPORTED, "they need packed float weights of one group that are not transposed");
    const dlp_shape wanted = DLP_SHAPE(input->shape.dims[0], weights->channels.size);
    if (gates->dtype != input->dtype || !dlp_shape_equal(gates->shape, wanted))
        return INVALID("they are %s%s, but must be %s%s", dlp_dtype_name(gates->dtype),
                       SHAPE_TEXT(gates->shape), dlp_dtype_name(input->dtype), SHAPE_TEXT(wanted));
    return DLP_OK;
}

static dlp_status submit(const operand *input, const dlp_weights *weights, const dlp_conv_params *params,
                         const conv_geometry *geometry, dlp_tensor *output) {
    const dlp_shape *shape = &geometry->output;
    gemm_call call;
    TRY(dlpi_gemm_begin(input, weights, &params->epilogue, params->quantized, shape,
                        shape->dims[geometry->channel_axis], output, &call));
    const dlp_status status =
        dlpi_shape_elements(shape) > 0 ? lower(&call, weights, params, geometry) : DLP_OK;
    return dlpi_gemm_end(&call, status, output);
}

static dlp_status convolve(dlp_context *context, const dlp_tensor *input, const dlp_weights *weights,
                           const dlp_conv_params *params, dlp_tensor *output) {
    if ((uint32_t)params->algorithm > DLP_CONV_WINOGRAD)
        return INVALID("algorithm %" PRId32 " is not a dlp_conv_algorithm", (int32_t)params->algorithm);
    if (params->max_scratch_bytes < 0)
        return INVALID("max_scratch_bytes %" PRId64 " is negative", params->max_scratch_bytes);
    operand from;
    TRY(dlpi_within("input", dlpi_accept_input(context, input, &from)));
    conv_geometry geometry;
    TRY(dlpi_conv_geometry(&input->shape, &weights->source.tensor.shape, params, &geometry));
    if (!params->gates)
        return submit(&from, weights, params, &geometry, output);
    TRY(dlpi_within("gates", check_gates(context, input, weights, params)));
    dlp_weights gated;
    dlp_status status = dlpi_weights_gate(context, weights, params->gates, &gated);
    if (status == DLP_OK)
        status = submit(&from, &gated, params, &geometry, output);
    dlp_tensor_release(&gated.source.tensor);
    return status;
}

static dlp_status conv_shape(const dlp_shape *input, const dlp_shape *weights, const dlp_conv_params *params,
                             dlp_shape *output) {
    REQUIRE_POINTER(output);
    conv_geometry geometry;
    TRY(dlpi_conv_geometry(input, weights, params, &geometry));
    *output = geometry.output;
    return DLP_OK;
}

static dlp_status conv(dlp_context *context, const dlp_tensor *input, const dlp_tensor *tensor,
                       const dlp_conv_params *params, dlp_tensor *output) {
    TRY(check_call(context, params));
    dlp_weights weights;
    dlp_status status = dlpi_within(
        "weights",
        dlpi_weights_take(context,
                          &(given_weights){tensor, params->quantized, role_of(params), find_axes, params},
                          &weights));
    if (status == DLP_OK)
        status = convolve(context, input, &weights, params, output);
    dlpi_weights_drop(&weights);
    return status;
}

static dlp_status conv_pack(dlp_context *context, const dlp_tensor *tensor, const dlp_conv_params *params,
                            dlp_weights **packed) {
    REQUIRE_POINTER(packed);
    *packed = NULL;
    TRY(check_call(context, params));
    return dlpi_within("weights", dlpi_weights_pack(context,
                                                    &(given_weights){tensor, params->quantized,
                                                                     role_of(params), find_axes, params},
                                                    packed));
}

static dlp_status conv_packed(dlp_context *context, const dlp_tensor *input, const dlp_weights *weights,
                              const dlp_conv_params *params, dlp_tensor *output) {
    TRY(check_call(context, params));
    TRY(dlpi_weights_check(context, weights, role_of(params)));
    return convolve(context, input, weights, params, output);
}

static dlp_status conv_workspace(const dlp_tensor *input, const dlp_shape *weights,
                                 const dlp_conv_params *params, const dlp_tensor *output, int64_t *bytes) {
    REQUIRE_POINTER(input);
    REQUIRE_POINTER(output);
    REQUIRE_POINTER(bytes);
    conv_geometry geometry;
    TRY(dlpi_conv_geometry(&input->shape, weights, params, &geometry));
    const dlp_dtype dtype = dlpi_gemm_output_dtype(input->dtype, params->quantized);
    dlp_tensor result = *output;
    if (output->shape.rank == 0) {
        result = (dlp_tensor){.dtype = dtype, .shape = geometry.output};
        dlpi_dense_strides(&result.shape, result.strides);
    }
    if (result.dtype != dtype || !dlp_shape_equal(result.shape, geometry.output))
        return INVALID("the output is %s%s, but the result is %s%s", dlp_dtype_name(result.dtype),
                       SHAPE_TEXT(result.shape), dlp_dtype_name(dtype), SHAPE_TEXT(geometry.output));
    const int64_t input_bytes = dlp_tensor_bytes(input);
    const int64_t output_bytes = dlp_tensor_bytes(&result);
    if (input_bytes < 0 || output_bytes < 0)
        return DLP_INVALID_ARGUMENT; /* dlp_tensor_bytes has said why */
    *bytes = saturating_add(output_bytes > 0 && needs_copy(input, geometry.channel_axis) ? input_bytes : 0,
                            needs_copy(&result, geometry.channel_axis) ? output_bytes : 0);
    if (params->gates) {
        const int64_t copies = dlp_tensor_bytes(
            &(dlp_tensor){.dtype = input->dtype,
                          .shape = DLP_SHAPE(input->shape.dims[0], ceil_div(weights->dims[0], PANEL_COLUMNS),
                                             dlp_shape_size_no_batch(*weights), PANEL_COLUMNS)});
        if (copies < 0)
            return DLP_INVALID_ARGUMENT;
        *bytes = saturating_add(*bytes, copies);
    }
    return DLP_OK;
}

dlp_status dlp_conv_shape(dlp_shape input, dlp_shape weights, const dlp_conv_params *params,
                          dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("conv", conv_shape(&input, &weights, params, output));
}

dlp_status dlp_conv(dlp_context *context, const dlp_tensor *input, const dlp_tensor *weights,
                    const dlp_conv_params *params, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("conv", conv(context, input, weights, params, output));
}

dlp_status dlp_conv_pack(dlp_context *context, const dlp_tensor *weights, const dlp_conv_params *params,
                         dlp_weights **packed) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("conv_pack", conv_pack(context, weights, params, packed));
}

dlp_status dlp_conv_packed(dlp_context *context, const dlp_tensor *input, const dlp_weights *weights,
                           const dlp_conv_params *params, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("conv", conv_packed(context, input, weights, params, output));
}

dlp_status dlp_conv_workspace(const dlp_tensor *input, dlp_shape weights, const dlp_conv_params *params,
                              const dlp_tensor *output, int64_t *bytes) {
    return dlpi_within("conv_workspace", conv_workspace(input, &weights, params, output, bytes));
}
