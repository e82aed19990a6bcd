#include "runtime/operand.h"

#include "base/error.h"
#include "base/shape.h"

#include <stdlib.h>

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

dlp_status dlpi_accept_written(const dlp_context *context, const dlp_tensor *output, operand *accepted) {
    TRY(accept(context, output, accepted));
    if (output->buffer->memory->read_only)
        return INVALID("the buffer is read-only");
    return dlpi_footprint_meets_itself(&accepted->bytes) ? INVALID("its strides make elements overlap")
                                                         : DLP_OK;
}

dlp_status dlpi_accept_output(dlp_context *context, const dlp_tensor *output, dlp_dtype dtype,
                              const dlp_shape *shape, operand *accepted) {
    REQUIRE_POINTER(output);
    if (output->buffer) {
        TRY(dlpi_accept_written(context, output, accepted));
        if (output->dtype == dtype && dlp_shape_equal(output->shape, *shape))
            return DLP_OK;
        if (!dlpi_follows_result(output))
            return INVALID("it is %s%s, but the result is %s%s" ZEROED_OUTPUT_HINT,
                           dlp_dtype_name(output->dtype), SHAPE_TEXT(output->shape), dlp_dtype_name(dtype),
                           SHAPE_TEXT(*shape));
    }
    dlp_tensor *made = &accepted->tensor;
    TRY(dlpi_tensor_create(context, dtype, shape, NULL, made));
    dlpi_footprint(shape, made->strides, 0, dlp_dtype_size(dtype), &accepted->bytes);
    made->is_result = accepted->created = true;
    return DLP_OK;
}

void dlpi_settle_output(operand *accepted, dlp_status status, dlp_tensor *output) {
    if (!accepted->created)
        return;
    dlp_tensor_release(status == DLP_OK ? output : &accepted->tensor);
    if (status == DLP_OK)
        *output = accepted->tensor;
}

bool dlpi_operands_meet(const operand *a, const operand *b) {
    const dlpi_memory *first = a->tensor.buffer->memory;
    const dlpi_memory *second = b->tensor.buffer->memory;
    return first->space == second->space &&
           dlpi_footprints_meet(&a->bytes, &b->bytes, second->origin - first->origin);
}

static int64_t address_of(const operand *accepted, int64_t offset) {
    return accepted->tensor.buffer->memory->origin + offset;
}

static int compare_places(const void *first, const void *second) {
    const operand *a = *(const operand *const *)first;
    const operand *b = *(const operand *const *)second;
    const uintptr_t a_space = (uintptr_t)a->tensor.buffer->memory->space;
    const uintptr_t b_space = (uintptr_t)b->tensor.buffer->memory->space;
    if (a_space != b_space)
        return a_space < b_space ? -1 : 1;
    const int64_t distance = address_of(a, a->bytes.low) - address_of(b, b->bytes.low);
    return (distance > 0) - (distance < 0);
}

/* Sorted by address, an operand need only be compared with those that start before it ends. */
dlp_status dlpi_find_overlap(const operand *operands, int32_t count, int32_t first_written,
                             int32_t places[2]) {
    places[0] = places[1] = -1;
    const operand *few[FEW_OPERANDS];
    const operand **sorted = count <= FEW_OPERANDS ? few : malloc((size_t)count * sizeof(operand *));
    if (!sorted)
        return NO_HOST_MEMORY("the outputs");
    for (int32_t i = 0; i < count; i++)
        sorted[i] = &operands[i];
    qsort(sorted, (size_t)count, sizeof(operand *), compare_places);
    for (int32_t i = 0; i < count && places[0] < 0; i++) {
        for (int32_t j = i + 1; j < count && places[0] < 0; j++) {
            const operand *a = sorted[i];
            const operand *b = sorted[j];
            if (a->tensor.buffer->memory->space != b->tensor.buffer->memory->space ||
                address_of(a, a->bytes.end) <= address_of(b, b->bytes.low))
                break;
            const int32_t later = (int32_t)((a > b ? a : b) - operands);
            if (later >= first_written && dlpi_operands_meet(a, b)) {
                places[0] = (int32_t)((a > b ? b : a) - operands);
                places[1] = later;
            }
        }
    }
    if (sorted != few)
        free(sorted);
    return DLP_OK;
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
