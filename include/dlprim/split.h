/* Cutting a tensor along an axis: with overlap, after MindSpore Lite's SplitWithOverlap, or by sizes. */
#ifndef DLPRIM_SPLIT_H
#define DLPRIM_SPLIT_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

#define DLP_MAX_PIECES 65536

/* With L the axis' length, R the sum of `ratio` and C(i) the sum of its first i entries, border i lies at
 * ceil(L * C(i) / R). Piece i runs from border i less extend_top[i] to border i + 1 plus extend_bottom[i],
 * clamped to the axis. An empty piece is valid, and a negative length is not. The arrays have `count`
 * entries.
 *
 * A positive stride s moves each inner border b up to min(L, s * ceil((b + pad_top) / s) - pad_top), which is
 * the next row where a window of that convolution starts. */
typedef struct dlp_split_params {
    int32_t axis;
    int32_t count;                /* 1 to DLP_MAX_PIECES */
    const int64_t *ratio;         /* none negative, not all 0; by default all 1 */
    const int64_t *extend_top;    /* by default 0; a negative value trims */
    const int64_t *extend_bottom; /* likewise */
    int64_t stride;               /* of a convolution that reads the pieces; by default there is none */
    int64_t pad_top;              /* that convolution's padding */
    bool trans_format; /* the input is NHWC, `axis` names one of its axes, and pieces come out NCHW */
} dlp_split_params;

/* Half-open ranges along the input's axis. */
typedef struct dlp_split_range {
    int64_t begin, end;         /* the piece */
    int64_t own_begin, own_end; /* its borders, without the overlap; these cover the axis exactly once */
} dlp_split_range;

/* Each result array has `count` entries. */
DLP_API dlp_status dlp_split_ranges(dlp_shape input, const dlp_split_params *params, dlp_split_range *ranges);
DLP_API dlp_status dlp_split_shape(dlp_shape input, const dlp_split_params *params, dlp_shape *outputs);
DLP_API dlp_status dlp_split(dlp_context *context, const dlp_tensor *input, const dlp_split_params *params,
                             dlp_tensor *outputs);

/* The same result as views that borrow the input's buffer. */
DLP_API dlp_status dlp_split_view(const dlp_tensor *input, const dlp_split_params *params, dlp_tensor *views);

typedef struct dlp_split_sizes_params {
    int32_t axis;
    int32_t count;        /* 1 to DLP_MAX_PIECES */
    const int64_t *sizes; /* `count` sizes that add up to the axis' length; one may be -1, for the rest */
} dlp_split_sizes_params;

/* Each result array has `count` entries. */
DLP_API dlp_status dlp_split_sizes_shape(dlp_shape input, const dlp_split_sizes_params *params,
                                         dlp_shape *outputs);
DLP_API dlp_status dlp_split_sizes(dlp_context *context, const dlp_tensor *input,
                                   const dlp_split_sizes_params *params, dlp_tensor *outputs);
DLP_API dlp_status dlp_split_sizes_view(const dlp_tensor *input, const dlp_split_sizes_params *params,
                                        dlp_tensor *views);

DLP_END_DECLS

#endif
