#include "runtime/operand.h"

#include "core/error.h"
#include "core/shape.h"

static dlp_status accept(const dlp_context *context, const dlp_tensor *input, operand *accepted) {
    TRY(dlpi_tensor_check(input, &accepted->bytes));
    if (input->buffer->context != context)
        return INVALID("the buffer belongs to another context");
    if (input->buffer->mapping)
        return INVALID("the buffer is mapped");
    accepted->tensor = *input;
    accepted->created = false;
    return DLP_OK;
}

dlp_status dlpi_accept_input(const dlp_context *context, const dlp_tensor *input, operand *accepted) {
    TRY(accept(context, input, accepted));
    return input->buffer->memory->write_only ? INVALID("the buffer is write-only") : DLP_OK;
}

dlp_status dlpi_accept_output(dlp_context *context, const dlp_tensor *output, dlp_dtype dtype,
                              const dlp_shape *shape, operand *accepted) {
    REQUIRE_POINTER(output);
    if (!output->buffer) {
        dlp_tensor *made = &accepted->tensor;
        TRY(dlpi_tensor_create(context, dtype, shape, NULL, made));
        dlpi_footprint(shape, made->strides, 0, dlp_dtype_size(dtype), &accepted->bytes);
        accepted->created = true;
        return DLP_OK;
    }
    TRY(accept(context, output, accepted));
    if (output->buffer->memory->read_only)
        return INVALID("the buffer is read-only");
    if (output->dtype != dtype || !dlp_shape_equal(output->shape, *shape))
        return INVALID("it is %s%s, but the result is %s%s", dlp_dtype_name(output->dtype),
                       SHAPE_TEXT(output->shape), dlp_dtype_name(dtype), SHAPE_TEXT(*shape));
    if (dlpi_footprint_meets_itself(&accepted->bytes))
        return INVALID("its strides make elements overlap");
    return DLP_OK;
}

void dlpi_settle_output(operand *accepted, dlp_status status, dlp_tensor *output) {
    if (accepted->created && status == DLP_OK)
        *output = accepted->tensor;
    else if (accepted->created)
        dlp_tensor_release(&accepted->tensor);
}

bool dlpi_operands_meet(const operand *a, const operand *b) {
    const dlpi_memory *first = a->tensor.buffer->memory;
    const dlpi_memory *second = b->tensor.buffer->memory;
    return first->space == second->space &&
           dlpi_footprints_meet(&a->bytes, &b->bytes, second->origin - first->origin);
}

bool dlp_tensors_overlap(const dlp_tensor *a, const dlp_tensor *b) {
    operand first;
    operand second;
    if (dlpi_tensor_check(a, &first.bytes) != DLP_OK || dlpi_tensor_check(b, &second.bytes) != DLP_OK)
        return false;
    first.tensor = *a;
    second.tensor = *b;
    return dlpi_operands_meet(&first, &second);
}
