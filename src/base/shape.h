/* Checks on shapes, axes and lists that the operators share. */
#ifndef DLPRIM_BASE_SHAPE_H
#define DLPRIM_BASE_SHAPE_H

#include <dlprim/tensor.h>

#define SHAPE_TEXT(shape) (dlp_shape_print(shape).text)

/* The rank is in range, no size is negative, and the product of the sizes other than 0 fits 64 bits.
 * No product of a checked shape's sizes can overflow. */
dlp_status dlpi_shape_check(const dlp_shape *shape);

/* The number of elements of a checked shape. */
static inline int64_t dlpi_shape_elements(const dlp_shape *shape) {
    int64_t elements = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        elements *= shape->dims[axis];
    return elements;
}

/* Row-major element strides of a checked shape. */
void dlpi_dense_strides(const dlp_shape *shape, int64_t *strides);

/* Turns a caller's axis, which may count from the end, into one in [0, rank). */
dlp_status dlpi_resolve_axis(int64_t axis, int32_t rank, int32_t *resolved);

/* The same for a list of axes, which must be distinct. */
dlp_status dlpi_resolve_axes(const dlp_ints *axes, int32_t rank, int32_t resolved[DLP_MAX_RANK]);

dlp_status dlpi_ints_check(const char *name, const dlp_ints *list);

/* The list is empty or has one entry per axis of `shape`. */
dlp_status dlpi_ints_check_per_axis(const char *name, const dlp_ints *list, const dlp_shape *shape);

static inline int64_t dlpi_ints_at(const dlp_ints *list, int32_t index, int64_t fallback) {
    return index < list->count ? list->values[index] : fallback;
}

/* `shape` broadcasts to exactly `target`. */
dlp_status dlpi_check_stretch(const dlp_shape *shape, const dlp_shape *target);

dlp_status dlpi_check_layout(dlp_layout layout);

/* That, and the shape has rank 4. */
dlp_status dlpi_check_picture(const dlp_shape *input, dlp_layout layout);

#endif
