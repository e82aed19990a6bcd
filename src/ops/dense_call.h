/* Calls a primitive that takes only dense operands, on any views. */
#ifndef DLPRIM_OPS_DENSE_CALL_H
#define DLPRIM_OPS_DENSE_CALL_H

#include "runtime/runtime.h"

/* What one operand must be. An input may be absent. */
typedef struct dense_operand {
    const char *name;
    const dlp_tensor *input;
    dlp_tensor *output;
    dlp_dtype dtype;
    dlp_shape shape;
} dense_operand;

/* Checks the operands, whose outputs come last, and fills in the job's memory. */
dlp_status dlpi_call_dense(dlp_context *context, dense_preparer *prepare, dense_job job,
                           const dense_operand *operands, int32_t count);

#endif
