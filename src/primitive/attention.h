/* The attention primitive: softmax(scale * query * transposed key + mask) * value, for each batch. */
#ifndef DLPRIM_PRIMITIVE_ATTENTION_H
#define DLPRIM_PRIMITIVE_ATTENTION_H

#include "primitive/attention_types.h"
#include "primitive/remap.h"

/* Grouped heads take two. */
#define ATTENTION_BATCH_AXES (DLP_MAX_RANK - 1)

typedef struct attention_axis {
    int64_t size, strides[ATTENTION_OPERANDS];
} attention_axis;

/* The output is not empty. An operand that is absent or empty has the output's memory, and is not read. */
typedef struct attention_job {
    const dlpi_memory *memory[ATTENTION_OPERANDS];
    int64_t offsets[ATTENTION_OPERANDS];
    int32_t batch_rank;
    attention_axis batches[ATTENTION_BATCH_AXES];
    attention_shape shape;
    attention_numbers numbers;
} attention_job;

#endif
