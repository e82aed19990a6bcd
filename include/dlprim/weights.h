/* Weights that have been laid out once for a matrix product or a convolution. */
#ifndef DLPRIM_WEIGHTS_H
#define DLPRIM_WEIGHTS_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

/* Made by dlp_matmul_pack or dlp_conv_pack. It holds its own copy of the values, in their own type, and
 * serves inputs of any size on the context that made it. Packing waits for earlier work and happens at once,
 * even while a plan is being recorded. The original may belong to any context: one on `cpu` spares the device
 * a copy. */
typedef struct dlp_weights dlp_weights;

/* The device memory that they take: that of the original, with the columns or each wide group's output
 * channels rounded up to a multiple of 16. Quantised weights add up to 12 bytes for each column, or 5 for
 * each block. */
DLP_API int64_t dlp_weights_bytes(const dlp_weights *weights);

/* Queued work and plans keep what they use. NULL is allowed. */
DLP_API void dlp_weights_release(dlp_weights *weights);

DLP_END_DECLS

#endif
