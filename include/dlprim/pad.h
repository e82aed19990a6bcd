/* Padding, as NumPy's and ONNX's. */
#ifndef DLPRIM_PAD_H
#define DLPRIM_PAD_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

typedef enum dlp_pad_mode {
    DLP_PAD_CONSTANT = 0, /* v v | a b c | v v */
    DLP_PAD_EDGE = 1,     /* a a | a b c | c c */
    DLP_PAD_REFLECT = 2,  /* c b | a b c | b a, and on to and fro for a long pad */
    DLP_PAD_WRAP = 3,     /* b c | a b c | a b */
} dlp_pad_mode;

/* A negative pad removes elements, before any are added. Only a constant can pad an empty axis. */
typedef struct dlp_pad_params {
    dlp_ints before, after; /* one per axis; by default 0 */
    dlp_pad_mode mode;
    double value;        /* the constant; an integer type must be able to hold it */
    const void *element; /* or the constant as one element of the input's type, bit for bit */
} dlp_pad_params;

DLP_API dlp_status dlp_pad_shape(dlp_shape input, const dlp_pad_params *params, dlp_shape *output);
DLP_API dlp_status dlp_pad(dlp_context *context, const dlp_tensor *input, const dlp_pad_params *params,
                           dlp_tensor *output);

/* How a convolution or a pooling pads. The last two are ONNX's auto_pad: the output has ceil(size / stride)
 * elements, or size * stride for a transposed convolution. */
typedef enum dlp_padding {
    DLP_PADDING_AS_GIVEN = 0,
    DLP_PADDING_SAME_UPPER = 1, /* an odd element of padding goes after */
    DLP_PADDING_SAME_LOWER = 2, /* or before */
} dlp_padding;

DLP_END_DECLS

#endif
