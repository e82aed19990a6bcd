/* Plans a remap for processor cores: for the CPU back end and for the cpu schedule of OpenCL. */
#ifndef DLPRIM_SCHEDULE_REMAP_WALK_H
#define DLPRIM_SCHEDULE_REMAP_WALK_H

#include "schedule/remap/layout.h"
#include "schedule/remap/walk_format.h"

#include <dlprim/status.h>

/* The work in one task: enough to hide handing it out, and little enough to stay in a core's cache. */
#define WALK_TASK_BYTES (64 << 10)

typedef struct walk_plan {
    remap_walk walk;
    int64_t *data; /* tables and shuffles; owned, also after a failure; NULL if there are none */
    int64_t data_count;
    bool bypasses_caches;
} walk_plan;

/* What a back end's loops can do. */
typedef struct walk_abilities {
    int64_t vector_bytes;   /* the widest vector: 16, 32 or 64, or 0 for no shuffles or transposes */
    int64_t narrowest;      /* a shuffle may use vectors down to this width */
    int64_t write_prefetch; /* how far ahead a job that mostly writes should prefetch, or 0 */
    bool is_native;         /* the CPU back end, which has every method, batches shuffles and stages tiles */
    bool bypasses_caches;   /* for this job */
} walk_abilities;

/* Whether jobs that run together move so many bytes that their stores should bypass the caches. */
bool dlpi_walk_outgrows_caches(const remap_job *jobs, int32_t count);

dlp_status dlpi_walk_plan(const remap_job *job, const remap_layout *layout, const walk_abilities *can,
                          walk_plan *plan);

/* A WALK_PIXELS walk along a line that has no table. */
dlp_status dlpi_walk_plan_pixels(const remap_job *job, const remap_layout *layout, const remap_pixel *pixel,
                                 walk_plan *plan);

/* Grows the plan's data by `count` entries, and gives the place of the first. */
dlp_status dlpi_walk_reserve(walk_plan *plan, int64_t count, int64_t *place);

/* Compiles the block that dense `axes` write into plan->walk.shuffle. Leaves its `windows` at 0 if that would
 * take more than `max_windows`. */
dlp_status dlpi_shuffle_compile(const remap_axis *axes, int32_t count, int64_t item_bytes,
                                int64_t vector_bytes, int64_t max_windows, bool is_period, walk_plan *plan);

/* Writes the controls of plan->walk.interleave, from planes to pixels or back. */
dlp_status dlpi_interleave_compile(bool to_pixels, walk_plan *plan);

#endif
