/* Max and average pooling, with ONNX's rules, on float32 and float16; the maximum also takes int8 and uint8.
 *
 * The input is (N, C, ...) with one to three spatial axes; global pooling takes any number. Views whose
 * channels lie next to each other are the fastest. */
#ifndef DLPRIM_POOL_H
#define DLPRIM_POOL_H

#include <dlprim/pad.h>

DLP_BEGIN_DECLS

/* Padding never holds the maximum, and a NaN always does. A window with no element of the input in it gives
 * minus infinity or the type's lowest value, with index -1, or an average of 0. */
typedef enum dlp_pool_op {
    DLP_POOL_MAX = 0,
    DLP_POOL_AVERAGE = 1,
} dlp_pool_op;

/* Each list has one entry per spatial axis, or is empty. With extent = (kernel - 1) * dilation + 1, an axis
 * of n elements has floor((pad_before + n + pad_after - extent) / stride) + 1 windows. */
typedef struct dlp_pool_params {
    dlp_pool_op op;
    dlp_ints kernel;                /* by default the whole input: global pooling */
    dlp_ints strides, dilations;    /* by default 1 */
    dlp_ints pad_before, pad_after; /* by default 0 */
    dlp_padding padding;
    dlp_layout layout; /* by default DLP_NCHW; with DLP_NHWC, input and outputs are (N, ..., C) */
    /* Rounds that count up. A last window may then run past the padding, unless it would start after the
     * input's end. */
    bool ceil_mode;
    bool count_padding; /* the average divides by padding too, though not by what lies past it */
    /* A second output of DLP_POOL_MAX, if not NULL: the int64 position of each window's first maximum,
     * counted through the whole input in the order of (N, C, ...), whatever the layout. */
    dlp_tensor *indices;
    bool column_major; /* indices count the spatial axes from the first: ONNX's storage_order */
    DLP_RESERVED(4);
} dlp_pool_params;

DLP_API dlp_status dlp_pool_shape(dlp_shape input, const dlp_pool_params *params, dlp_shape *output);
DLP_API dlp_status dlp_pool(dlp_context *context, const dlp_tensor *input, const dlp_pool_params *params,
                            dlp_tensor *output);

DLP_END_DECLS

#endif
