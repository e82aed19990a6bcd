/* A movement operator is one function that validates its parameters and edits a mapped view.
 * Its public forms are made from that here. */
#ifndef DLPRIM_OPS_MOVEMENT_H
#define DLPRIM_OPS_MOVEMENT_H

#include "primitive/mapped_view.h"
#include "runtime/tensor.h"

typedef dlp_status movement(mapped_view *view, const void *params);

dlp_status dlpi_move_shape(movement *move, const dlp_shape *input, const void *params, dlp_shape *output);

/* Only for movements that build no table. */
dlp_status dlpi_move_view(movement *move, const dlp_tensor *input, const void *params, dlp_tensor *view);

dlp_status dlpi_move(movement *move, dlp_context *context, const dlp_tensor *input, const void *params,
                     dlp_tensor *output);

/* Stands in for dlpi_submit where an operator has more to do with the launch of one input and one output. */
typedef dlp_status launch_handler(dlp_context *context, dlpi_launch *launch, const operand *input,
                                  const operand *output, const void *user);

dlp_status dlpi_move_with(movement *move, dlp_context *context, const dlp_tensor *input, const void *params,
                          dlp_tensor *output, launch_handler *handle, const void *user);

/* Writes a view over the input's buffer. One that replaces its input takes over the buffer. */
void dlpi_publish_view(const mapped_view *mapped, const dlp_tensor *input, dlp_tensor *view);

/* The job that copies `view`, a view of `input`, to `output`. */
void dlpi_job_between(const mapped_view *view, const dlp_tensor *input, const dlp_tensor *output,
                      remap_job *job);

#endif
