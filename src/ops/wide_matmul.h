/* The part of dlp_matmul that takes float64, and integers of 32 or 64 bits. */
#ifndef DLPRIM_OPS_WIDE_MATMUL_H
#define DLPRIM_OPS_WIDE_MATMUL_H

#include <dlprim/matmul.h>

static inline bool dlpi_is_wide_type(dlp_dtype dtype) {
    return dtype != DLP_FLOAT32 && dlp_dtype_size(dtype) >= 4;
}

/* The operands have been accepted, and `shape` is that of their product. */
dlp_status dlpi_wide_matmul(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b,
                            const dlp_matmul_params *params, const dlp_shape *shape, dlp_tensor *output);

#endif
