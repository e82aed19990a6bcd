/* Non-maximum suppression, which thins out a detector's overlapping boxes.
 *
 * `boxes` is (B, N, 4), with two opposite corners for each, and `scores` is (B, C, N). Both are float32. For
 * each batch and class it keeps the box with the best score, drops those that overlap it too much, and goes
 * on with the rest. Of equal scores the first wins, and a NaN is never kept.
 *
 * The result is int32, (B, C, K): the kept boxes' indices, best first, and then -1. Its size is fixed, so the
 * host need not wait. Views that are not dense are copied first. */
#ifndef DLPRIM_SUPPRESS_H
#define DLPRIM_SUPPRESS_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

typedef struct dlp_suppress_params {
    int64_t max_kept; /* K is this, or N if that is less */
    float
        iou_threshold; /* a box is dropped if its intersection over union with a kept one is more than this */
    bool has_score_threshold;
    float score_threshold; /* a kept box's score is more than this */
    DLP_RESERVED(4);
} dlp_suppress_params;

DLP_API dlp_status dlp_suppress_shape(dlp_shape boxes, dlp_shape scores, const dlp_suppress_params *params,
                                      dlp_shape *output);
DLP_API dlp_status dlp_suppress(dlp_context *context, const dlp_tensor *boxes, const dlp_tensor *scores,
                                const dlp_suppress_params *params, dlp_tensor *output);

DLP_END_DECLS

#endif
