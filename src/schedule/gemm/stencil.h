/* Plans a convolution as a stencil, whose vectors run along the pixels. That fills them however few outputs a
 * group has.
 *
 * A block is a box of pixels. Its input is staged as planes of float32 with zeros for the padding, so a tap
 * is an offset. A step deals an axis into strands, and a transposed convolution has a phase for each output
 * of a stride. A tile is STENCIL_VECTORS vectors, a pitch apart. Taps that lie the same pitch apart make a
 * subfilter, and share their loads. */
#ifndef DLPRIM_SCHEDULE_GEMM_STENCIL_H
#define DLPRIM_SCHEDULE_GEMM_STENCIL_H

#include "primitive/gemm.h"

enum {
    STENCIL_VECTORS = 8,
    LONGEST_SUBFILTER = 4,
    STENCIL_MAX_PHASES = 64,
    STENCIL_MAX_WEIGHTS = 8192,
    /* Of a block's input, and of its sums. */
    STENCIL_MAX_FLOATS = 65536,
};

/* Position i has `phases` outputs. Its strand s is staged from the input at low + s + i * step. */
typedef struct stencil_axis {
    gemm_row_axis rows;
    int64_t phases, positions, low, strands, halo;
    int64_t grain, block, blocks;
    int64_t staged_stride, strand_stride, sum_stride; /* in floats */
} stencil_axis;

/* The subfilters of one length in one phase. `offsets` has them for each channel of a slice, and `weights`
 * has the first channel's taps. Both are places in the table. */
typedef struct stencil_subfilters {
    int32_t count, offsets, weights;
} stencil_subfilters;

typedef struct stencil_plan {
    gemm_epilogue epilogue;
    gemm_row_axis images;
    stencil_axis axes[WINDOW_AXES];
    int64_t groups, inputs, outputs, phases;
    int64_t channel_strides[GEMM_OPERANDS];
    /* A group and one of its outputs give a batch and a column of the weights. */
    int64_t group_stride, output_stride, group_columns, output_columns, column_stride, panel_stride;
    int64_t block_groups, block_outputs, slice; /* the last is in a group's inputs */
    int64_t staged_floats, sum_floats;          /* of one plane */
    int64_t input_pitch, sum_pitch;
    bool tiles_run_down, transposes_input, transposes_output;
    uint8_t like_phases[STENCIL_MAX_PHASES]; /* how many from each on read the same places */
    int64_t blocks, tasks;
    stencil_subfilters (*subfilters)[LONGEST_SUBFILTER]; /* for each phase; the caller frees it */
    ptrdiff_t *table;                                    /* in the same allocation */
} stencil_plan;

/* Leaves `subfilters` NULL if the GEMM's own loops should be faster. */
dlp_status dlpi_stencil_plan(const gemm_job *job, int64_t lanes, int64_t threads, stencil_plan *plan);

#endif
