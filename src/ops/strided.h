/* From tensors to the views that the map and gather primitives take. */
#ifndef DLPRIM_OPS_STRIDED_H
#define DLPRIM_OPS_STRIDED_H

#include "primitive/strided.h"
#include "runtime/operand.h"

/* The bytes from one index to the next. An axis of size 1 may have any stride, so it gets 0. */
static inline int64_t dlpi_byte_stride(const dlp_tensor *tensor, int32_t axis) {
    const bool moves = tensor->shape.dims[axis] > 1 && dlp_shape_total_size(tensor->shape) > 0;
    return moves ? tensor->strides[axis] * dlp_dtype_size(tensor->dtype) : 0;
}

/* A view with all its strides 0. */
static inline strided_view dlpi_view_of_origin(const dlp_tensor *tensor) {
    return (strided_view){.memory = tensor->buffer->memory, .offset = tensor->offset, .dtype = tensor->dtype};
}

/* Makes `count` of the tensor's axes, from `first`, the view's axes from `place`. */
static inline void dlpi_view_place_axes(strided_view *view, int32_t place, const dlp_tensor *tensor,
                                        int32_t first, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        view->strides[place + i] = dlpi_byte_stride(tensor, first + i);
}

/* The tensor, broadcast to `rank`. */
static inline strided_view dlpi_view_broadcast(const dlp_tensor *tensor, int32_t rank) {
    strided_view view = dlpi_view_of_origin(tensor);
    dlpi_view_place_axes(&view, rank - tensor->shape.rank, tensor, 0, tensor->shape.rank);
    return view;
}

/* Whether two views of one shape have each element in the same bytes. */
static inline bool dlpi_views_coincide(const strided_view *a, const strided_view *b) {
    for (int32_t axis = 0; axis < DLP_MAX_RANK; axis++)
        if (a->strides[axis] != b->strides[axis])
            return false;
    return a->memory->space == b->memory->space && dlp_dtype_size(a->dtype) == dlp_dtype_size(b->dtype) &&
           a->memory->origin + a->offset == b->memory->origin + b->offset;
}

#endif
