/* The three gathers and the scatter, which differ only in how their axes line up. */
#include <dlprim/gather.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/batch.h"
#include "ops/strided.h"

/* For each axis of the listed tensor, the axis of the input and of the indices that moves with it, or -1. */
typedef struct alignment {
    dlp_shape shape;
    int32_t input_axes[2 * DLP_MAX_RANK], index_axes[2 * DLP_MAX_RANK];
    int32_t first_axis, depth; /* the input's axes that the indices choose along */
    bool has_tuples;           /* the indices' last axis runs along those */
} alignment;

/* Appends `count` axes. Their sizes are the indices', if those take part. */
static void align(alignment *aligned, int32_t count, const dlp_shape *input, int32_t input_axis,
                  const dlp_shape *indices, int32_t index_axis) {
    for (int32_t i = 0; i < count; i++) {
        const int32_t axis = aligned->shape.rank++;
        aligned->input_axes[axis] = input ? input_axis + i : -1;
        aligned->index_axes[axis] = indices ? index_axis + i : -1;
        if (axis < DLP_MAX_RANK)
            aligned->shape.dims[axis] = indices ? indices->dims[index_axis + i] : input->dims[input_axis + i];
    }
}

static dlp_status align_gather(const dlp_shape *input, const dlp_shape *indices, int32_t given,
                               alignment *aligned) {
    TRY(dlpi_resolve_axis(given, input->rank, &aligned->first_axis));
    const int32_t axis = aligned->first_axis;
    align(aligned, axis, input, 0, NULL, 0);
    align(aligned, indices->rank, NULL, 0, indices, 0);
    align(aligned, input->rank - axis - 1, input, axis + 1, NULL, 0);
    return DLP_OK;
}

static dlp_status align_elements(const dlp_shape *input, const dlp_shape *indices, int32_t given,
                                 alignment *aligned) {
    TRY(dlpi_resolve_axis(given, input->rank, &aligned->first_axis));
    bool fits = indices->rank == input->rank;
    for (int32_t axis = 0; fits && axis < input->rank; axis++)
        fits = axis == aligned->first_axis || indices->dims[axis] <= input->dims[axis];
    if (!fits)
        return INVALID("the indices %s do not fit in the input %s on the other axes than %" PRId32,
                       SHAPE_TEXT(*indices), SHAPE_TEXT(*input), given);
    align(aligned, input->rank, input, 0, indices, 0);
    aligned->input_axes[aligned->first_axis] = -1;
    return DLP_OK;
}

static dlp_status align_tuples(const dlp_shape *input, const dlp_shape *indices, int32_t batch,
                               alignment *aligned) {
    if (batch < 0 || batch >= input->rank || batch >= indices->rank)
        return INVALID("the input %s and the indices %s need an axis after %" PRId32 " batch_dims",
                       SHAPE_TEXT(*input), SHAPE_TEXT(*indices), batch);
    for (int32_t axis = 0; axis < batch; axis++)
        if (input->dims[axis] != indices->dims[axis])
            return INVALID("the input %s and the indices %s differ in their %" PRId32 " batch_dims",
                           SHAPE_TEXT(*input), SHAPE_TEXT(*indices), batch);
    const int64_t depth = indices->dims[indices->rank - 1];
    if (depth < 1 || depth > input->rank - batch)
        return INVALID("the indices %s hold %" PRId64
                       " coordinates each, but the input %s takes 1 to %" PRId32,
                       SHAPE_TEXT(*indices), depth, SHAPE_TEXT(*input), input->rank - batch);
    *aligned = (alignment){.first_axis = batch, .depth = (int32_t)depth, .has_tuples = true};
    align(aligned, batch, input, 0, indices, 0);
    align(aligned, indices->rank - 1 - batch, NULL, 0, indices, batch);
    align(aligned, input->rank - batch - aligned->depth, input, batch + aligned->depth, NULL, 0);
    return DLP_OK;
}

/* `setting` is the operator's axis or its batch_dims. */
static dlp_status align_axes(indexing_operator caller, const dlp_shape *input, const dlp_shape *indices,
                             int32_t setting, alignment *aligned) {
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    TRY(dlpi_within("indices", dlpi_shape_check(indices)));
    *aligned = (alignment){.depth = 1};
    TRY(caller == INDEXING_GATHER            ? align_gather(input, indices, setting, aligned)
        : caller == INDEXING_GATHER_ELEMENTS ? align_elements(input, indices, setting, aligned)
                                             : align_tuples(input, indices, setting, aligned));
    if (aligned->shape.rank > DLP_MAX_RANK)
        return FAIL(DLP_UNSUPPORTED,
                    "the input %s and the indices %s give rank %" PRId32 ", which is past %d",
                    SHAPE_TEXT(*input), SHAPE_TEXT(*indices), aligned->shape.rank, DLP_MAX_RANK);
    return dlpi_shape_check(&aligned->shape);
}

static indexing_job make_job(indexing_operator caller, const alignment *aligned, const dlp_tensor *listed,
                             const dlp_tensor *indexed, const dlp_tensor *indices) {
    indexing_job job = {caller,
                        aligned->shape,
                        {dlpi_view_broadcast(listed, listed->shape.rank), dlpi_view_of_origin(indexed),
                         dlpi_view_of_origin(indices)},
                        .first_axis = aligned->first_axis,
                        .depth = aligned->depth};
    for (int32_t axis = 0; axis < job.shape.rank; axis++) {
        if (aligned->input_axes[axis] >= 0)
            job.views[VIEW_INDEXED].strides[axis] = dlpi_byte_stride(indexed, aligned->input_axes[axis]);
        if (aligned->index_axes[axis] >= 0)
            job.views[VIEW_INDICES].strides[axis] = dlpi_byte_stride(indices, aligned->index_axes[axis]);
    }
    for (int32_t k = 0; k < job.depth; k++) {
        job.limits[k] = indexed->shape.dims[job.first_axis + k];
        job.steps[k] = dlpi_byte_stride(indexed, job.first_axis + k);
    }
    if (aligned->has_tuples)
        job.index_stride = dlpi_byte_stride(indices, indices->shape.rank - 1);
    return job;
}

/* One call, checked and made ready. Its launches report bad indices under the operator's name themselves. */
typedef struct indexing_call {
    operand input, indices, updates, output;
    dlpi_launch *copy, *move;
} indexing_call;

static dlp_status accept_inputs(dlp_context *context, const dlp_tensor *input, const dlp_tensor *indices,
                                indexing_call *call) {
    REQUIRE_POINTER(context);
    TRY(dlpi_within("input", dlpi_accept_input(context, input, &call->input)));
    TRY(dlpi_within("indices", dlpi_accept_input(context, indices, &call->indices)));
    if (indices->dtype != DLP_INT32 && indices->dtype != DLP_INT64)
        return INVALID("the indices are %s, not int32 or int64", dlp_dtype_name(indices->dtype));
    return DLP_OK;
}

static dlp_status check_apart(const operand *output, const operand *other, const char *name) {
    return dlpi_operands_meet(output, other) ? INVALID("the output overlaps the %s", name) : DLP_OK;
}

static dlp_status submit(dlp_context *context, const indexing_call *call, dlpi_launch *launch) {
    const operand *updates = call->updates.tensor.buffer ? &call->updates : &call->input;
    buffer_use uses[] = {dlpi_reading(&call->input.tensor), dlpi_reading(&call->indices.tensor),
                         dlpi_reading(&updates->tensor), dlpi_writing(&call->output.tensor)};
    return dlpi_submit(context, launch, uses, COUNT_OF(uses));
}

static dlp_status finish_call(dlp_context *context, indexing_call *call, dlp_status status,
                              dlp_tensor *output) {
    dlpi_launch *const launches[] = {call->copy, call->move};
    for (int32_t i = 0; i < 2; i++) {
        if (launches[i] && status == DLP_OK)
            status = submit(context, call, launches[i]);
        else if (launches[i])
            launches[i]->destroy(launches[i]);
    }
    dlpi_settle_output(&call->output, status, output);
    return status;
}

static dlp_status prepare_gather(indexing_operator caller, dlp_context *context, const dlp_tensor *input,
                                 const dlp_tensor *indices, const int32_t *params, const dlp_tensor *output,
                                 indexing_call *call) {
    REQUIRE_POINTER(params);
    TRY(accept_inputs(context, input, indices, call));
    alignment aligned;
    TRY(align_axes(caller, &input->shape, &indices->shape, *params, &aligned));
    TRY(dlpi_within("output",
                    dlpi_accept_output(context, output, input->dtype, &aligned.shape, &call->output)));
    TRY(check_apart(&call->output, &call->input, "input"));
    TRY(check_apart(&call->output, &call->indices, "indices"));
    if (dlpi_shape_elements(&aligned.shape) == 0)
        return DLP_OK;
    indexing_job job = make_job(caller, &aligned, &call->output.tensor, input, indices);
    TRY(dlpi_number_node(context, &job.node));
    return context->device->backend->prepare_gather(context->device, &job, &call->move);
}

static dlp_status gather(indexing_operator caller, dlp_context *context, const dlp_tensor *input,
                         const dlp_tensor *indices, const int32_t *setting, dlp_tensor *output) {
    indexing_call call = {0};
    const dlp_status status = prepare_gather(caller, context, input, indices, setting, output, &call);
    return finish_call(context, &call, dlpi_within(dlpi_indexing_name(caller), status), output);
}

static dlp_status gather_shape(indexing_operator caller, const dlp_shape *input, const dlp_shape *indices,
                               const int32_t *params, dlp_shape *output) {
    REQUIRE_POINTER(params);
    REQUIRE_POINTER(output);
    alignment aligned;
    TRY(align_axes(caller, input, indices, *params, &aligned));
    *output = aligned.shape;
    return DLP_OK;
}

dlp_status dlp_gather_shape(dlp_shape input, dlp_shape indices, const dlp_gather_params *params,
                            dlp_shape *output) {
    return dlpi_within(
        "gather", gather_shape(INDEXING_GATHER, &input, &indices, params ? &params->axis : NULL, output));
}

dlp_status dlp_gather(dlp_context *context, const dlp_tensor *input, const dlp_tensor *indices,
                      const dlp_gather_params *params, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return gather(INDEXING_GATHER, context, input, indices, params ? &params->axis : NULL, output);
}

dlp_status dlp_gather_elements_shape(dlp_shape input, dlp_shape indices, const dlp_gather_params *params,
                                     dlp_shape *output) {
    return dlpi_within("gather_elements", gather_shape(INDEXING_GATHER_ELEMENTS, &input, &indices,
                                                       params ? &params->axis : NULL, output));
}

dlp_status dlp_gather_elements(dlp_context *context, const dlp_tensor *input, const dlp_tensor *indices,
                               const dlp_gather_params *params, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return gather(INDEXING_GATHER_ELEMENTS, context, input, indices, params ? &params->axis : NULL, output);
}

dlp_status dlp_gather_nd_shape(dlp_shape input, dlp_shape indices, const dlp_gather_nd_params *params,
                               dlp_shape *output) {
    return dlpi_within("gather_nd", gather_shape(INDEXING_GATHER_ND, &input, &indices,
                                                 params ? &params->batch_dims : NULL, output));
}

dlp_status dlp_gather_nd(dlp_context *context, const dlp_tensor *input, const dlp_tensor *indices,
                         const dlp_gather_nd_params *params, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return gather(INDEXING_GATHER_ND, context, input, indices, params ? &params->batch_dims : NULL, output);
}

static dlp_status align_scatter(const dlp_shape *input, const dlp_shape *indices, const dlp_shape *updates,
                                const dlp_scatter_nd_params *params, alignment *aligned) {
    REQUIRE_POINTER(params);
    if ((uint32_t)params->op > DLP_SCATTER_MIN)
        return INVALID("op %" PRId32 " is not a dlp_scatter_op", (int32_t)params->op);
    TRY(align_axes(INDEXING_SCATTER_ND, input, indices, 0, aligned));
    TRY(dlpi_within("updates", dlpi_shape_check(updates)));
    if (!dlp_shape_equal(*updates, aligned->shape))
        return INVALID("the updates are %s, but the input %s and the indices %s need %s",
                       SHAPE_TEXT(*updates), SHAPE_TEXT(*input), SHAPE_TEXT(*indices),
                       SHAPE_TEXT(aligned->shape));
    return DLP_OK;
}

static dlp_status prepare_copy(indexing_call *call) {
    const dlp_tensor *input = &call->input.tensor;
    const strided_view from = dlpi_view_broadcast(input, input->shape.rank);
    const strided_view to = dlpi_view_broadcast(&call->output.tensor, input->shape.rank);
    if (dlpi_views_coincide(&from, &to))
        return DLP_OK;
    TRY(check_apart(&call->output, &call->input, "input, and is not the same view"));
    return dlpi_prepare_copy(NULL, input, &call->output.tensor, &call->copy);
}

static dlp_status prepare_scatter(dlp_context *context, const dlp_tensor *input, const dlp_tensor *indices,
                                  const dlp_tensor *updates, const dlp_scatter_nd_params *params,
                                  const dlp_tensor *output, indexing_call *call) {
    static const dlp_op on_numbers[] = {DLP_OP_INPUT, DLP_OP_ADD, DLP_OP_MUL, DLP_OP_MAX, DLP_OP_MIN};
    static const dlp_op on_bools[] = {DLP_OP_INPUT, DLP_OP_MAX, DLP_OP_MIN, DLP_OP_MAX, DLP_OP_MIN};
    TRY(accept_inputs(context, input, indices, call));
    TRY(dlpi_within("updates", dlpi_accept_input(context, updates, &call->updates)));
    if (updates->dtype != input->dtype)
        return INVALID("the updates are %s, but the input is %s", dlp_dtype_name(updates->dtype),
                       dlp_dtype_name(input->dtype));
    alignment aligned;
    TRY(align_scatter(&input->shape, &indices->shape, &updates->shape, params, &aligned));
    TRY(dlpi_within("output",
                    dlpi_accept_output(context, output, input->dtype, &input->shape, &call->output)));
    if (params->op != DLP_SCATTER_REPLACE && call->output.tensor.buffer->memory->write_only)
        return INVALID("output: the buffer is write-only, and a reduction reads it");
    TRY(check_apart(&call->output, &call->indices, "indices"));
    TRY(check_apart(&call->output, &call->updates, "updates"));
    TRY(prepare_copy(call));
    if (dlpi_shape_elements(&aligned.shape) == 0)
        return DLP_OK;
    indexing_job job = make_job(INDEXING_SCATTER_ND, &aligned, updates, &call->output.tensor, indices);
    TRY(dlpi_number_node(context, &job.node));
    job.list_rank = indices->shape.rank - 1;
    job.reduction = (input->dtype == DLP_BOOL ? on_bools : on_numbers)[params->op];
    return context->device->backend->prepare_scatter(context->device, &job, &call->move);
}

static dlp_status scatter_shape(const dlp_shape *input, const dlp_shape *indices, const dlp_shape *updates,
                                const dlp_scatter_nd_params *params, dlp_shape *output) {
    REQUIRE_POINTER(output);
    alignment aligned;
    TRY(align_scatter(input, indices, updates, params, &aligned));
    *output = *input;
    return DLP_OK;
}

dlp_status dlp_scatter_nd_shape(dlp_shape input, dlp_shape indices, dlp_shape updates,
                                const dlp_scatter_nd_params *params, dlp_shape *output) {
    return dlpi_within("scatter_nd", scatter_shape(&input, &indices, &updates, params, output));
}

dlp_status dlp_scatter_nd(dlp_context *context, const dlp_tensor *input, const dlp_tensor *indices,
                          const dlp_tensor *updates, const dlp_scatter_nd_params *params,
                          dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    indexing_call call = {0};
    const dlp_status status = prepare_scatter(context, input, indices, updates, params, output, &call);
    return finish_call(context, &call, dlpi_within("scatter_nd", status), output);
}
