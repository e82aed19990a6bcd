/* The resample primitive: weighted taps along rows and columns. Offsets and strides are in bytes. */
#ifndef DLPRIM_PRIMITIVE_RESAMPLE_H
#define DLPRIM_PRIMITIVE_RESAMPLE_H

#include "primitive/resample_types.h"

#include <dlprim/shape.h>

typedef struct dlpi_memory dlpi_memory;

/* Output i, from `begin` up to `end`, is described by spans[i - begin]. Its weights add up to 1. */
typedef struct resample_taps {
    int32_t begin, end;
    int32_t weight_count;
    tap_span *spans;
    float *weights;
} resample_taps;

typedef struct resample_region {
    resample_taps rows, columns;
} resample_region;

typedef struct resample_input {
    const dlpi_memory *memory;
    int64_t offset;
    resample_plane plane;
} resample_input;

/* Never empty, in bounds, and its destination meets neither itself nor its source. Each source row is summed
 * along its columns first, and those sums are summed down the rows. */
typedef struct resample_job {
    int32_t source, target;   /* SAMPLE_ kinds */
    resample_input inputs[3]; /* one for elements; R, G and B, or Y, U and V, for pixels */
    int64_t source_height;
    dlpi_memory *dst;
    int64_t dst_offset;
    int64_t height, width;
    int64_t dst_row_stride, dst_column_stride;
    int64_t dst_channel_stride; /* of pixels */
    int64_t dst_region_stride;
    int32_t rank;
    carried_axis carried[RESAMPLE_MAX_CARRIED];
    int32_t region_count;
    const resample_region *regions;
    resample_colour colour;
    bool clamp_rows;   /* to 0 to 255 after the first sum, as libraries that keep it in bytes do */
    bool clamp_result; /* the same after the second; a uint8 target always saturates */
} resample_job;

#endif
