/* Accepting the tensors that an operator reads and writes. */
#ifndef DLPRIM_RUNTIME_OPERAND_H
#define DLPRIM_RUNTIME_OPERAND_H

#include "runtime/tensor.h"

/* A tensor that has been checked, with the bytes that it touches. */
typedef struct operand {
    dlp_tensor tensor;
    footprint bytes;
    bool created; /* an output that was made for this call */
} operand;

/* dlpi_tensor_check, and the buffer belongs to `context` and is not mapped. */
dlp_status dlpi_accept_input(const dlp_context *context, const dlp_tensor *input, operand *accepted);

/* Checks the caller's output, or creates one if it is zeroed. Follow success with dlpi_settle_output. */
dlp_status dlpi_accept_output(dlp_context *context, const dlp_tensor *output, dlp_dtype dtype,
                              const dlp_shape *shape, operand *accepted);

/* Hands a created output to the caller if the operator succeeded, and releases it if not. */
void dlpi_settle_output(operand *accepted, dlp_status status, dlp_tensor *output);

/* Whether the two share a byte, be it through different buffers. */
bool dlpi_operands_meet(const operand *a, const operand *b);

#endif
