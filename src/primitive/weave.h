/* Finds and plans weaves. */
#ifndef DLPRIM_PRIMITIVE_WEAVE_H
#define DLPRIM_PRIMITIVE_WEAVE_H

#include "primitive/walk.h"
#include "primitive/weave_format.h"

/* Whether the jobs, in their order, are a weave. Each job's source, and the first one's destination, then
 * start at the job's own offsets. */
bool dlpi_weave_find(const remap_job *jobs, int32_t count, remap_weave *weave);

/* Compiles the sources' shuffles into a zeroed plan's data. */
dlp_status dlpi_weave_compile(remap_weave *weave, int64_t vector_bytes, walk_plan *plan);

#endif
