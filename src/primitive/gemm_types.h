/* The parts of a GEMM's description that kernels read too. This file is both C and OpenCL C. Strides are in
 * bytes. */
#ifndef DLPRIM_PRIMITIVE_GEMM_TYPES_H
#define DLPRIM_PRIMITIVE_GEMM_TYPES_H

#include "primitive/shared.h"

enum {
    GEMM_INPUT,
    GEMM_WEIGHTS,
    GEMM_OUTPUT,
    GEMM_BIAS,
    GEMM_RESIDUAL,
    GEMM_SLOPES,
    GEMM_OPERANDS
};

enum {
    /* Packed weights hold this many columns side by side: a cache line of float32. */
    PANEL_BITS = 4,
    PANEL_COLUMNS = 1 << PANEL_BITS,
    /* A convolution's rows are its images and their pixels. Only the last three axes have windows. */
    ROW_AXES = 4,
    WINDOW_AXES = 3,
    DEPTHWISE_MAX_TAPS = 1024,
    /* Groups of 4 or 8 columns stand side by side if they are this small. */
    GROUP_MAX_CHANNELS = 16,
    GROUP_MAX_DEPTH = 512,
};

typedef struct gemm_batch {
    index_t size;
    index_t strides[GEMM_OPERANDS];
} gemm_batch;

/* Row i reads the input at first + i * step + tap * dilation, which is 0 outside [0, extent). */
typedef struct gemm_row_axis {
    index_t size, first, step, taps, dilation, extent;
    index_t input_stride, tap_stride, output_stride, residual_stride;
} gemm_row_axis;

/* Column n of the weights lies at n / PANEL_COLUMNS * panel_stride + n % PANEL_COLUMNS * its column stride.
 */
typedef struct gemm_shape {
    gemm_row_axis rows[ROW_AXES];
    index_t channels, input_channel_stride, weight_channel_stride;
    index_t columns, column_strides[GEMM_OPERANDS], panel_stride;
    index_t group_columns; /* those that read the same input, which then moves by its column stride */
} gemm_shape;

/* The steps of dlp_epilogue. */
typedef struct gemm_epilogue {
    float sum_scale, residual_scale, alpha, beta;
    int32_t activation, has_bias, has_slopes, residual_first, residual_last;
    uint16_t is_float16;       /* every operand */
    uint16_t has_fp16_weights; /* whatever the others are */
} gemm_epilogue;

#define INPUT_COLUMN(shape, column) ((column) / (shape).group_columns * (shape).column_strides[GEMM_INPUT])
#define WEIGHT_COLUMN(shape, column)                                                                         \
    (((column) >> PANEL_BITS) * (shape).panel_stride +                                                       \
     ((column) & (PANEL_COLUMNS - 1)) * (shape).column_strides[GEMM_WEIGHTS])

#endif
