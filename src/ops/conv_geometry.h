/* A convolution's parameters, checked and with their defaults and padding worked out. */
#ifndef DLPRIM_OPS_CONV_GEOMETRY_H
#define DLPRIM_OPS_CONV_GEOMETRY_H

#include "primitive/gemm.h"

#include <dlprim/conv.h>

typedef struct conv_axis {
    int64_t input, output, kernel, stride, dilation, pad_before;
} conv_axis;

typedef struct conv_geometry {
    int32_t spatial_rank;
    int32_t channel_axis, first_spatial_axis; /* of the input and the output */
    conv_axis axes[WINDOW_AXES];
    dlp_shape output;
} conv_geometry;

/* The channels of one group. */
typedef struct conv_groups {
    int64_t count, inputs, outputs;
} conv_groups;

dlp_status dlpi_conv_groups(const dlp_shape *weights, const dlp_conv_params *params, conv_groups *groups);

dlp_status dlpi_conv_geometry(const dlp_shape *input, const dlp_shape *weights, const dlp_conv_params *params,
                              conv_geometry *geometry);

#endif
