/* Resize of pictures and feature maps, with the exact source indices of the framework named. */
#ifndef DLPRIM_RESIZE_H
#define DLPRIM_RESIZE_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

#define DLP_MAX_RESIZE_SIDE (INT64_C(1) << 26)

/* Whose result to give. Frameworks round differently, and a model is only right on its own resize. */
typedef enum dlp_resize_match {
    DLP_MATCH_TENSORFLOW = 0, /* ResizeNearestNeighbor; with no flag also PyTorch's "nearest" */
    DLP_MATCH_OPENCV = 1,     /* INTER_NEAREST */
    DLP_MATCH_PILLOW = 2,     /* NEAREST */
} dlp_resize_match;

/* The input has rank 4 and a positive height and width. */
typedef struct dlp_resize_params {
    int64_t height, width; /* 1 to DLP_MAX_RESIZE_SIDE */
    dlp_layout layout;
    dlp_resize_match match;
    bool align_corners; /* at most one of these two, and only with DLP_MATCH_TENSORFLOW */
    bool half_pixel_centers;
} dlp_resize_params;

DLP_API dlp_status dlp_resize_shape(dlp_shape input, const dlp_resize_params *params, dlp_shape *output);
DLP_API dlp_status dlp_resize(dlp_context *context, const dlp_tensor *input, const dlp_resize_params *params,
                              dlp_tensor *output);

DLP_END_DECLS

#endif
