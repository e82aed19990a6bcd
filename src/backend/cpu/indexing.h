/* What the CPU's gather and scatter share: reading indices, and reporting the first bad one. */
#ifndef DLPRIM_BACKEND_CPU_INDEXING_H
#define DLPRIM_BACKEND_CPU_INDEXING_H

#include "backend/cpu/device.h"
#include "backend/cpu/short_copy.h"
#include "base/integer.h"
#include "schedule/gather/runs.h"

#include <string.h>

#define INDEXING_MAX_TASKS 64
#define INDEXING_TASK_BYTES (64 << 10)
#define OUT_OF_RANGE INT64_MIN

static inline uint8_t *view_origin(const indexing_job *job, int32_t view) {
    return job->views[view].memory->host + job->views[view].offset;
}

static inline int64_t read_index(const uint8_t *at, bool wide) {
    int64_t index = 0;
    int32_t narrow = 0;
    if (wide)
        memcpy(&index, at, sizeof index);
    else
        memcpy(&narrow, at, sizeof narrow);
    return wide ? index : narrow;
}

/* An index from the start, which as an unsigned number is below `limit` only if it is in range. */
static inline uint64_t from_start(int64_t index, int64_t limit) {
    return (uint64_t)(index + (index < 0 ? limit : 0));
}

/* The bytes that the indices at `at` add to the indexed view, or OUT_OF_RANGE. */
static inline int64_t chosen_offset(const indexing_job *job, const uint8_t *at, index_fault *fault) {
    int64_t offset = 0;
    for (int32_t k = 0; k < job->depth; k++) {
        const int64_t index =
            read_index(at + k * job->index_stride, job->views[VIEW_INDICES].dtype == DLP_INT64);
        const uint64_t place = from_start(index, job->limits[k]);
        if (place >= (uint64_t)job->limits[k]) {
            if (!fault->found)
                *fault =
                    (index_fault){true, (int32_t)job->caller, job->first_axis + k, job->limits[k], index};
            return OUT_OF_RANGE;
        }
        offset += (int64_t)place * job->steps[k];
    }
    return offset;
}

/* Turns batches of indices into offsets, by the level's loops. */
typedef struct index_locator {
    index_rule rule;
    locate_loop *loop;   /* NULL if an offset needs more than 32 bits, or if there is none */
    ptrdiff_t batch;     /* the most offsets at once */
    int64_t least, span; /* of the offsets */
} index_locator;

static inline void prepare_locator(const cpu_device *device, const indexing_job *job,
                                   index_locator *locator) {
    const indexing_loops *loops = &device->loops.map->indexing;
    *locator = (index_locator){.rule.depth = job->depth, .batch = INDEX_BATCH, .span = 1};
    bool fits = job->depth > 0;
    for (int32_t k = 0; k < job->depth && fits; k++) {
        fits = job->limits[k] > 0 && job->limits[k] <= INT32_MAX && abs_i64(job->steps[k]) <= INT32_MAX;
        const int64_t reach = fits ? (job->limits[k] - 1) * job->steps[k] : 0;
        locator->least += min_i64(reach, 0);
        locator->span += abs_i64(reach);
        fits &= locator->span <= INT32_MAX;
        for (int32_t i = k; fits && i < INDEX_BATCH; i += job->depth) {
            locator->rule.limits[i] = (int32_t)job->limits[k];
            locator->rule.steps[i] = (int32_t)job->steps[k];
        }
    }
    if (fits) {
        locator->loop =
            job->views[VIEW_INDICES].dtype == DLP_INT64 ? loops->locate_int64 : loops->locate_int32;
        locator->batch = INDEX_BATCH / job->depth;
    }
}

/* For sets of indices that lie `stride` apart. Where this fails, chosen_offset must take them one by one. */
static inline bool locate_batch(const index_locator *locator, const indexing_job *job, const uint8_t *indices,
                                ptrdiff_t stride, ptrdiff_t count, int32_t offsets[INDEX_BATCH]) {
    if (!locator->loop)
        return false;
    const ptrdiff_t width = job->views[VIEW_INDICES].dtype == DLP_INT64 ? 8 : 4;
    const ptrdiff_t depth = locator->rule.depth;
    if (stride == depth * width && (depth == 1 || job->index_stride == width))
        return locator->loop(offsets, indices, &locator->rule, count);
    union {
        int64_t wide[INDEX_BATCH];
        int32_t narrow[INDEX_BATCH];
    } dense;
    for (ptrdiff_t k = 0; k < depth; k++)
        copy_strided((uint8_t *)&dense + k * width, depth * width, indices + k * job->index_stride, stride,
                     count, width);
    return locator->loop(offsets, &dense, &locator->rule, count);
}

/* One run of a launch. Each task has a fault of its own. */
typedef struct indexing_run {
    const void *launch;
    index_fault *faults;
} indexing_run;

static inline dlp_status run_indexing_tasks(cpu_device *device, int64_t tasks, task_body *body,
                                            const void *launch) {
    index_fault faults[INDEXING_MAX_TASKS];
    memset(faults, 0, (size_t)tasks * sizeof *faults);
    dlpi_parallel_for(device, tasks, body, &(indexing_run){launch, faults});
    int64_t first = 0;
    while (first < tasks - 1 && !faults[first].found)
        first++;
    return dlpi_report_fault(&faults[first]);
}

#endif
