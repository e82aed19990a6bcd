/* Reductions, arg-max, cumulative sums and top-k, with ONNX's rules for NaN, ties and empty axes.
 *
 * They take float32, float16, every integer type and, on a device that has doubles, float64; those that only
 * compare also take bool. Float16 is accumulated in float32, and the other floats in their own type, in an
 * order that depends on the device and the views but not on the run or on the number of threads. Sums and
 * squares must fit that type. Integers are accumulated in 64 bits, and wrap. In a comparison, 0 and -0 are
 * equal. */
#ifndef DLPRIM_REDUCE_H
#define DLPRIM_REDUCE_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

/* Beside each is its result for no elements. A NaN makes every one of them NaN. */
typedef enum dlp_reduce_op {
    DLP_REDUCE_SUM = 0,        /* 0 */
    DLP_REDUCE_MEAN = 1,       /* NaN, or 0 for integers, whose mean is rounded towards zero */
    DLP_REDUCE_MAX = 2,        /* minus infinity, or the type's lowest value */
    DLP_REDUCE_MIN = 3,        /* infinity, or the type's highest value */
    DLP_REDUCE_PRODUCT = 4,    /* 1 */
    DLP_REDUCE_L1 = 5,         /* 0 */
    DLP_REDUCE_L2 = 6,         /* 0; an integer's root is rounded down */
    DLP_REDUCE_SUM_SQUARE = 7, /* 0 */
} dlp_reduce_op;

typedef struct dlp_reduce_params {
    dlp_reduce_op op;
    dlp_ints axes;  /* by default all */
    bool keep_dims; /* reduced axes stay, with size 1 */
    /* An empty `axes` means none, so each element is reduced alone: ONNX's noop_with_empty_axes. */
    bool empty_means_none;
} dlp_reduce_params;

DLP_API dlp_status dlp_reduce_shape(dlp_shape input, const dlp_reduce_params *params, dlp_shape *output);
DLP_API dlp_status dlp_reduce(dlp_context *context, const dlp_tensor *input, const dlp_reduce_params *params,
                              dlp_tensor *output);

/* The int64 index of the largest element along an axis, which must not be empty. A NaN beats every number,
 * for `smallest` too, as in NumPy. */
typedef struct dlp_arg_max_params {
    int32_t axis;
    bool keep_dims;
    bool smallest;  /* arg-min */
    bool last_wins; /* of equal elements; by default the first */
} dlp_arg_max_params;

DLP_API dlp_status dlp_arg_max_shape(dlp_shape input, const dlp_arg_max_params *params, dlp_shape *output);
DLP_API dlp_status dlp_arg_max(dlp_context *context, const dlp_tensor *input,
                               const dlp_arg_max_params *params, dlp_tensor *output);

typedef struct dlp_cumsum_params {
    int32_t axis;
    bool exclusive; /* an element's own value is left out of its sum */
    bool reverse;   /* sums run from the end of the axis */
} dlp_cumsum_params;

DLP_API dlp_status dlp_cumsum_shape(dlp_shape input, const dlp_cumsum_params *params, dlp_shape *output);
DLP_API dlp_status dlp_cumsum(dlp_context *context, const dlp_tensor *input, const dlp_cumsum_params *params,
                              dlp_tensor *output);

/* The k largest elements along an axis, best first, and their int64 indices. Of equal elements the one with
 * the lower index comes first. A NaN counts as larger than every number. */
typedef struct dlp_top_k_params {
    int32_t axis;
    int64_t k; /* from 0 to the axis' size */
    bool smallest;
} dlp_top_k_params;

/* Both outputs have this shape. */
DLP_API dlp_status dlp_top_k_shape(dlp_shape input, const dlp_top_k_params *params, dlp_shape *output);
DLP_API dlp_status dlp_top_k(dlp_context *context, const dlp_tensor *input, const dlp_top_k_params *params,
                             dlp_tensor *values, dlp_tensor *indices);

DLP_END_DECLS

#endif
