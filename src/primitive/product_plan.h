/* Turns a product into the grid and the table that loops and kernels read. */
#ifndef DLPRIM_PRIMITIVE_PRODUCT_PLAN_H
#define DLPRIM_PRIMITIVE_PRODUCT_PLAN_H

#include "primitive/product.h"

typedef struct product_plan {
    product_grid grid;
    int64_t *table; /* the caller frees it */
    size_t table_count;
} product_plan;

/* Merges axes, turns the activations that are clips into DLP_CLIP, and lists the taps. `zeros` more entries
 * of the table are 0. */
dlp_status dlpi_product_plan(const product_job *job, size_t zeros, product_plan *plan);

/* Whether no row reads padding. */
bool dlpi_product_is_unpadded(const product_grid *grid);

/* Whether the job is a 3x3 convolution that Winograd's method can and may serve. */
bool dlpi_winograd_applies(const product_job *job);

/* dlpi_product_plan for such a job, with patches as its rows and their inputs as its taps. */
dlp_status dlpi_winograd_plan(const product_job *job, size_t zeros, product_plan *plan);

typedef enum product_path {
    PATH_TILES,     /* vectors of columns */
    PATH_DOTS,      /* vectors of channels, for a matrix and a vector */
    PATH_DEPTHWISE, /* vectors of columns, each with an input of its own */
    PATH_GROUPS,    /* vectors of columns, with an input for each four or eight */
    PATH_WINOGRAD,  /* vectors of columns, at the points of patches */
    PATH_COUNT
} product_path;

/* dlpi_product_plan for a processor: it also chooses the loop, and cuts the work into blocks and tasks. */
dlp_status dlpi_product_plan_blocks(const product_job *job, int64_t threads, product_plan *plan,
                                    product_path *path);

/* Cuts a grid of patches into blocks. Returns the time that they should take, as a share of a direct sum's.
 */
double dlpi_winograd_cut_blocks(const product_job *job, int64_t threads, product_grid *grid);

/* The variants that are worth trying on a processor. Returns how many. */
int32_t dlpi_product_block_variants(const product_job *job, product_variant variants[PRODUCT_MAX_VARIANTS]);

#endif
