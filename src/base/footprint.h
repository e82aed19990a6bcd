/* Which bytes a strided view touches, and whether two views meet. */
#ifndef DLPRIM_BASE_FOOTPRINT_H
#define DLPRIM_BASE_FOOTPRINT_H

#include <dlprim/shape.h>

/* The element addresses low + sum(i[axis] * steps[axis]), for 0 <= i[axis] <= last[axis].
 * Axes of size 1 are left out and steps are made positive. */
typedef struct footprint {
    int64_t low, end; /* the bytes lie in [low, end); low == end when there are none */
    int32_t width, rank;
    int64_t steps[DLP_MAX_RANK], last[DLP_MAX_RANK];
} footprint;

/* For a checked shape, a byte offset and element strides. False if an address overflows. */
bool dlpi_footprint(const dlp_shape *shape, const int64_t *strides, int64_t offset, int32_t width,
                    footprint *result);

/* Both are exact for the views that slicing and permuting give. For contrived strides, where deciding would
 * take long, they answer true. `shift` is added to every address of `b`. */
bool dlpi_footprints_meet(const footprint *a, const footprint *b, int64_t shift);
bool dlpi_footprint_meets_itself(const footprint *view);

#endif
