/* Plans the matrix products whose sides are too short for tiles. Only the CPU back end has their loops. */
#ifndef DLPRIM_SCHEDULE_GEMM_THIN_H
#define DLPRIM_SCHEDULE_GEMM_THIN_H

#include "schedule/gemm/plan.h"

enum {
    /* Of a block's sums, and of a small block's input. */
    THIN_BLOCK_FLOATS = 4096,
    /* Of a small matrix of weights. */
    LONGEST_SMALL_SIDE = 64,
    DEEP_MAX_ROWS = 32,
    /* Of the few rows or columns of PATH_DOTS together. */
    DOTS_MAX_FLOATS = 32768,
};

/* A block has one place in `batches`, and a part of so many matrices and rows (PATH_SMALL), channels
 * (PATH_DEEP), columns (PATH_ROW) or whichever of rows and columns are many (PATH_DOTS). Strides are in
 * bytes. */
typedef struct thin_plan {
    gemm_epilogue epilogue;
    int32_t batch_rank;
    gemm_batch batches[GEMM_MAX_BATCH_RANK];
    gemm_batch matrices, rows, channels, columns;
    int64_t panel_stride;
    int64_t block_matrices, block_length, parts;
    bool has_few_rows;
    bool joins_rows; /* the outputs of successive rows make one run */
    int64_t blocks, tasks;
} thin_plan;

/* Gives PATH_TILES if the product is not thin. */
gemm_path dlpi_thin_plan(const gemm_job *job, int64_t lanes, int64_t threads, thin_plan *plan);

#endif
