/* Strided slice, as TensorFlow's StridedSlice and NumPy's basic indexing. */
#ifndef DLPRIM_SLICE_H
#define DLPRIM_SLICE_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

/* Entry i is begin[i]:end[i]:stride[i], with Python's wrapping and clamping. Axes past the last entry are
 * taken whole. Bit i of a mask applies to entry i; the masks are listed in order of precedence. Any 64-bit
 * bound is accepted, and an empty result is valid. A single index must be in range, and its stride must not
 * be negative. */
typedef struct dlp_slice_params {
    dlp_ints begin;
    dlp_ints end;
    dlp_ints stride;        /* by default all 1; never 0 */
    uint32_t ellipsis_mask; /* the entry is `...`; one bit at most */
    uint32_t new_axis_mask; /* the entry is a new axis of size 1 */
    uint32_t shrink_mask;   /* the entry is the single index begin[i], and its axis is removed */
    uint32_t begin_mask;    /* begin[i] is ignored: start as early as the stride's direction allows */
    uint32_t end_mask;      /* end[i] is ignored: go as far as the stride's direction allows */
} dlp_slice_params;

/* Reads NumPy's index text, such as "..., ::2, ::-1" or "[0, None, 2:-2]". */
DLP_API dlp_status dlp_slice_parse(const char *index, dlp_slice_params *params);

DLP_API dlp_status dlp_slice_shape(dlp_shape input, const dlp_slice_params *params, dlp_shape *output);
DLP_API dlp_status dlp_slice(dlp_context *context, const dlp_tensor *input, const dlp_slice_params *params,
                             dlp_tensor *output);

/* The same result as a view that borrows the input's buffer. */
DLP_API dlp_status dlp_slice_view(const dlp_tensor *input, const dlp_slice_params *params, dlp_tensor *view);

DLP_END_DECLS

#endif
