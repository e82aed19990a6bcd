#include "ops/reduction.h"

#include "base/element.h"
#include "base/error.h"
#include "base/shape.h"

dlp_status dlpi_mark_axes(const dlp_shape *shape, const dlp_ints *axes, bool reduced[REDUCE_MAX_AXES]) {
    TRY(dlpi_within("input", dlpi_shape_check(shape)));
    int32_t resolved[DLP_MAX_RANK] = {0};
    TRY(dlpi_resolve_axes(axes, shape->rank, resolved));
    for (int32_t i = 0; i < axes->count; i++)
        reduced[resolved[i]] = true;
    return DLP_OK;
}

dlp_shape dlpi_reduced_shape(const dlp_shape *shape, const bool *reduced, bool keep_dims) {
    dlp_shape result = {0};
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (keep_dims || !reduced[axis])
            result.dims[result.rank++] = reduced[axis] ? 1 : shape->dims[axis];
    return result;
}

static dlp_status check_type(dlp_dtype dtype, type_set types) {
    if (dtype == DLP_BFLOAT16 || (dtype == DLP_FLOAT64 && types == TYPES_FLOAT))
        return FAIL(DLP_UNSUPPORTED, "the floats that it takes are %sfloat32 and float16, not %s",
                    types == TYPES_FLOAT ? "" : "float64, ", dlp_dtype_name(dtype));
    if (types == TYPES_FLOAT && !dlpi_dtype_is_float(dtype))
        return INVALID("it must be float32 or float16, not %s", dlp_dtype_name(dtype));
    if (types == TYPES_NUMBER && dtype == DLP_BOOL)
        return INVALID("it must hold numbers, not bool");
    return DLP_OK;
}

/* The tensor's axes are the job's last, or else its kept ones. */
static void describe(reduction *made, int32_t slot, const char *name, bool only_kept) {
    const dlp_tensor *tensor = &made->operands[slot].tensor;
    reduce_operand *described = &made->job.operands[slot];
    *described = (reduce_operand){tensor->buffer->memory, tensor->offset, tensor->dtype, {0}};
    made->names[slot] = name;
    if (dlpi_shape_elements(&tensor->shape) == 0)
        return;
    int32_t own = tensor->shape.rank;
    for (int32_t axis = made->job.rank - 1; axis >= 0 && own > 0; axis--)
        if (!(only_kept && made->job.reduced[axis]) && tensor->shape.dims[--own] > 1)
            described->strides[axis] = tensor->strides[own] * dlp_dtype_size(tensor->dtype);
}

static dlp_status accept_input(reduction *made, int32_t slot, const dlp_tensor *input, type_set types) {
    TRY(dlpi_accept_input(made->context, input, &made->operands[slot]));
    return check_type(input->dtype, types);
}

dlp_status dlpi_reduction_start(dlp_context *context, const dlp_tensor *input, type_set types,
                                reduction *made) {
    *made = (reduction){.context = context};
    REQUIRE_POINTER(context);
    TRY(dlpi_within("input", accept_input(made, OPERAND_SRC, input, types)));
    made->job.rank = input->shape.rank;
    for (int32_t axis = 0; axis < input->shape.rank; axis++)
        made->job.dims[axis] = input->shape.dims[axis];
    describe(made, OPERAND_SRC, "input", false);
    return DLP_OK;
}

dlp_status dlpi_reduction_input(reduction *made, int32_t slot, const char *name, const dlp_tensor *input) {
    if (!input)
        return DLP_OK;
    TRY(dlpi_within(name, accept_input(made, slot, input, TYPES_FLOAT)));
    describe(made, slot, name, false);
    return DLP_OK;
}

dlp_status dlpi_reduction_output(reduction *made, int32_t slot, const char *name, dlp_tensor *output,
                                 dlp_dtype dtype, const dlp_shape *shape) {
    for (int32_t other = 0; output && other < REDUCE_OPERANDS; other++)
        if (made->outputs[other] == output)
            return INVALID("'%s' and '%s' are the same tensor", name, made->names[other]);
    operand accepted;
    TRY(dlpi_within(name, dlpi_accept_output(made->context, output, dtype, shape, &accepted)));
    made->operands[slot] = accepted;
    made->outputs[slot] = output;
    for (int32_t other = 0; !accepted.created && other < REDUCE_OPERANDS; other++)
        if (made->names[other] && dlpi_operands_meet(&made->operands[other], &accepted))
            return INVALID("the %s overlaps the %s", name, made->names[other]);
    describe(made, slot, name, shape->rank < made->job.rank);
    return DLP_OK;
}

dlp_status dlpi_reduction_submit(const reduction *made, dlpi_launch *launch) {
    buffer_use uses[REDUCE_OPERANDS];
    int32_t count = 0;
    for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++)
        if (made->names[slot])
            uses[count++] = (made->outputs[slot] ? dlpi_writing : dlpi_reading)(&made->operands[slot].tensor);
    return dlpi_submit(made->context, launch, uses, count);
}

dlp_status dlpi_reduction_run(const reduction *made) {
    bool writes = false;
    for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++)
        writes |= made->outputs[slot] && dlpi_shape_elements(&made->operands[slot].tensor.shape) > 0;
    if (!writes)
        return DLP_OK;
    dlpi_device *device = made->context->device;
    dlpi_launch *launch = NULL;
    TRY(device->backend->prepare_reduce(device, &made->job, &launch));
    return dlpi_reduction_submit(made, launch);
}

dlp_status dlpi_reduction_settle(reduction *made, dlp_status status) {
    for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++)
        if (made->outputs[slot])
            dlpi_settle_output(&made->operands[slot], status, made->outputs[slot]);
    return status;
}

dlp_status dlpi_reduction_end(reduction *made, dlp_status status) {
    return dlpi_reduction_settle(made, status == DLP_OK ? dlpi_reduction_run(made) : status);
}
