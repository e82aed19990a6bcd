/* The map primitive: an expression, for each element of broadcast operands. */
#ifndef DLPRIM_PRIMITIVE_MAP_H
#define DLPRIM_PRIMITIVE_MAP_H

#include "primitive/strided.h"

/* Never empty. The output meets an input only by being the same view. */
typedef struct map_job {
    const dlp_expression *expression; /* checked, and only borrowed */
    dlp_dtype types[DLP_MAX_EXPRESSION_TERMS];
    dlp_shape shape;
    strided_view inputs[DLP_MAX_EXPRESSION_INPUTS], output;
    bool in_place;
    bool checks_overflow; /* in a last cast to float16; see primitive/overflow.h */
} map_job;

/* How many terms a term of this kind reads. */
static inline int32_t dlpi_op_arity(dlp_op op) {
    return (op >= DLP_OP_CAST) + (op >= DLP_OP_ADD) + (op >= DLP_OP_SELECT);
}

#endif
