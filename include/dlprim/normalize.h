/* Softmax and the normalisations, on float32 and float16, with float32 arithmetic.
 *
 * A variance is taken about the mean and divided by the count, so a large mean costs no accuracy. Results do
 * not depend on the run or on the number of threads. A scale or a bias may be NULL, and has the input's type
 * or is float32. An epsilon of 0 means 1e-5; for none, pass DBL_MIN. A NaN makes its whole row NaN. */
#ifndef DLPRIM_NORMALIZE_H
#define DLPRIM_NORMALIZE_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

/* Minus infinity gives 0, and so does a term under about exp(-87) of the row's largest, which log-softmax
 * keeps. A row that is all minus infinity, or holds infinity, gives NaN. */
typedef struct dlp_softmax_params {
    dlp_ints axes; /* those that sum to 1 together; by default the last */
    bool log;      /* log-softmax */
} dlp_softmax_params;

DLP_API dlp_status dlp_softmax_shape(dlp_shape input, const dlp_softmax_params *params, dlp_shape *output);
DLP_API dlp_status dlp_softmax(dlp_context *context, const dlp_tensor *input,
                               const dlp_softmax_params *params, dlp_tensor *output);

/* (x - mean) / sqrt(variance + epsilon) * scale + bias, with the mean and the variance taken over `axes`. */
typedef struct dlp_layer_norm_params {
    dlp_ints axes;                  /* by default the last */
    const dlp_tensor *scale, *bias; /* these broadcast to the input */
    double epsilon;
    /* Further outputs, if not NULL: float32, in the input's shape with 1 on `axes`. The second is
     * 1 / sqrt(variance + epsilon). */
    dlp_tensor *mean, *inverse_deviation;
} dlp_layer_norm_params;

DLP_API dlp_status dlp_layer_norm_shape(dlp_shape input, const dlp_layer_norm_params *params,
                                        dlp_shape *output);
DLP_API dlp_status dlp_layer_norm(dlp_context *context, const dlp_tensor *input,
                                  const dlp_layer_norm_params *params, dlp_tensor *output);

/* x / sqrt(mean(x * x) + epsilon) * scale. */
typedef struct dlp_rms_norm_params {
    dlp_ints axes;           /* by default the last */
    const dlp_tensor *scale; /* broadcasts to the input */
    double epsilon;
} dlp_rms_norm_params;

DLP_API dlp_status dlp_rms_norm_shape(dlp_shape input, const dlp_rms_norm_params *params, dlp_shape *output);
DLP_API dlp_status dlp_rms_norm(dlp_context *context, const dlp_tensor *input,
                                const dlp_rms_norm_params *params, dlp_tensor *output);

/* The input is (N, C, ...). Each group of neighbouring channels of each item is normalised by itself. */
typedef struct dlp_group_norm_params {
    int64_t groups;                 /* divides C; by default C, which is instance normalisation */
    const dlp_tensor *scale, *bias; /* of shape (C), or (groups) */
    double epsilon;
} dlp_group_norm_params;

DLP_API dlp_status dlp_group_norm_shape(dlp_shape input, const dlp_group_norm_params *params,
                                        dlp_shape *output);
DLP_API dlp_status dlp_group_norm(dlp_context *context, const dlp_tensor *input,
                                  const dlp_group_norm_params *params, dlp_tensor *output);

/* Normalisation by given statistics, for inference. The input is (N, C, ...), or (N) with one channel. */
typedef struct dlp_batch_norm_params {
    const dlp_tensor *mean, *variance; /* of shape (C); required */
    const dlp_tensor *scale, *bias;    /* of shape (C) */
    double epsilon;
} dlp_batch_norm_params;

DLP_API dlp_status dlp_batch_norm_shape(dlp_shape input, const dlp_batch_norm_params *params,
                                        dlp_shape *output);
DLP_API dlp_status dlp_batch_norm(dlp_context *context, const dlp_tensor *input,
                                  const dlp_batch_norm_params *params, dlp_tensor *output);

DLP_END_DECLS

#endif
