/* Accepting the tensors that an operator reads and writes. */
#ifndef DLPRIM_RUNTIME_OPERAND_H
#define DLPRIM_RUNTIME_OPERAND_H

#include "runtime/tensor.h"

/* A call with no more than this allocates no list of them. */
#define FEW_OPERANDS 16

/* A tensor that has been checked, with the bytes that it touches. */
typedef struct operand {
    dlp_tensor tensor;
    footprint bytes;
    bool created; /* an output that was made for this call */
} operand;

/* dlpi_tensor_check, and the buffer belongs to `context` and is not mapped. */
dlp_status dlpi_accept_input(const dlp_context *context, const dlp_tensor *input, operand *accepted);

/* The same for a tensor that is written, which must not overlap itself. */
dlp_status dlpi_accept_written(const dlp_context *context, const dlp_tensor *output, operand *accepted);

/* Checks the caller's output, or creates one if it is zeroed or is an earlier result of another type or
 * shape. Follow success with dlpi_settle_output. */
dlp_status dlpi_accept_output(dlp_context *context, const dlp_tensor *output, dlp_dtype dtype,
                              const dlp_shape *shape, operand *accepted);

/* Hands a created output to the caller, in place of any earlier result, if the operator succeeded, and
 * releases it if not. */
void dlpi_settle_output(operand *accepted, dlp_status status, dlp_tensor *output);

/* Whether the two share a byte, be it through different buffers. */
bool dlpi_operands_meet(const operand *a, const operand *b);

/* Gives the places of two operands that meet, of which the second is written: those from `first_written` on
 * are. Both are -1 if there are none. It takes n log n, unless many interleave. */
dlp_status dlpi_find_overlap(const operand *operands, int32_t count, int32_t first_written,
                             int32_t places[2]);

#endif
