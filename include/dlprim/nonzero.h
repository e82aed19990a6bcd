/* Stream compaction: where the true elements of a tensor are.
 *
 * `flags` is bool, of any shape with fewer than 2^31 elements. The result is int32, (K): the row-major
 * positions of the first K elements that are true, and then -1. Its size is fixed, so the host need not wait.
 * Views that are not dense are copied first. */
#ifndef DLPRIM_NONZERO_H
#define DLPRIM_NONZERO_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

typedef struct dlp_nonzero_params {
    int64_t max_count; /* K is this, or the number of flags if that is less. So 0 gives an empty list */
    DLP_RESERVED(4);
} dlp_nonzero_params;

DLP_API dlp_status dlp_nonzero_shape(dlp_shape flags, const dlp_nonzero_params *params, dlp_shape *output);
DLP_API dlp_status dlp_nonzero(dlp_context *context, const dlp_tensor *flags,
                               const dlp_nonzero_params *params, dlp_tensor *output);

DLP_END_DECLS

#endif
