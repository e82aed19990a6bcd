/* Quantised tensors, by ONNX's rules. An integer q stands for (q - zero_point) * scale, and a float x becomes
 * round(x / scale) + zero_point, with ties to even, saturated. A NaN becomes the zero point. A scale may be
 * zero or negative. */
#ifndef DLPRIM_QUANTIZE_H
#define DLPRIM_QUANTIZE_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

/* The simplest is (dlp_quantization){.dtype = DLP_UINT8, .scale = 0.02F, .zero_point = 128}. */
typedef struct dlp_quantization {
    dlp_dtype dtype; /* of the integers; it is read only where a call makes them */
    float scale;
    int32_t zero_point;
    /* Either may take the place of the number above. Scales are floats, and zero points have the integers'
     * type. Each has one value, or one for each index along `axis`. With a block size it has the tensor's
     * shape instead, but for one index for each block along that axis. The last block may be short. */
    const dlp_tensor *scales, *zero_points;
    int32_t axis;
    int64_t block_size;
    /* For a layer's weights: each byte holds two neighbours along the last axis, the first in its low bits,
     * so that axis is twice as long as the tensor's. The zero points still take a byte each. */
    bool is_4_bit;
    DLP_RESERVED(2);
} dlp_quantization;

/* From floats to integers of 8 or 16 bits. */
DLP_API dlp_status dlp_quantize(dlp_context *context, const dlp_tensor *input,
                                const dlp_quantization *quantization, dlp_tensor *output);

/* From integers of up to 32 bits to the type of `scales`, or else to float32. */
DLP_API dlp_status dlp_dequantize(dlp_context *context, const dlp_tensor *input,
                                  const dlp_quantization *quantization, dlp_tensor *output);

/* The operands of a convolution or a matrix product whose weights are int8 or uint8 tensors.
 *
 * With an int8 or uint8 input it is an integer layer. Its products are summed exactly, modulo 2^32, and an
 * int32 bias is added to that. The sum is scaled, and then goes through the dlp_epilogue, whose bias may also
 * be float32, and whose residual may be float32, int8 or uint8. Every device gives the same bits, unless an
 * activation that comes after DLP_LEAKY_RELU in the list works on anything but the rounded `sums` alone, or a
 * float is so small that the device takes it for 0.
 *
 * A matrix product may have a float input instead. It is then as any other, and only `weights` counts. */
typedef struct dlp_quantized_layer {
    /* One scale and zero point, which may be tensors: float32, and of the input's type. */
    dlp_quantization input;
    /* Their scales are float32, by tensor or by output channel or column. For a float input they may also
     * have 4 bits, or blocks of a multiple of 8 along the axis that is summed. Packed weights keep all this,
     * and a later call does not read it. */
    dlp_quantization weights;
    /* The other three have numbers, and no tensors. With a dtype of int8 or uint8, `sums` quantises and
     * dequantises the sum and the bias before the rest of the epilogue, as many models do. */
    dlp_quantization sums, residual;
    /* Its dtype is float32, int8 or uint8, or else int32 for the sum itself, with no other step. */
    dlp_quantization output;
    DLP_RESERVED(4);
} dlp_quantized_layer;

DLP_END_DECLS

#endif
