/* What the operators that take a dlp_quantization share. */
#ifndef DLPRIM_OPS_QUANTIZE_H
#define DLPRIM_OPS_QUANTIZE_H

#include "base/element.h"
#include "runtime/operand.h"

#include <dlprim/quantize.h>

/* Each has the quantised tensor's shape, with strides of 0 where it does not vary. Along the axis of blocks
 * its stride is from one block to the next. One that is a number has no buffer. */
typedef struct quantization_views {
    dlp_tensor scales, zero_points;
    int32_t axis;
} quantization_views;

/* For integers of that type and shape. */
dlp_status dlpi_accept_quantization(const dlp_context *context, const dlp_quantization *quantization,
                                    dlp_dtype dtype, const dlp_shape *shape, quantization_views *views);

/* For one that may have no tensors. */
dlp_status dlpi_check_plain_quantization(const dlp_quantization *quantization, dlp_dtype dtype);

#endif
