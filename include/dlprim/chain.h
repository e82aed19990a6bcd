/* Several movement operators as one pass over memory, with the same bits as running them one by one. */
#ifndef DLPRIM_CHAIN_H
#define DLPRIM_CHAIN_H

#include <dlprim/crop.h>
#include <dlprim/pad.h>
#include <dlprim/rearrange.h>
#include <dlprim/resize.h>
#include <dlprim/slice.h>

DLP_BEGIN_DECLS

/* Set exactly one field: {.flip = &(dlp_flip_params){DLP_INTS(2)}}. */
typedef struct dlp_chain_step {
    const dlp_slice_params *slice;
    const dlp_crop_params *crop;     /* with its offsets as a list */
    const dlp_resize_params *resize; /* nearest */
    const dlp_permute_params *permute;
    const dlp_flip_params *flip;
    const dlp_broadcast_params *broadcast;
    const dlp_tile_params *tile;
    const dlp_pad_params *pad;
    const dlp_blocks_params *depth_to_space;
    const dlp_blocks_params *space_to_depth;
} dlp_chain_step;

/* A chain is one launch with no intermediate buffer. Two kinds of step cannot be expressed axis by axis, and
 * start a second pass through a buffer of their own:
 * a block operator on an axis that an earlier step resized, padded, tiled or made from blocks, and a constant
 * pad after one with another value. */
typedef struct dlp_chain_params {
    const dlp_chain_step *steps;
    int32_t count;
} dlp_chain_params;

DLP_API dlp_status dlp_chain_shape(dlp_shape input, const dlp_chain_params *params, dlp_shape *output);
DLP_API dlp_status dlp_chain(dlp_context *context, const dlp_tensor *input, const dlp_chain_params *params,
                             dlp_tensor *output);

DLP_END_DECLS

#endif
