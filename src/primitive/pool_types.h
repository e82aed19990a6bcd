/* The parts of a pooling's description that kernels read too. This file is both C and OpenCL C. Strides are
 * in bytes. */
#ifndef DLPRIM_PRIMITIVE_POOL_TYPES_H
#define DLPRIM_PRIMITIVE_POOL_TYPES_H

#include "primitive/shared.h"

enum {
    POOL_AXES = 3
};

typedef struct pool_axis {
    index_t size, count; /* of the input, and of the output */
    index_t taps, stride, dilation, pad_before, pad_after;
    index_t src_stride, dst_stride, indices_stride;
    index_t position_step; /* what one step through the input adds to a maximum's index */
    index_t spans;         /* where this axis' start in the table */
} pool_axis;

#endif
