/* Matrix products in float64, and in integers of 32 or 64 bits, which wrap round.
 *
 * `a` is (B, M, K), `b` is (B, K, N) and the result is (B, M, N), all of one type. Either operand may have a
 * batch of 1 instead. Each sum is taken in the order of K with no fused multiply-add, so every device gives
 * the same numbers. Views that are not dense are copied first. */
#ifndef DLPRIM_WIDE_MATMUL_H
#define DLPRIM_WIDE_MATMUL_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

DLP_API dlp_status dlp_wide_matmul_shape(dlp_shape a, dlp_shape b, dlp_shape *output);
DLP_API dlp_status dlp_wide_matmul(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b,
                                   dlp_tensor *output);

DLP_END_DECLS

#endif
