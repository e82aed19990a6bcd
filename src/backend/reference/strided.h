/* Visiting every element of strided views. */
#ifndef DLPRIM_BACKEND_REFERENCE_STRIDED_H
#define DLPRIM_BACKEND_REFERENCE_STRIDED_H

#include "primitive/backend.h"

static inline uint8_t *view_element(const strided_view *view, const int64_t index[DLP_MAX_RANK]) {
    int64_t offset = view->offset;
    for (int32_t axis = 0; axis < DLP_MAX_RANK; axis++)
        offset += index[axis] * view->strides[axis];
    return view->memory->host + offset;
}

/* Steps in row-major order, and gives false after the last. */
static inline bool next_element(const dlp_shape *shape, int64_t index[DLP_MAX_RANK]) {
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        if (++index[axis] < shape->dims[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

#endif
