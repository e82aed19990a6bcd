/* Operators that reorder or repeat elements. A _view form gives the same result as a view that borrows the
 * input's buffer. */
#ifndef DLPRIM_REARRANGE_H
#define DLPRIM_REARRANGE_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

/* Axis i of the output is axis order[i] of the input: NHWC to NCHW is 0, 3, 1, 2. */
typedef struct dlp_permute_params {
    dlp_ints order; /* every axis once; by default all of them reversed */
} dlp_permute_params;

DLP_API dlp_status dlp_permute_shape(dlp_shape input, const dlp_permute_params *params, dlp_shape *output);
DLP_API dlp_status dlp_permute(dlp_context *context, const dlp_tensor *input,
                               const dlp_permute_params *params, dlp_tensor *output);
DLP_API dlp_status dlp_permute_view(const dlp_tensor *input, const dlp_permute_params *params,
                                    dlp_tensor *view);

typedef struct dlp_flip_params {
    dlp_ints axes; /* distinct; by default all */
} dlp_flip_params;

DLP_API dlp_status dlp_flip_shape(dlp_shape input, const dlp_flip_params *params, dlp_shape *output);
DLP_API dlp_status dlp_flip(dlp_context *context, const dlp_tensor *input, const dlp_flip_params *params,
                            dlp_tensor *output);
DLP_API dlp_status dlp_flip_view(const dlp_tensor *input, const dlp_flip_params *params, dlp_tensor *view);

/* NumPy's broadcast_to: adds leading axes, and stretches those of size 1. */
typedef struct dlp_broadcast_params {
    dlp_shape shape;
} dlp_broadcast_params;

DLP_API dlp_status dlp_broadcast_shape(dlp_shape input, const dlp_broadcast_params *params,
                                       dlp_shape *output);
DLP_API dlp_status dlp_broadcast(dlp_context *context, const dlp_tensor *input,
                                 const dlp_broadcast_params *params, dlp_tensor *output);
DLP_API dlp_status dlp_broadcast_view(const dlp_tensor *input, const dlp_broadcast_params *params,
                                      dlp_tensor *view);

typedef struct dlp_tile_params {
    dlp_ints repeats; /* one per axis, 0 or more; by default all 1 */
} dlp_tile_params;

DLP_API dlp_status dlp_tile_shape(dlp_shape input, const dlp_tile_params *params, dlp_shape *output);
DLP_API dlp_status dlp_tile(dlp_context *context, const dlp_tensor *input, const dlp_tile_params *params,
                            dlp_tensor *output);

/* Where a block's rows and columns lie among the channels. */
typedef enum dlp_block_order {
    DLP_BLOCKS_DCR = 0, /* channel = (row * block + column) * C + c: TensorFlow, and ONNX by default */
    DLP_BLOCKS_CRD = 1, /* channel = (c * block + row) * block + column: PyTorch's pixel shuffle */
} dlp_block_order;

/* Trades block * block channels for a block of pixels, in a tensor of rank 4. The two are inverses. */
typedef struct dlp_blocks_params {
    int64_t block;
    dlp_layout layout; /* by default DLP_NHWC */
    dlp_block_order order;
} dlp_blocks_params;

DLP_API dlp_status dlp_depth_to_space_shape(dlp_shape input, const dlp_blocks_params *params,
                                            dlp_shape *output);
DLP_API dlp_status dlp_depth_to_space(dlp_context *context, const dlp_tensor *input,
                                      const dlp_blocks_params *params, dlp_tensor *output);
DLP_API dlp_status dlp_space_to_depth_shape(dlp_shape input, const dlp_blocks_params *params,
                                            dlp_shape *output);
DLP_API dlp_status dlp_space_to_depth(dlp_context *context, const dlp_tensor *input,
                                      const dlp_blocks_params *params, dlp_tensor *output);

DLP_END_DECLS

#endif
