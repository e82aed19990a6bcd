/* Packs quantised weights: on the host for those that do not change, and on the device for any others. */
#ifndef DLPRIM_OPS_QUANTIZED_WEIGHTS_H
#define DLPRIM_OPS_QUANTIZED_WEIGHTS_H

#include "ops/quantize.h"
#include "ops/weights.h"

dlp_status dlpi_pack_quantized(dlp_context *context, const given_weights *given, dlp_weights **packed);

/* Queues the packing, or records it. Call dlpi_weights_drop afterwards, even after a failure. */
dlp_status dlpi_submit_packing(dlp_context *context, const given_weights *given, dlp_weights *packed);

#endif
