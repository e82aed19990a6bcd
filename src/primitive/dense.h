/* The primitives that take only dense operands of 32-bit elements: gather-sum, suppression and recurrence.
 * Their public headers define them. */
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
    RECUR_INPUT,
    RECUR_WEIGHTS,
    RECUR_BIAS,
    RECUR_STATE,
    RECUR_LENGTHS,
    RECUR_OUTPUT,
    RECUR_FINAL,
    DENSE_OPERANDS
};

/* The last output is not empty. An operand that is absent or empty has its memory, and is not touched. */
typedef struct dense_job {
    const dlpi_memory *memory[DENSE_OPERANDS];
    int64_t offsets[DENSE_OPERANDS];
    gather_sum_shape sum;
    suppression_shape suppression;
    float iou_threshold, score_threshold;
    recurrence_shape recurrence;
} dense_job;

#endif
