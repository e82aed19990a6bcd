/* The order in which a dense tensor's axes lie in memory. */
#ifndef DLPRIM_MODEL_GRAPH_AXIS_ORDER_H
#define DLPRIM_MODEL_GRAPH_AXIS_ORDER_H

#include "base/integer.h"

#include <dlprim/tensor.h>

/* Outermost first. */
typedef struct axis_order {
    int32_t axes[DLP_MAX_RANK];
} axis_order;

static inline axis_order row_major(void) {
    return (axis_order){{0, 1, 2, 3, 4, 5, 6, 7}};
}

static inline axis_order channels_last(int32_t rank) {
    axis_order order = row_major();
    for (int32_t i = 1; i < rank; i++)
        order.axes[i] = i + 1 < rank ? i + 1 : 1;
    return order;
}

static inline dlp_tensor dense_in_order(const dlp_tensor *tensor, axis_order order) {
    dlp_tensor dense = {.dtype = tensor->dtype, .shape = tensor->shape};
    int64_t stride = 1;
    for (int32_t i = dense.shape.rank - 1; i >= 0; i--) {
        dense.strides[order.axes[i]] = stride;
        stride *= max_i64(dense.shape.dims[order.axes[i]], 1);
    }
    return dense;
}

#endif
