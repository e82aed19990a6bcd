/* A product as the loops and kernels read it. This file is both C and OpenCL C. Strides are in bytes. */
#ifndef DLPRIM_PRIMITIVE_PRODUCT_FORMAT_H
#define DLPRIM_PRIMITIVE_PRODUCT_FORMAT_H

#ifdef __OPENCL_VERSION__
typedef index_t product_index;
typedef int product_word;
#else
#include "primitive/divisor_shared.h"
typedef int64_t product_index;
typedef int32_t product_word;
#endif

enum {
    PRODUCT_INPUT,
    PRODUCT_WEIGHTS,
    PRODUCT_OUTPUT,
    PRODUCT_BIAS,
    PRODUCT_RESIDUAL,
    PRODUCT_SLOPES,
    PRODUCT_OPERANDS
};

enum {
    /* Packed weights hold this many columns side by side: a cache line of float32. */
    PANEL_COLUMNS = 16,
    /* A convolution's rows are its images and their pixels. Only the last three axes have windows. */
    ROW_AXES = 4,
    WINDOW_AXES = 3,
    DEPTHWISE_MAX_TAPS = 1024,
    /* Groups of 4 or 8 columns stand side by side if they are this small. */
    GROUP_MAX_CHANNELS = 16,
    GROUP_MAX_DEPTH = 512,
    WIDEST_SHARED_WINDOW = 7,
    /* What a processor works on at once. The two sizes in floats share its second-level cache. */
    TILE_ROWS = 6,
    STRIP_PIXELS = 7,
    BLOCK_MAX_ROWS = 384,
    BLOCK_MAX_COLUMNS = 512,
    BLOCK_MAX_DEPTH = 512,
    BLOCK_WEIGHT_FLOATS = 32768,
    BLOCK_SUM_FLOATS = 24576,
    /* Winograd's method takes the input in overlapping square patches. */
    PATCH_SIDE = 6,
    PATCH_STEP = 4,
    PATCH_POINTS = PATCH_SIDE * PATCH_SIDE,
    PATCH_OUTPUTS = PATCH_STEP * PATCH_STEP,
    /* What a processor holds for each point. */
    WINOGRAD_MAX_PATCHES = 54,
    WINOGRAD_INPUT_FLOATS = 6912,
    WINOGRAD_FILTER_FLOATS = 1024
};

typedef struct product_batch {
    product_index size;
    product_index strides[PRODUCT_OPERANDS];
} product_batch;

/* Row i reads the input at first + i * step + tap * dilation, which is 0 outside [0, extent). */
typedef struct product_row_axis {
    product_index size, first, step, taps, dilation, extent;
    product_index input_stride, tap_stride, output_stride, residual_stride;
} product_row_axis;

/* Column n of the weights lies at n / PANEL_COLUMNS * panel_stride + n % PANEL_COLUMNS * its column stride.
 */
typedef struct product_shape {
    product_row_axis rows[ROW_AXES];
    product_index channels, input_channel_stride, weight_channel_stride;
    product_index columns, column_strides[PRODUCT_OPERANDS], panel_stride;
    product_index group_columns; /* those that read the same input, which then moves by its column stride */
} product_shape;

/* The steps of dlp_epilogue. */
typedef struct product_finish {
    float sum_scale, residual_scale, alpha, beta;
    product_word activation, has_bias, has_slopes, residual_first, residual_last;
    product_word is_float16;
} product_finish;

/* How far one tap lies from the first, along each axis of the window and in bytes. */
typedef struct product_tap {
    product_index shifts[WINDOW_AXES], input, weights;
} product_tap;

/* A kernel's table holds the batch axes, then the taps, and on a processor perhaps a row of zeros. */
typedef struct product_grid {
    product_finish finish;
    product_shape shape;
    product_index batch_rank, batch_count, row_count, tap_count;
    product_index inside_begin[WINDOW_AXES], inside_end[WINDOW_AXES]; /* the rows that read no padding */
    product_index block_rows, block_columns, block_depth, row_blocks, column_blocks;
    /* Where the rows are Winograd's patches. A GPU takes some of them at a time. */
    product_index output_height, output_width, first_patch, patch_count;
    /* For GPUs. The rows' are those of the last three axes, and the taps' count from the last axis. */
    divisor by_rows[WINDOW_AXES], by_taps[2], by_channels;
    divisor by_block_columns, by_column_blocks, by_row_blocks, by_line_tiles;
    /* The rest is for processors. */
    product_index tasks, columns_outermost;
    product_index is_packed, input_in_place, weights_in_place, output_runs, finish_in_registers;
} product_grid;

#define INPUT_COLUMN(shape, column) ((column) / (shape).group_columns * (shape).column_strides[PRODUCT_INPUT])
#define WEIGHT_COLUMN(shape, column)                                                                         \
    ((column) / PANEL_COLUMNS * (shape).panel_stride +                                                       \
     (column) % PANEL_COLUMNS * (shape).column_strides[PRODUCT_WEIGHTS])

#endif
