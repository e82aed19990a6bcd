/* From a camera frame to a network's input in one launch, with no intermediate buffer.
 *
 * The result is that of these steps, with nothing rounded between them:
 *  1. Each pixel becomes RGB, clamped to 0 to 255. A chroma sample serves all the pixels that share it,
 *     and in limited range a Y under 16 counts as 16. That is OpenCV's cvtColor without its rounding.
 *  2. The region is cut out. The filter reads nothing around it.
 *  3. It is resized with half-pixel centres, and clamped again. A letterbox scales both sides by the
 *     smaller ratio, rounds them, and puts an odd row or column of border at the bottom or the right.
 *  4. Each channel becomes (value * scale - mean) / std.
 *  5. For int8 and uint8, that is divided by any `output_scale`, and `zero_point` is added.
 *  6. It is rounded to the output's type, and integers saturate. */
#ifndef DLPRIM_PREPROCESS_H
#define DLPRIM_PREPROCESS_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

/* A frame is a uint8 view, so its strides give the row pitch. It may have a batch axis of 1 in front, and (H,
 * W) may come as (H, W, 1). */
typedef enum dlp_pixels {
    DLP_PIXELS_RGB = 0,  /* (H, W, 3) */
    DLP_PIXELS_BGR = 1,  /* (H, W, 3) */
    DLP_PIXELS_RGBA = 2, /* (H, W, 4); alpha is ignored */
    DLP_PIXELS_BGRA = 3, /* (H, W, 4) */
    DLP_PIXELS_GREY = 4, /* (H, W) */
    DLP_PIXELS_NV12 = 5, /* (H * 3 / 2, W) with H and W even: Y, then pairs of U and V */
    DLP_PIXELS_NV21 = 6, /* the same with pairs of V and U */
    DLP_PIXELS_I420 = 7, /* the same with all U and then all V; two rows of either share a row */
    DLP_PIXELS_YUYV = 8, /* (H, W, 2) or (H, W * 2), with W even */
} dlp_pixels;

typedef enum dlp_yuv_matrix {
    DLP_BT601 = 0,
    DLP_BT709 = 1,
} dlp_yuv_matrix;

typedef enum dlp_filter {
    DLP_FILTER_LINEAR = 0,           /* OpenCV's INTER_LINEAR */
    DLP_FILTER_CUBIC = 1,            /* OpenCV's INTER_CUBIC */
    DLP_FILTER_LINEAR_ANTIALIAS = 2, /* Pillow's BILINEAR */
    DLP_FILTER_CUBIC_ANTIALIAS = 3,  /* Pillow's BICUBIC */
} dlp_filter;

/* In the frame's pixels. It lies inside the frame, and may start at any pixel. */
typedef struct dlp_region {
    int64_t y, x, height, width;
} dlp_region;

typedef struct dlp_preprocess_params {
    int64_t height, width; /* of the output: 1 to DLP_MAX_RESIZE_SIDE */

    dlp_pixels pixels;
    dlp_yuv_matrix matrix;
    bool full_range; /* YUV takes 0 to 255, and not 16 to 235 and 240 */
    /* Planes of their own, when the frame is only Y, as (H, W) of any size. With h and w the halves of those,
     * rounded up: NV12 and NV21 have one of (h, w, 2) or (h, w * 2), and I420 has U and V of (h, w). */
    const dlp_tensor *chroma[2];

    /* Each gives one item of the output's batch; by default there is one, the whole frame. A plan keeps those
     * that it was recorded with. */
    const dlp_region *regions;
    int32_t region_count;
    dlp_filter filter;
    bool letterbox;    /* keeps the aspect ratio and centres the picture, as Ultralytics does */
    uint8_t border[3]; /* the letterbox's R, G and B, which go through steps 4 to 6 as well */

    float scale;           /* by default 1 / 255, or 1 for integers with no `output_scale` */
    float mean[3], std[3]; /* for R, G and B; a std of 0 means 1 */
    dlp_dtype dtype;       /* float32, float16, int8 or uint8 */
    dlp_layout layout;     /* of the output; by default DLP_NCHW */
    bool bgr;              /* the order of the output's channels */
    float output_scale;    /* with the next, those of a quantised network's input */
    int32_t zero_point;
    DLP_RESERVED(7);
} dlp_preprocess_params;

DLP_API dlp_status dlp_preprocess_shape(dlp_shape frame, const dlp_preprocess_params *params,
                                        dlp_shape *output);
DLP_API dlp_status dlp_preprocess(dlp_context *context, const dlp_tensor *frame,
                                  const dlp_preprocess_params *params, dlp_tensor *output);

/* From the output back to the frame: frame x = x * scale_x + offset_x, and so for y. Coordinates are those of
 * boxes, in which pixel i reaches from i to i + 1. */
typedef struct dlp_frame_transform {
    double scale_x, scale_y, offset_x, offset_y;
    dlp_region region;
} dlp_frame_transform;

/* The transform of item `index` of the batch. It needs no device. */
DLP_API dlp_status dlp_preprocess_transform(dlp_shape frame, const dlp_preprocess_params *params,
                                            int32_t index, dlp_frame_transform *transform);

typedef struct dlp_box {
    float left, top, right, bottom;
} dlp_box;

/* A detector's box in the frame's pixels, clipped to the region. */
DLP_API dlp_box dlp_box_to_frame(dlp_frame_transform transform, dlp_box box);

DLP_END_DECLS

#endif
