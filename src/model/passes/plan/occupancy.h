/* Which bytes of an arena are taken at each step. Finding a gap takes time in proportion to the logarithm of
 * the steps. */
#ifndef DLPRIM_MODEL_PASSES_PLAN_OCCUPANCY_H
#define DLPRIM_MODEL_PASSES_PLAN_OCCUPANCY_H

#include "base/region.h"

typedef struct occupancy occupancy;

/* It lives in the region, which also holds any failure. */
occupancy *dlpi_occupancy_create(region *memory, int32_t steps);

/* Takes the lowest bytes that are free from step `begin` up to `end`, and returns their offset. */
int64_t dlpi_occupy(occupancy *taken, int32_t begin, int32_t end, int64_t bytes);

#endif
