/* Resize of pictures and feature maps as a named framework does it, and the general form of ONNX.
 *
 * Nearest takes any type and copies bits. Linear and cubic take float32, float16 and uint8, sum in float32,
 * and round once; uint8 saturates. */
#ifndef DLPRIM_RESIZE_H
#define DLPRIM_RESIZE_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

#define DLP_MAX_RESIZE_SIDE (INT64_C(1) << 26)

typedef enum dlp_resize_mode {
    DLP_RESIZE_NEAREST = 0,
    DLP_RESIZE_LINEAR = 1,
    DLP_RESIZE_CUBIC = 2,
} dlp_resize_mode;

/* Whose result to give. Frameworks place and weigh samples differently, and a model is only right on its own
 * resize. Nearest picks the same pixels; linear and cubic agree to 1e-5 of the data's range, or to one level.
 */
typedef enum dlp_resize_match {
    DLP_MATCH_TENSORFLOW = 0, /* ResizeNearestNeighbor and its kin; tf.image.resize sets half_pixel_centers */
    DLP_MATCH_OPENCV = 1,     /* cv::resize */
    DLP_MATCH_PILLOW = 2,     /* Image.resize, whose linear and cubic always antialias */
    DLP_MATCH_PYTORCH = 3,    /* interpolate; half_pixel_centers makes its nearest "nearest-exact" */
} dlp_resize_match;

/* The input has rank 4 and a positive height and width. */
typedef struct dlp_resize_params {
    int64_t height, width; /* 1 to DLP_MAX_RESIZE_SIDE */
    dlp_layout layout;     /* by default DLP_NHWC */
    dlp_resize_match match;
    bool align_corners; /* at most one of these two, and only for TensorFlow and PyTorch */
    bool half_pixel_centers;
    dlp_resize_mode mode;
    bool antialias; /* widens a linear or cubic filter when shrinking; OpenCV has none */
    DLP_RESERVED(4);
} dlp_resize_params;

DLP_API dlp_status dlp_resize_shape(dlp_shape input, const dlp_resize_params *params, dlp_shape *output);
DLP_API dlp_status dlp_resize(dlp_context *context, const dlp_tensor *input, const dlp_resize_params *params,
                              dlp_tensor *output);

/* Where output x lies in an input of length I. s is the scale, and L = s * I need not be whole. */
typedef enum dlp_coordinates {
    DLP_HALF_PIXEL = 0,           /* (x + 0.5) / s - 0.5 */
    DLP_HALF_PIXEL_SYMMETRIC = 1, /* the same, centred when L is not whole */
    DLP_PYTORCH_HALF_PIXEL = 2,   /* the same, but 0 when there is one output */
    DLP_ALIGN_CORNERS = 3,        /* x * (I - 1) / (L - 1) */
    DLP_ASYMMETRIC = 4,           /* x / s */
    DLP_TF_CROP_AND_RESIZE = 5,   /* corners aligned with those of the region of interest */
    DLP_TF_HALF_PIXEL_FOR_NN = 6, /* (x + 0.5) / s */
} dlp_coordinates;

typedef enum dlp_rounding {
    DLP_ROUND_PREFER_FLOOR = 0,
    DLP_ROUND_PREFER_CEIL = 1,
    DLP_ROUND_FLOOR = 2,
    DLP_ROUND_CEIL = 3,
} dlp_rounding;

typedef enum dlp_aspect_policy {
    DLP_ASPECT_STRETCH = 0,
    DLP_ASPECT_NOT_LARGER = 1, /* one scale for all of `axes`, the largest that stays within `sizes` */
    DLP_ASPECT_NOT_SMALLER = 2,
} dlp_aspect_policy;

/* ONNX's Resize, with its defaults. Lists have one entry for each of `axes`. Give `sizes` or `scales`. */
typedef struct dlp_resize_axes_params {
    dlp_ints axes; /* by default all */
    dlp_ints sizes;
    const float *scales;
    int32_t scale_count;
    dlp_aspect_policy aspect_policy; /* for `sizes` */
    dlp_resize_mode mode;
    dlp_coordinates coordinates;
    dlp_rounding rounding;          /* for nearest */
    const float *cubic_coefficient; /* by default -0.75 */
    bool antialias;                 /* nearest ignores it */
    bool exclude_outside;           /* drops taps beyond the edge, where the default repeats the edge */
    /* For DLP_TF_CROP_AND_RESIZE: all starts and then all ends, where 0 is the first element and 1 the last.
     * Outputs that fall outside the input get `extrapolation_value`. */
    const float *roi;
    int32_t roi_count;
    float extrapolation_value;
    DLP_RESERVED(4);
} dlp_resize_axes_params;

/* Nearest is one launch. Linear and cubic take one for every two axes that change, with float32 between. */
DLP_API dlp_status dlp_resize_axes_shape(dlp_shape input, const dlp_resize_axes_params *params,
                                         dlp_shape *output);
DLP_API dlp_status dlp_resize_axes(dlp_context *context, const dlp_tensor *input,
                                   const dlp_resize_axes_params *params, dlp_tensor *output);

DLP_END_DECLS

#endif
