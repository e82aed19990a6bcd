/* The parts of a resample's description that kernels read too. This file is both C and OpenCL C. Strides are
 * in bytes. */
#ifndef DLPRIM_PRIMITIVE_RESAMPLE_TYPES_H
#define DLPRIM_PRIMITIVE_RESAMPLE_TYPES_H

#include "primitive/shared.h"

/* What is read or written. RGB and YUV are only read: pixels of three bytes, which give three channels. */
#define SAMPLE_FLOAT32 0
#define SAMPLE_FLOAT16 1
#define SAMPLE_UINT8 2
#define SAMPLE_RGB 3
#define SAMPLE_YUV 4
#define SAMPLE_INT8 5 /* only written */
#define SAMPLE_IS_PIXEL(kind) ((kind) >= SAMPLE_RGB)
#define SAMPLE_BYTES(kind) ((kind) == SAMPLE_FLOAT32 ? 4 : (kind) == SAMPLE_FLOAT16 ? 2 : 1)

#define RESAMPLE_MAX_CARRIED 6

/* Where the source's elements, or one component of its pixels, lie. Rows come in pairs because I420 packs two
 * rows of chroma into one row of the frame. */
typedef struct resample_plane {
    index_t row_stride, row_pair_stride, column_stride;
    index_t row_shift, column_shift; /* 1 where neighbours share a sample */
} resample_plane;

#define PLANE_ROW(plane, row)                                                                                \
    (((row) >> (plane).row_shift >> 1) * (plane).row_pair_stride +                                           \
     ((row) >> (plane).row_shift & 1) * (plane).row_stride)
#define PLANE_COLUMN(plane, column) (((column) >> (plane).column_shift) * (plane).column_stride)

/* An axis that is not resampled. */
typedef struct carried_axis {
    index_t size, src_stride, dst_stride;
} carried_axis;

/* One output's taps: `count` source indices from `first`, whose weights start at index `weights`. */
typedef struct tap_span {
    int32_t first, count, weights;
} tap_span;

typedef struct resample_colour {
    /* From YUV: channel c is max(Y, least_luma) * luma + U * from_u[c] + V * from_v[c] + offset[c], clamped
     * to 0 to 255. Red takes no U and blue no V. */
    float least_luma, luma, from_u[3], from_v[3], offset[3];
    float scale[3], bias[3]; /* applied to the three channels of pixels last */
    float fill[3];           /* as written; elements take the first */
} resample_colour;

#endif
