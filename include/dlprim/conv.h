/* Convolution and transposed convolution, with ONNX's rules, of float32 or float16, summed in float32.
 *
 * The input is (N, C, ...) with one to three spatial axes, and the output (N, M, ...). The weights are
 * (M, C / groups, kernel...), or (C, M / groups, kernel...) when transposed. Views whose channels lie next to
 * each other are the fastest, whatever the stride between pixels, but the CPU prefers planes for a few output
 * channels. On one device, every run gives the same bits. The weights may be float16 when all else is
 * float32. */
#ifndef DLPRIM_CONV_H
#define DLPRIM_CONV_H

#include <dlprim/activation.h>
#include <dlprim/pad.h>
#include <dlprim/quantize.h>
#include <dlprim/weights.h>

DLP_BEGIN_DECLS

/* Winograd's method serves 3x3 kernels with stride 1 and at least 8 input channels in a group. On the CPU
 * back end it also serves stride 2, for packed float32 weights and a multiple of 16 such channels. It rounds
 * differently, even in sums of small integers. A tile whose outputs differ hugely in size is summed directly,
 * so a huge value, an infinity or a NaN reaches only the outputs whose windows hold it. */
typedef enum dlp_conv_algorithm {
    DLP_CONV_FASTEST = 0,
    DLP_CONV_DIRECT = 1,   /* each output is the sum of its own products */
    DLP_CONV_WINOGRAD = 2, /* wherever it can serve, and otherwise direct */
} dlp_conv_algorithm;

/* Each list has one entry per spatial axis, or is empty. */
typedef struct dlp_conv_params {
    dlp_ints strides, dilations;    /* by default 1 */
    dlp_ints pad_before, pad_after; /* by default 0; when transposed, they are cut from the output */
    dlp_padding padding;
    int64_t groups;    /* by default 1 */
    dlp_layout layout; /* by default DLP_NCHW; with DLP_NHWC, input, residual and output are (N, ..., C) */
    bool transposed;
    dlp_ints output_padding; /* transposed only: added to the end of each axis */
    /* Transposed only: ONNX's output_shape. It replaces pad_before and pad_after; an odd element is cut from
     * the start, or with DLP_PADDING_SAME_UPPER from the end. A longer output grows at the end. */
    dlp_ints output_size;
    dlp_epilogue epilogue; /* its bias and slopes have M values, or one */
    dlp_conv_algorithm algorithm;
    bool half_arithmetic; /* as in dlp_matmul_params */
    /* Packed weights may keep their Winograd transform on a GPU, where that is faster. It is four times their
     * size in float32, and no more than max_scratch_bytes. dlp_weights_bytes counts it. */
    bool keep_transform;
    /* What a GPU may take for Winograd's method; by default 64 MiB. A context's convolutions share that
     * memory. */
    int64_t max_scratch_bytes;
    /* NULL, or (N, C) values that multiply the input's channels, as squeeze-and-excitation does. They are
     * folded into a copy of the weights for each image, so this is for weights that are smaller than an
     * image. Those must be packed, with one group, and not transposed. */
    const dlp_tensor *gates;
    /* NULL, or what makes this an integer layer, which cannot be transposed or have gates. */
    const dlp_quantized_layer *quantized;
    DLP_RESERVED(6);
} dlp_conv_params;

DLP_API dlp_status dlp_conv_shape(dlp_shape input, dlp_shape weights, const dlp_conv_params *params,
                                  dlp_shape *output);

/* Reads the weights where they lie, on every run, or packs them anew if they are quantised. Pack those that
 * do not change. */
DLP_API dlp_status dlp_conv(dlp_context *context, const dlp_tensor *input, const dlp_tensor *weights,
                            const dlp_conv_params *params, dlp_tensor *output);

/* `weights` may be released afterwards. Of `params` only the weights' quantisation, groups and transposed
 * count, and the convolution must be given the same of the last two. On failure *packed is NULL. */
DLP_API dlp_status dlp_conv_pack(dlp_context *context, const dlp_tensor *weights,
                                 const dlp_conv_params *params, dlp_weights **packed);
DLP_API dlp_status dlp_conv_packed(dlp_context *context, const dlp_tensor *input, const dlp_weights *weights,
                                   const dlp_conv_params *params, dlp_tensor *output);

/* The most device memory that either call, or a plan of it, takes for copies of its input and output. It is 0
 * when the channels of input and output lie next to each other, and never more than the size of the two. Only
 * the tensors' types, shapes and strides are read; `output` may be zeroed. */
DLP_API dlp_status dlp_conv_workspace(const dlp_tensor *input, dlp_shape weights,
                                      const dlp_conv_params *params, const dlp_tensor *output,
                                      int64_t *bytes);

DLP_END_DECLS

#endif
