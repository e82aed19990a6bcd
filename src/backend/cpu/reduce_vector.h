/* Makes REDUCE_LOOPS from the float wrappers that the including file has chosen. */
#ifndef DLPRIM_BACKEND_CPU_REDUCE_VECTOR_H
#define DLPRIM_BACKEND_CPU_REDUCE_VECTOR_H

#include "backend/cpu/pool_bytes.h"
#include "backend/cpu/reduce_loops.h"
#include "simd/pool/lines.h"
#include "simd/reduce/integers.h"
#include "simd/reduce/steps.h"
#include "simd/reduce/top_k.h"

/* Defines a task that runs `statement` for each `unit` of its share. */
#define TASK(name, work_type, statement)                                                                     \
    static void name(const void *user, int64_t task) {                                                       \
        const work_type *work = user;                                                                        \
        const int64_t end = share_start(work->grid.units, task + 1, work->grid.tasks);                       \
        for (int64_t unit = share_start(work->grid.units, task, work->grid.tasks); unit < end; unit++)       \
            (statement);                                                                                     \
    }

static const reduce_team alone = {0, 1, true};

TASK(along_any, reduce_work, reduce_floats(0, work, &alone, unit))
TASK(across_any, reduce_work, reduce_floats(MODE_ACROSS, work, &alone, unit))
TASK(along_plain, reduce_work, reduce_floats(MODE_PLAIN, work, &alone, unit))
TASK(across_plain, reduce_work, reduce_floats(MODE_ACROSS | MODE_PLAIN, work, &alone, unit))
TASK(integers, reduce_work, reduce_integers(work, unit))
TASK(top_k, reduce_work,
     work->grid.mode &MODE_PACKED
         ? top_k_by_heap(MODE_PACKED | (work->grid.mode & MODE_PLAIN), work, unit, task)
         : top_k_by_heap(0, work, unit, task))
TASK(windows, pool_work, pool_windows(work, unit))

ALWAYS_INLINE void pool_lines_as_planned(pool_layout layout, const pool_work *work, int64_t unit) {
    if (!work->grid.plain)
        pool_lines((pool_style){layout, work->grid.average, false}, work, unit);
    else if (work->grid.average)
        pool_lines((pool_style){layout, true, true}, work, unit);
    else
        pool_lines((pool_style){layout, false, true}, work, unit);
}

TASK(pixels, pool_work,
     pools_runs_of_bytes(&work->grid) ? pool_bytes(work, unit)
                                      : pool_lines_as_planned(POOL_PIXELS, work, unit))
TASK(planes, pool_work, pool_lines_as_planned(POOL_PLANES, work, unit))

const reduce_loops REDUCE_LOOPS = {
    .floats = {{LEVEL_NAME "_reduce_along_any", along_any},
               {LEVEL_NAME "_reduce_across_any", across_any},
               {LEVEL_NAME "_reduce_along", along_plain},
               {LEVEL_NAME "_reduce_across", across_plain}},
    .integers = {LEVEL_NAME "_reduce_integers", integers},
    .top_k = {LEVEL_NAME "_top_k", top_k},
    .pool = {{LEVEL_NAME "_pool_windows", windows},
             {LEVEL_NAME "_pool_pixels", pixels},
             {LEVEL_NAME "_pool_planes", planes}},
};

#endif
