/* Finds and plans pixel concats. */
#ifndef DLPRIM_SCHEDULE_REMAP_PIXEL_CONCAT_H
#define DLPRIM_SCHEDULE_REMAP_PIXEL_CONCAT_H

#include "schedule/remap/pixel_concat_format.h"
#include "schedule/remap/walk.h"

/* Whether the jobs, in their order, are a pixel concat. Each job's source, and the first one's destination,
 * then start at the job's own offsets. */
bool dlpi_pixel_concat_find(const remap_job *jobs, int32_t count, pixel_concat *concat);

/* Compiles the sources' shuffles into a zeroed plan's data. */
dlp_status dlpi_pixel_concat_compile(pixel_concat *concat, int64_t vector_bytes, walk_plan *plan);

#endif
