/* The parts of an attention's description that kernels read too. This file is both C and OpenCL C. Strides
 * are in bytes. */
#ifndef DLPRIM_PRIMITIVE_ATTENTION_TYPES_H
#define DLPRIM_PRIMITIVE_ATTENTION_TYPES_H

#include "primitive/shared.h"

enum {
    ATTENTION_QUERY,
    ATTENTION_KEY,
    ATTENTION_VALUE,
    ATTENTION_MASK,
    ATTENTION_OUTPUT,
    ATTENTION_OPERANDS
};

enum {
    ATTENTION_MAX_HEAD = 512
};

/* In each batch, every operand is a matrix. The mask has a row for each query and a column for each key. */
typedef struct attention_shape {
    index_t queries, keys, depth, width;
    index_t first_sight; /* query i sees no more keys than this plus i */
    index_t row_strides[ATTENTION_OPERANDS], column_strides[ATTENTION_OPERANDS];
    index_t element_bytes, mask_bytes; /* 1 for bools, and 0 with no mask */
    index_t batch_count;
} attention_shape;

typedef struct attention_numbers {
    float scale;
    float least_total; /* the softmax divides by no less */
} attention_numbers;

#endif
