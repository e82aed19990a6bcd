/* A movement operator is one function that validates its parameters and edits a mapped view.
 * Its public forms are made from that here. */
#ifndef DLPRIM_OPS_MOVEMENT_H
#define DLPRIM_OPS_MOVEMENT_H

#include "ops/batch.h"
#include "runtime/operand.h"

typedef dlp_status movement(mapped_view *view, const void *params);

movement dlpi_keep, dlpi_slice, dlpi_crop_by_lists, dlpi_resize_nearest, dlpi_permute, dlpi_flip,
    dlpi_broadcast, dlpi_tile, dlpi_pad, dlpi_depth_to_space, dlpi_space_to_depth;

dlp_status dlpi_move_shape(movement *move, const dlp_shape *input, const void *params, dlp_shape *output);

/* Only for movements that build no table. */
dlp_status dlpi_move_view(movement *move, const dlp_tensor *input, const void *params, dlp_tensor *view);

dlp_status dlpi_move(movement *move, dlp_context *context, const dlp_tensor *input, const void *params,
                     dlp_tensor *output);

/* Writes a view over the input's buffer. One that replaces its input takes over the buffer. */
void dlpi_publish_view(const mapped_view *mapped, const dlp_tensor *input, dlp_tensor *view);

/* The steps of dlpi_move, for an operator that adds to them. First its checks; follow success with
 * dlpi_settle_output. */
dlp_status dlpi_move_accept(movement *move, dlp_context *context, const dlp_tensor *input, const void *params,
                            const dlp_tensor *output, operand *from, operand *to);

/* Then the launch, which is NULL for an empty output. */
dlp_status dlpi_move_prepare(movement *move, const dlp_tensor *from, const void *params, const dlp_tensor *to,
                             dlpi_launch **launch);

#endif
