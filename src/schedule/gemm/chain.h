/* A chain is a few GEMMs of which each reads the output of the one before, such as a depthwise convolution
 * between two pointwise ones. A processor takes a band of rows through all of them, so what passes between
 * them stays in one core's cache. There it lies in a window, which slides down the tensor that it stands for.
 */
#ifndef DLPRIM_SCHEDULE_GEMM_CHAIN_H
#define DLPRIM_SCHEDULE_GEMM_CHAIN_H

#include "schedule/gemm/plan.h"

enum {
    CHAIN_MAX_STAGES = 3,
    /* Of all windows together. */
    CHAIN_WINDOW_BYTES = 384 << 10
};

typedef struct row_range {
    int64_t first, end;
} row_range;

typedef struct chain_stage {
    const gemm_grid *grid;
    gemm_path path;
    int64_t pitch, window_offset; /* the bytes of a row of its output, and where its window starts */
} chain_stage;

typedef struct chain_plan {
    int32_t stage_count;
    chain_stage stages[CHAIN_MAX_STAGES];
    int64_t line_rows, bands;
} chain_plan;

/* Completes a plan that has its stages' grids and paths. Returns false if they are better run apart, or must
 * be. */
bool dlpi_chain_plan(int64_t threads, chain_plan *plan);

/* The rows of each stage on which a band depends. Both ends rise with the band. */
void dlpi_chain_locate(const chain_plan *plan, int64_t band, row_range rows[CHAIN_MAX_STAGES]);

#endif
