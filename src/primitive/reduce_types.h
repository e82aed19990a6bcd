/* The parts of a reduction's description that kernels read too. This file is both C and OpenCL C. */
#ifndef DLPRIM_PRIMITIVE_REDUCE_TYPES_H
#define DLPRIM_PRIMITIVE_REDUCE_TYPES_H

#include "primitive/shared.h"

/* The first eight are dlp_reduce_op's. */
typedef enum reduce_op {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_PRODUCT,
    REDUCE_L1,
    REDUCE_L2,
    REDUCE_SUM_SQUARE,
    REDUCE_ARG_MAX,
    REDUCE_SOFTMAX,
    REDUCE_LOG_SOFTMAX,
    REDUCE_STANDARDIZE,
    REDUCE_RMS,
    REDUCE_CUMSUM,
    REDUCE_TOP_K,
} reduce_op;

enum {
    OPERAND_SRC,
    OPERAND_DST,
    OPERAND_SCALE,
    OPERAND_BIAS,
    OPERAND_MEAN,
    OPERAND_DEVIATION,
    REDUCE_OPERANDS,
    OPERAND_INDICES = OPERAND_MEAN, /* of top-k */
};

#endif
