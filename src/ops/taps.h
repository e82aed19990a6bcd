/* Filters along one axis, and the tables of taps that they make. */
#ifndef DLPRIM_OPS_TAPS_H
#define DLPRIM_OPS_TAPS_H

#include "runtime/launch_cache.h"

#include <dlprim/resize.h>

typedef struct axis_filter axis_filter;

/* Where output x lies in the source, whose element i is centred on i. */
typedef double position_rule(const axis_filter *filter, int64_t x);

struct axis_filter {
    int64_t size, count; /* of the source and of the output */
    position_rule *position;
    double lead, numerator, denominator, shift; /* for the rule */
    bool cubic;
    double coefficient;   /* the cubic's slope at 1 */
    double stretch;       /* 1, or how much wider an antialiasing filter is */
    bool exclude_outside; /* drops taps beyond the edge, rather than moving them to it */
    bool extrapolates;    /* outputs that lie outside the source get the fill value */
};

/* Every field of a filter. */
#define FILTER_KEY(filter)                                                                                   \
    {(filter).size}, {(filter).count}, {(int64_t)(uintptr_t)(filter).position}, {.real = (filter).lead},     \
        {.real = (filter).numerator}, {.real = (filter).denominator}, {.real = (filter).shift},              \
        {(filter).cubic}, {.real = (filter).coefficient}, {.real = (filter).stretch},                        \
        {(filter).exclude_outside}, {                                                                        \
        (filter).extrapolates                                                                                \
    }

/* (x + lead) * numerator / denominator + shift, in double. */
position_rule dlpi_exact_position;

axis_filter dlpi_identity_filter(int64_t size);

/* The filter of a framework's checked linear or cubic resize, along side 0 or 1 of an (H, W, C) picture. */
axis_filter dlpi_preset_filter(const dlp_resize_params *params, const dlp_shape *picture, int32_t side,
                               int64_t count);

/* Reads the source from index `origin`, and writes the output from index `margin`. Free `taps` even after a
 * failure. */
dlp_status dlpi_taps_build(const axis_filter *filter, int64_t origin, int64_t margin, resample_taps *taps);
void dlpi_free_region_taps(resample_region *region);

#endif
