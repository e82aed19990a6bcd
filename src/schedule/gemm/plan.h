/* Turns a GEMM into the grid and the table that loops and kernels read. */
#ifndef DLPRIM_SCHEDULE_GEMM_PLAN_H
#define DLPRIM_SCHEDULE_GEMM_PLAN_H

#include "primitive/gemm.h"
#include "schedule/gemm/format.h"

typedef struct gemm_plan {
    gemm_grid grid;
    int64_t *table; /* the caller frees it */
    size_t table_count;
} gemm_plan;

/* Turns the activations that are clips into DLP_CLIP. */
gemm_epilogue dlpi_simplify_epilogue(gemm_epilogue epilogue);

/* Whether an axis of rows has no window. */
bool dlpi_rows_are_plain(const gemm_row_axis *axis);

/* Whether two axes of rows can merge. */
bool dlpi_rows_continue(const gemm_row_axis *outer, const gemm_row_axis *inner);

/* How many tasks a processor should make of so many multiplications. */
int64_t dlpi_gemm_tasks(double work, int64_t threads);

/* Simplifies the epilogue, merges axes and lists the taps. `zeros` more entries of the table are 0. */
dlp_status dlpi_gemm_plan(const gemm_job *job, size_t zeros, gemm_plan *plan);

/* Whether no row reads padding. */
bool dlpi_gemm_is_unpadded(const gemm_grid *grid);

/* Whether the job is a 3x3 convolution that Winograd's method can and may serve. */
bool dlpi_winograd_applies(const gemm_job *job);

/* The same for stride 2, which only the CPU back end's loops serve. */
bool dlpi_polyphase_applies(const gemm_job *job);

/* dlpi_gemm_plan for either job, with patches as its rows and their inputs as its taps. */
dlp_status dlpi_winograd_plan(const gemm_job *job, size_t zeros, gemm_plan *plan);

typedef enum gemm_path {
    PATH_TILES,     /* vectors of columns */
    PATH_GEMV,      /* vectors of channels, for a matrix and a vector */
    PATH_DEPTHWISE, /* vectors of columns, each with an input of its own */
    PATH_GROUPS,    /* vectors of columns, with an input for each four or eight */
    PATH_WINOGRAD,  /* vectors of columns, at the points of patches */
    /* Only the CPU back end has the rest. */
    PATH_STENCIL,         /* vectors of pixels */
    PATH_SMALL,           /* vectors of several short rows */
    PATH_DEEP,            /* vectors of several channels' few columns, in parts of a long depth */
    PATH_DOTS,            /* vectors of channels, for a few rows or a few columns */
    PATH_ROW,             /* vectors of columns, for one row and weights that are not packed */
    PATH_QUANTIZED_TILES, /* PATH_TILES, on a slice of them that has become floats */
    PATH_QUANTIZED_GEMV,  /* vectors of columns, for a row or two of floats */
    PATH_INTEGER_TILES,
    PATH_INTEGER_DEPTHWISE,
    PATH_COUNT
} gemm_path;

/* dlpi_gemm_plan for a processor: it also chooses the loop, and cuts the work into blocks and tasks. */
dlp_status dlpi_gemm_plan_blocks(const gemm_job *job, int64_t threads, gemm_plan *plan, gemm_path *path);

/* Narrows such a plan's grid to some rows, which one thread takes. Returns the number of its blocks. */
int64_t dlpi_gemm_cut_band(gemm_path path, int64_t first_row, int64_t end_row, gemm_grid *grid);

/* Cuts a grid of patches into blocks. Returns the time that they should take, as a share of a direct sum's.
 */
double dlpi_winograd_cut_blocks(const gemm_job *job, int64_t threads, gemm_grid *grid);

/* The variants that are worth trying on a processor. Returns how many. */
int32_t dlpi_gemm_block_variants(const gemm_job *job, gemm_variant variants[GEMM_MAX_VARIANTS]);

#endif
