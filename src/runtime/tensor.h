/* Validation of the tensors that operators read and write. */
#ifndef DLPRIM_RUNTIME_TENSOR_H
#define DLPRIM_RUNTIME_TENSOR_H

#include "core/footprint.h"
#include "runtime/runtime.h"

#include <dlprim/tensor.h>

/* A tensor that has been checked, with the bytes that it touches. */
typedef struct operand {
    dlp_tensor tensor;
    footprint bytes;
    bool created; /* an output that was made for this call */
} operand;

/* The type and shape are valid, and the view lies inside its buffer. */
dlp_status dlpi_tensor_check(const dlp_tensor *tensor, footprint *bytes);

/* Completes `made` as a tensor that owns its buffer, which is released on failure. NULL `strides` means
 * dense. */
dlp_status dlpi_tensor_adopt(dlp_tensor made, const int64_t *strides, dlp_tensor *tensor);

/* dlpi_tensor_check, and the buffer belongs to `context` and is not mapped. */
dlp_status dlpi_accept_input(const dlp_context *context, const dlp_tensor *input, operand *accepted);

/* Checks the caller's output, or creates one if it is zeroed. Follow success with dlpi_settle_output. */
dlp_status dlpi_accept_output(dlp_context *context, const dlp_tensor *output, dlp_dtype dtype,
                              const dlp_shape *shape, operand *accepted);

/* Hands a created output to the caller if the operator succeeded, and releases it if not. */
void dlpi_settle_output(operand *accepted, dlp_status status, dlp_tensor *output);

/* Whether the two share a byte, be it through different buffers. */
bool dlpi_operands_meet(const operand *a, const operand *b);

/* The layout is one, and the shape has rank 4. */
dlp_status dlpi_check_picture(const dlp_shape *input, dlp_layout layout);

dlp_status dlpi_check_layout(dlp_layout layout);

#endif
