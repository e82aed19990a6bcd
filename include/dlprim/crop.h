/* Crop, as Paddle's: output[j] = input[j + offsets]. The window must lie inside the input. */
#ifndef DLPRIM_CROP_H
#define DLPRIM_CROP_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

/* Shape and offsets have one entry per axis. Give each as a list or as a tensor, not both. New values compile
 * nothing. */
typedef struct dlp_crop_params {
    dlp_ints shape;         /* -1 means "to the end", which is also the default on every axis */
    dlp_ints offsets;       /* by default 0; never negative */
    const dlp_tensor *like; /* take this tensor's shape; nothing else of it is read */
    /* A 1-D integer tensor. Reading it waits for earlier work. A plan reads and checks it on every run,
     * so one plan can follow a moving window; its shape must then be given in full, with no -1. */
    const dlp_tensor *offsets_tensor;
} dlp_crop_params;

DLP_API dlp_status dlp_crop_shape(dlp_shape input, const dlp_crop_params *params, dlp_shape *output);
DLP_API dlp_status dlp_crop(dlp_context *context, const dlp_tensor *input, const dlp_crop_params *params,
                            dlp_tensor *output);

/* The same result as a view that borrows the input's buffer. */
DLP_API dlp_status dlp_crop_view(const dlp_tensor *input, const dlp_crop_params *params, dlp_tensor *view);

DLP_END_DECLS

#endif
