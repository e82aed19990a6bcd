/* A faster plan for a CPU resample with few taps and dense output rows, in which a vector of outputs takes
 * its taps from a few whole vectors of the source. It serves float32, and uint8 where 16-bit sums are exact.
 */
#ifndef DLPRIM_SCHEDULE_RESAMPLE_SHORT_FILTER_H
#define DLPRIM_SCHEDULE_RESAMPLE_SHORT_FILTER_H

#include "schedule/resample/plan.h"

#define SHORT_FILTER_TAPS 4
#define SHORT_FILTER_LINE_BYTES 8192
/* For uint8, the products of a row's and a column's whole weights add up to 2 to this power. */
#define SHORT_FILTER_FRACTION_BITS 8

/* A row's sums are `vectors` vectors of floats or of 16-bit integers, of which the last moves back to end
 * with the row. Each is summed from `terms` vectors of weighted taps: one tap for each float, or a pair of
 * bytes.
 *
 * A term is a vector of weights, and then the controls of its windows, as schedule/common/windows.h has them.
 * For each vector, `places` says where its terms are, in words from the table's start, and then where each of
 * their windows is in the row, in bytes. Vectors with equal terms share them. */
typedef struct short_filter {
    int64_t length; /* of an output row, in elements; 0 if the job is not of this kind */
    int32_t vectors, strip_vectors;
    int32_t terms, windows; /* no terms if a source row is its own sums */
    int32_t places;         /* in words from the table's start */
    float row_scale;        /* makes the rows' weights whole, for uint8 */
} short_filter;

/* Adds to a plan that has been shared out, if the job is of this kind. */
dlp_status dlpi_short_filter_plan(const resample_job *job, int32_t vector_bytes, resample_plan *plan,
                                  short_filter *filter);

#endif
