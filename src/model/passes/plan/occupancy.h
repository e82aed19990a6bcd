/* Which bytes of an arena are taken at each step. Finding a gap takes time in proportion to the logarithm of
 * the steps. */
#ifndef DLPRIM_MODEL_PASSES_PLAN_OCCUPANCY_H
#define DLPRIM_MODEL_PASSES_PLAN_OCCUPANCY_H

#include <dlprim/status.h>

typedef struct occupancy occupancy;

dlp_status dlpi_occupancy_create(int32_t steps, occupancy **taken);

/* NULL is allowed. */
void dlpi_occupancy_release(occupancy *taken);

/* Takes the lowest `bytes` that are free from step `begin` until before `end`. */
dlp_status dlpi_occupy(occupancy *taken, int32_t begin, int32_t end, int64_t bytes, int64_t *offset);

#endif
