/* The loops of the map primitive: one for each kind of step, on dense arrays. */
#ifndef DLPRIM_BACKEND_CPU_MAP_LOOPS_H
#define DLPRIM_BACKEND_CPU_MAP_LOOPS_H

#include "backend/cpu/indexing_loops.h"

#include <dlprim/elementwise.h>

/* A loop's count is a multiple of this, so no loop has a tail. */
#define MAP_GRANULE 16

/* `to` is apart from each operand, or is the same array with elements of the same size. */
typedef void map_loop(void *to, const void *a, const void *b, const void *c, ptrdiff_t count);

/* Planes of a view, which are copied to or from a dense array. Strides are in bytes. */
typedef struct map_block {
    uint8_t *data;
    ptrdiff_t planes, rows, columns, plane_stride, row_stride, column_stride, width;
} map_block;

/* A load or a count may write this far past the end of its array. */
#define MAP_LOAD_SLACK 64

typedef struct map_loops {
    const char *name;
    map_loop *operations[DLP_OP_COUNT][DLP_DTYPE_COUNT]; /* by the type of the last operand */
    map_loop *activations[DLP_GELU_TANH + 1][2];         /* float32, then float64 */
    map_loop *casts[DLP_DTYPE_COUNT][DLP_DTYPE_COUNT];   /* from, to */
    map_loop *multiply_add;
    map_loop *shifts[2][DLP_DTYPE_COUNT]; /* left, then right */
    map_loop *by_one_divisor[2][2]; /* DIV, then FMOD; int32, then int64. Only the first divisor is read */
    bool (*overflows_fp16)(const float *values, ptrdiff_t count); /* for any count */
    void (*load)(uint8_t *dense, const map_block *block);
    void (*store)(const map_block *block, const uint8_t *dense);
    /* Fills the dense array at block->data with indices from `first` on, whose steps are the block's strides.
     */
    void (*count)(const map_block *block, int64_t first);
    indexing_loops indexing;
} map_loops;

extern const map_loops dlpi_map_portable, dlpi_map_neon, dlpi_map_avx2, dlpi_map_avx512;

#endif
