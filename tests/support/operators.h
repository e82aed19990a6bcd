/* Every operator behind one signature, so that the shared checks can call any of them. */
#ifndef SUPPORT_OPERATORS_H
#define SUPPORT_OPERATORS_H

#include <dlprim/dlprim.h>

#define MAX_OPERANDS 16

typedef struct test_operator {
    dlp_status (*run)(dlp_context *context, const dlp_tensor *inputs, const void *params,
                      dlp_tensor *outputs);
    dlp_status (*shape)(const dlp_shape *inputs, const void *params, dlp_shape *outputs);
    dlp_status (*view)(const dlp_tensor *inputs, const void *params, dlp_tensor *views); /* may be NULL */
} test_operator;

extern const test_operator copy_operator, crop_operator, resize_operator, slice_operator, split_operator;

extern const test_operator broadcast_operator, chain_operator, concat_operator, depth_to_space_operator,
    flip_operator, pad_operator, permute_operator, resize_axes_operator, space_to_depth_operator,
    split_sizes_operator, tile_operator;

typedef struct test_job {
    const test_operator *op;
    const void *params;
    int32_t input_count, output_count;
} test_job;

#endif
