/* The sizes of the primitives that take only dense operands. Both C and OpenCL C read this. */
#ifndef DLPRIM_PRIMITIVE_DENSE_TYPES_H
#define DLPRIM_PRIMITIVE_DENSE_TYPES_H

#include "primitive/shared.h"

typedef struct gather_sum_shape {
    index_t batches, table_rows, rows, terms, channels;
} gather_sum_shape;

typedef struct suppression_shape {
    index_t batches, classes, boxes, most_kept, has_score_threshold;
} suppression_shape;

typedef struct compaction_shape {
    index_t flags, places;
} compaction_shape;

/* An operand's step is 0 if every batch has the same matrix, and otherwise 1. */
typedef struct wide_gemm_shape {
    index_t batches, rows, depth, columns, a_step, b_step;
} wide_gemm_shape;

/* `gates` is 1, 3 or 4. With `resets_first` it tells the cells apart. */
typedef struct recurrence_shape {
    index_t directions, steps, batch, hidden, gates, reverses, has_lengths, resets_first;
} recurrence_shape;

#define MOST_HIDDEN 512

#endif
