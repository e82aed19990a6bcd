/* Matrix products of float32 or float16, summed in float32. They need no workspace, and on one device every
 * run gives the same bits. `b` may be float16 when all else is float32.
 *
 * The shapes are those of NumPy's matmul: (..., M, K) times (..., K, N) gives (..., M, N), and the leading
 * axes broadcast. An `a` of rank 1 is a row and a `b` of rank 1 a column, and the result lacks that axis.
 *
 * dlp_matmul also takes two operands of float64, or of one integer type of 32 or 64 bits, which wraps round.
 * Each sum is then taken in that type, in the order of K and with no fused multiply-add, so every device
 * gives the same numbers. An operand is copied first if it is transposed or not dense, or if it is several
 * matrices that broadcast. Those types cannot be packed, and `scaled` or an epilogue is DLP_UNSUPPORTED. */
#ifndef DLPRIM_MATMUL_H
#define DLPRIM_MATMUL_H

#include <dlprim/activation.h>
#include <dlprim/quantize.h>
#include <dlprim/weights.h>

DLP_BEGIN_DECLS

typedef struct dlp_matmul_params {
    bool transpose_a, transpose_b; /* swap the last two axes; a vector stays as it is */
    /* With `scaled`, the product is multiplied by alpha and the residual by beta. This is ONNX's Gemm, with C
     * as the residual. */
    bool scaled;
    float alpha, beta;
    dlp_epilogue epilogue; /* its bias and slopes have N values, or one */
    /* For float16: a GPU or an Arm processor with `has_float16` may sum runs of 16 products in it, which
     * about doubles the rounding error. The runs are added in float32, and a sum that overflows is taken
     * again in float32. */
    bool half_arithmetic;
    /* NULL unless `b` is quantised. dlp_matmul then packs it on every run, into memory of its own. */
    const dlp_quantized_layer *quantized;
    DLP_RESERVED(7);
} dlp_matmul_params;

DLP_API dlp_status dlp_matmul_shape(dlp_shape a, dlp_shape b, const dlp_matmul_params *params,
                                    dlp_shape *output);
DLP_API dlp_status dlp_matmul(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b,
                              const dlp_matmul_params *params, dlp_tensor *output);

/* Packs a `b` that does not change, which may be released afterwards. Of `params` only its quantisation and
 * transpose_b count, and the product must be given the same transpose_b. On failure *packed is NULL. */
DLP_API dlp_status dlp_matmul_pack(dlp_context *context, const dlp_tensor *b, const dlp_matmul_params *params,
                                   dlp_weights **packed);
DLP_API dlp_status dlp_matmul_packed(dlp_context *context, const dlp_tensor *a, const dlp_weights *b,
                                     const dlp_matmul_params *params, dlp_tensor *output);

DLP_END_DECLS

#endif
