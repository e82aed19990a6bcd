/* A resample, normalised and laid out as schedule/resample/format.h describes. */
#ifndef DLPRIM_SCHEDULE_RESAMPLE_PLAN_H
#define DLPRIM_SCHEDULE_RESAMPLE_PLAN_H

#include "primitive/resample.h"
#include "schedule/resample/format.h"

/* Every part of a table starts at a multiple of this many bytes. */
#define RESAMPLE_TABLE_ALIGNMENT 64

typedef struct resample_plan {
    resample_grid grid;
    resample_input inputs[3];
    int32_t *table; /* the caller frees it, even after a failure */
    int64_t words, capacity;
} resample_plan;

/* All that a GPU needs. */
dlp_status dlpi_resample_plan(const resample_job *job, resample_plan *plan);

/* A processor also needs tasks for its threads, and pick tables for its vectors of `lanes` floats. */
void dlpi_resample_share(const resample_job *job, int32_t threads, resample_grid *grid);
dlp_status dlpi_resample_add_picks(const resample_job *job, int32_t lanes, resample_plan *plan);

typedef struct byte_range {
    int64_t low, end;
} byte_range;

/* The bytes that lie in the buffer, counted from the start of any of a component's rows. */
byte_range dlpi_resample_readable(const resample_job *job, const resample_plan *plan, int32_t component);

/* Adds zeroed words to the table, which may move, and says where they start. */
dlp_status dlpi_resample_table_grow(resample_plan *plan, int64_t words, int32_t *start);

static inline region_table *dlpi_resample_region(const resample_plan *plan, int32_t region) {
    return (region_table *)((resample_colour *)plan->table + 1) + region;
}

#endif
