/* Packs quantised weights: on the host for those that do not change, and on the device for any others. */
#ifndef DLPRIM_OPS_QUANTIZED_WEIGHTS_H
#define DLPRIM_OPS_QUANTIZED_WEIGHTS_H

#include "ops/quantize.h"
#include "ops/weights.h"

/* Sets the weights' axes from a tensor of their shape, as an operator with those parameters sees it. */
typedef dlp_status axis_finder(const dlp_tensor *tensor, const void *params, dlp_weights *weights);

typedef struct quantized_weights {
    const dlp_tensor *values;
    const dlp_quantization *quantization;
    weight_role role;
    axis_finder *find_axes;
    const void *params;
} quantized_weights;

dlp_status dlpi_pack_quantized(dlp_context *context, const quantized_weights *given, dlp_weights **packed);

/* Queues the packing, or records it. Release the result's tensor, even after a failure. */
dlp_status dlpi_submit_packing(dlp_context *context, const quantized_weights *given, dlp_weights *packed);

#endif
