/* The reduce primitive: folds, arg-max, softmax, normalisations, scans and top-k over any set of axes. */
#ifndef DLPRIM_PRIMITIVE_REDUCE_H
#define DLPRIM_PRIMITIVE_REDUCE_H

#include "primitive/reduce_types.h"
#include "primitive/remap.h"

#include <dlprim/dtype.h>

/* Group normalisation splits the channels in two. */
#define REDUCE_MAX_AXES (DLP_MAX_RANK + 1)

typedef struct reduce_operand {
    const dlpi_memory *memory; /* NULL if absent */
    int64_t offset;
    dlp_dtype dtype;
    int64_t strides[REDUCE_MAX_AXES]; /* in bytes; 0 along an axis that the operand lacks */
} reduce_operand;

/* No kept axis is empty. Arg-max, scans and top-k reduce one axis, from its first index to its last. */
typedef struct reduce_job {
    reduce_op op;
    int32_t rank;
    int64_t dims[REDUCE_MAX_AXES];
    bool reduced[REDUCE_MAX_AXES];
    reduce_operand operands[REDUCE_OPERANDS];
    bool smallest, last_wins, exclusive;
    int64_t k;
    float epsilon;
} reduce_job;

#endif
