#include "ops/taps.h"

#include "base/error.h"
#include "base/integer.h"

#include <math.h>
#include <stdlib.h>

/* Indices and counts in the tables have 32 bits. */
#define MOST_WEIGHTS (INT32_MAX / (int64_t)sizeof(double))

double dlpi_exact_position(const axis_filter *filter, int64_t x) {
    return ((double)x + filter->lead) * filter->numerator / filter->denominator + filter->shift;
}

axis_filter dlpi_identity_filter(int64_t size) {
    return (axis_filter){.size = size,
                         .count = size,
                         .position = dlpi_exact_position,
                         .numerator = 1,
                         .denominator = 1,
                         .stretch = 1};
}

static double radius_of(const axis_filter *filter) {
    return (filter->cubic ? 2 : 1) * filter->stretch;
}

/* The triangle, or Keys's cubic, factored so that it is exactly 0 at 1 and 2. */
static double weight_at(const axis_filter *filter, double distance) {
    const double t = fabs(distance) / filter->stretch;
    const double a = filter->coefficient;
    if (!filter->cubic)
        return t < 1 ? 1 - t : 0;
    if (t < 1)
        return (t - 1) * ((a + 2) * t * t - t - 1);
    return t < 2 ? a * (t - 1) * (t - 2) * (t - 2) : 0;
}

/* Appends one output's weights to the taps. Weights of 0 at either end are left out, so an element that has
 * no share in the output is not read, and its NaN does not spread. */
static tap_span add_span(const axis_filter *filter, double position, double *sums, resample_taps *taps) {
    const int64_t edge = filter->size - 1;
    const double radius = radius_of(filter);
    position = fmin(fmax(position, -radius), (double)edge + radius);
    const int64_t low = (int64_t)ceil(position - radius);
    const int64_t high = (int64_t)floor(position + radius);
    const int64_t first = clamp_i64(low, 0, edge);
    int64_t begin = 0;
    int64_t end = clamp_i64(high, 0, edge) - first + 1;
    for (int64_t i = 0; i < end; i++)
        sums[i] = 0;
    double total = 0;
    for (int64_t i = low; i <= high; i++) {
        if (filter->exclude_outside && (i < 0 || i > edge))
            continue;
        const double weight = weight_at(filter, (double)i - position);
        sums[clamp_i64(i, 0, edge) - first] += weight;
        total += weight;
    }
    if (total == 0) /* every tap was excluded, and the edge stands in */
        total = sums[0] = 1;
    while (sums[end - 1] == 0)
        end--;
    while (sums[begin] == 0)
        begin++;
    const tap_span span = {(int32_t)(first + begin), (int32_t)(end - begin), taps->weight_count};
    for (int64_t i = begin; i < end; i++)
        taps->weights[taps->weight_count++] = (float)(sums[i] / total);
    return span;
}

static void add_spans(const axis_filter *filter, int64_t origin, int64_t margin, double *sums,
                      resample_taps *taps) {
    int32_t count = 0;
    for (int64_t x = 0; x < filter->count; x++) {
        const double position = filter->position(filter, x);
        /* Positions are monotonic, so the outputs that remain are neighbours. */
        if (filter->extrapolates && !(position >= 0 && position <= (double)(filter->size - 1)))
            continue;
        if (count == 0)
            taps->begin = (int32_t)(margin + x);
        taps->spans[count] = add_span(filter, position, sums, taps);
        taps->spans[count++].first += (int32_t)origin;
    }
    taps->end = taps->begin + count;
}

dlp_status dlpi_taps_build(const axis_filter *filter, int64_t origin, int64_t margin, resample_taps *taps) {
    *taps = (resample_taps){0};
    const int64_t widest = (int64_t)fmin(2 * radius_of(filter) + 2, (double)filter->size);
    if (filter->size > INT32_MAX - origin || filter->count > MOST_WEIGHTS / widest)
        return FAIL(DLP_UNSUPPORTED, "going from %" PRId64 " to %" PRId64 " elements takes too many taps",
                    filter->size, filter->count);
    taps->spans = malloc((size_t)filter->count * sizeof *taps->spans);
    taps->weights = malloc((size_t)(filter->count * widest) * sizeof *taps->weights);
    double *sums = calloc((size_t)widest, sizeof *sums);
    const bool allocated = taps->spans && taps->weights && sums;
    if (allocated)
        add_spans(filter, origin, margin, sums, taps);
    free(sums);
    return allocated ? DLP_OK : NO_HOST_MEMORY("the tables of taps");
}

void dlpi_free_region_taps(resample_region *region) {
    free(region->rows.spans);
    free(region->rows.weights);
    free(region->columns.spans);
    free(region->columns.weights);
}
