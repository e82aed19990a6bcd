/* The primitives that take only dense operands: gather-sum, suppression, compaction, the wide GEMM and
 * recurrence. Their public headers define them. */
#ifndef DLPRIM_PRIMITIVE_DENSE_H
#define DLPRIM_PRIMITIVE_DENSE_H

#include "primitive/shared.h"

#include "primitive/dense_types.h"
#include "primitive/strided.h"

/* Each primitive's operands, with its outputs last. */
enum {
    SUM_TABLE,
    SUM_INDICES,
    SUM_WEIGHTS,
    SUM_OUTPUT
};
enum {
    SUPPRESS_BOXES,
    SUPPRESS_SCORES,
    SUPPRESS_OUTPUT
};
enum {
    COMPACT_FLAGS,
    COMPACT_OUTPUT
};
enum {
    WIDE_A,
    WIDE_B,
    WIDE_OUTPUT
};
enum {
    RECUR_INPUT,
    RECUR_WEIGHTS,
    RECUR_BIAS,
    RECUR_STATE,
    RECUR_LENGTHS,
    RECUR_OUTPUT,
    RECUR_FINAL,
    DENSE_OPERANDS
};

/* So many items of a recurrence's batch can share each load of the weights. */
#define MOST_TASK_ITEMS 4

/* The last output is not empty. An operand that is absent or empty has its memory, and is not touched. */
typedef struct dense_job {
    const dlpi_memory *memory[DENSE_OPERANDS];
    int64_t offsets[DENSE_OPERANDS];
    gather_sum_shape sum;
    suppression_shape suppression;
    float iou_threshold, score_threshold;
    compaction_shape compaction;
    wide_gemm_shape product;
    dlp_dtype product_type;
    recurrence_shape recurrence;
    int64_t task_items; /* of a recurrence's batch; the CPU back end sets it */
} dense_job;

#endif
