/* A GEMM as the loops and kernels read it. This file is both C and OpenCL C. Strides are in bytes. */
#ifndef DLPRIM_SCHEDULE_GEMM_FORMAT_H
#define DLPRIM_SCHEDULE_GEMM_FORMAT_H

#include "primitive/gemm_types.h"
#include "schedule/common/divisor.h"

enum {
    WIDEST_SHARED_WINDOW = 7,
    /* What a processor works on at once. The two sizes in floats share its second-level cache. */
    TILE_ROWS = 6,
    STRIP_PIXELS = 7,
    BLOCK_MAX_ROWS = 384,
    BLOCK_MAX_COLUMNS = 512,
    BLOCK_MAX_DEPTH = 512,
    BLOCK_WEIGHT_FLOATS = 32768,
    BLOCK_SUM_FLOATS = 24576,
    /* An integer job goes in strips of a multiple of so many rows, and in slices of so much depth. */
    INTEGER_ROWS = 12,
    INTEGER_SLICE = 1024,
    /* Winograd's method takes the input in overlapping square patches. */
    PATCH_SIDE = 6,
    PATCH_STEP = 4,
    PATCH_POINTS = PATCH_SIDE * PATCH_SIDE,
    PATCH_OUTPUTS = PATCH_STEP * PATCH_STEP,
    /* With stride 2, a patch is four phases of even and odd inputs, and each has fewer points. */
    STRIDED_PATCH_SIDE = 9,
    PATCH_PHASES = 4,
    PHASE_SIDE = 5,
    /* What a processor holds for each point. */
    WINOGRAD_MAX_PATCHES = 54,
    WINOGRAD_INPUT_FLOATS = 6912,
    WINOGRAD_FILTER_FLOATS = 1024,
    WINOGRAD_KEPT_FLOATS = 2048
};

/* How far one tap lies from the first, along each axis of the window and in bytes. */
typedef struct gemm_tap {
    index_t shifts[WINDOW_AXES], input, weights;
} gemm_tap;

/* A kernel's table holds the batch axes, then the taps, and on a processor perhaps a row of zeros. */
typedef struct gemm_grid {
    gemm_epilogue epilogue;
    gemm_shape shape;
    index_t batch_rank, batch_count, row_count, tap_count;
    index_t inside_begin[WINDOW_AXES], inside_end[WINDOW_AXES]; /* the rows that read no padding */
    index_t block_rows, block_columns, block_depth, row_blocks, column_blocks;
    /* Where the rows are Winograd's patches. A GPU takes some of them at a time. */
    index_t output_height, output_width, first_patch, patch_count;
    /* For GPUs. The rows' are those of the last three axes, and the taps' count from the last axis. */
    divisor by_rows[WINDOW_AXES], by_taps[2], by_channels;
    divisor by_block_columns, by_line_tiles;
    index_t zero; /* which a compiler cannot know, so it keeps nothing in registers for what is worked out
                     from it */
    /* The rest is for processors. A kernel that has no room for it among its arguments leaves it out. */
#ifndef SHORT_GRID
    index_t tasks;
    /* The blocks share the rows and the columns evenly in these units, so the sizes above are their limits.
     */
    index_t row_grain, column_grain;
    index_t first_row; /* not 0 in a band of a chain */
    int32_t columns_outermost, is_packed, input_in_place, weights_in_place, output_runs,
        epilogue_in_registers;
#endif
} gemm_grid;

#endif
