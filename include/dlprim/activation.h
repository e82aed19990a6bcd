/* Activations, as ONNX defines them: on their own, inside an expression, or fused into a matrix product or a
 * convolution. */
#ifndef DLPRIM_ACTIVATION_H
#define DLPRIM_ACTIVATION_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

typedef enum dlp_activation_kind {
    DLP_IDENTITY = 0,
    DLP_RELU = 1,
    DLP_CLIP = 2,       /* to [alpha, beta]; either may be infinite */
    DLP_LEAKY_RELU = 3, /* alpha * x below 0 */
    DLP_ELU = 4,        /* alpha * (exp(x) - 1) below 0 */
    DLP_SELU = 5,       /* beta times the above */
    DLP_SIGMOID = 6,
    DLP_HARD_SIGMOID = 7, /* alpha * x + beta, clipped to [0, 1] */
    DLP_SILU = 8,
    DLP_HARD_SWISH = 9,
    DLP_TANH = 10,
    DLP_SOFTPLUS = 11,
    DLP_MISH = 12,
    DLP_GELU = 13,
    DLP_GELU_TANH = 14,
} dlp_activation_kind;

/* alpha and beta count only where the kind names them, and have no defaults. A NaN stays a NaN. */
typedef struct dlp_activation {
    dlp_activation_kind kind;
    float alpha, beta;
} dlp_activation;

/* What a matrix product or a convolution does to its sums before it stores them, in float32:
 * activation(sum + bias + residual), or with `residual_last`, activation(sum + bias) + residual.
 * The tensors may be NULL, and have the output's type. */
typedef struct dlp_epilogue {
    const dlp_tensor *bias;     /* one value per output channel or column */
    const dlp_tensor *residual; /* broadcasts to the output's shape, and must not overlap it */
    bool residual_last;
    dlp_activation activation;
    const dlp_tensor *slopes; /* PReLU: one alpha per channel or column, for DLP_LEAKY_RELU */
    DLP_RESERVED(4);
} dlp_epilogue;

DLP_END_DECLS

#endif
