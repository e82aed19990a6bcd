/* Makes REDUCE_LOOPS from the float wrappers that the including file has chosen. */
#ifndef DLPRIM_BACKEND_CPU_REDUCE_VECTOR_H
#define DLPRIM_BACKEND_CPU_REDUCE_VECTOR_H

#include "backend/cpu/interleaved_rows.h"
#include "backend/cpu/pool_bytes.h"
#include "backend/cpu/reduce_loops.h"
#include "backend/cpu/reduce_typed.h"
#include "backend/cpu/short_rows.h"
#include "backend/cpu/top_k.h"
#include "simd/pool/planes.h"
#include "simd/reduce/steps.h"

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
TASK(across_plain, reduce_work,
     folds_interleaved_rows(&work->grid) ? reduce_interleaved_rows(work, unit)
                                         : reduce_floats(MODE_ACROSS | MODE_PLAIN, work, &alone, unit))
TASK(top_k, reduce_work,
     work->grid.mode &MODE_PACKED ? top_k_by_threshold(work, unit, task) : top_k_unpacked(work, unit, task))
TASK(windows, pool_work, pool_windows(work, unit))

static void typed(const void *user, int64_t task) {
    const reduce_work *work = user;
    typed_unit unit;
    start_typed(&work->grid, &unit);
    const int64_t end = share_start(work->grid.units, task + 1, work->grid.tasks);
    for (int64_t number = share_start(work->grid.units, task, work->grid.tasks); number < end; number++)
        reduce_typed(work, number, &unit);
}

static void short_rows(const void *user, int64_t task) {
    const reduce_work work = *(const reduce_work *)user; /* which no store can change */
    const row_shuffles shuffles = shuffles_for((int32_t)work.grid.length);
    const int64_t end = share_start(work.grid.units, task + 1, work.grid.tasks);
    for (int64_t unit = share_start(work.grid.units, task, work.grid.tasks); unit < end; unit++)
        reduce_short_rows(&work, &shuffles, unit);
}

#define IN_STYLE(pool)                                                                                       \
    (!work->grid.plain    ? pool((pool_style){work->grid.average, false}, work, unit)                        \
     : work->grid.average ? pool((pool_style){true, true}, work, unit)                                       \
                          : pool((pool_style){false, true}, work, unit))

TASK(pixels, pool_work, pools_runs_of_bytes(&work->grid) ? pool_bytes(work, unit) : IN_STYLE(pool_pixels))
TASK(planes, pool_work, IN_STYLE(pool_planes))

const reduce_loops REDUCE_LOOPS = {
    .floats = {{LEVEL_NAME "_reduce_along_any", along_any},
               {LEVEL_NAME "_reduce_across_any", across_any},
               {LEVEL_NAME "_reduce_along", along_plain},
               {LEVEL_NAME "_reduce_across", across_plain}},
    .short_rows = {LEVEL_NAME "_reduce_short_rows", short_rows},
    .typed = {LEVEL_NAME "_reduce_typed", typed},
    .top_k = {LEVEL_NAME "_top_k", top_k},
    .pool = {{LEVEL_NAME "_pool_windows", windows},
             {LEVEL_NAME "_pool_pixels", pixels},
             {LEVEL_NAME "_pool_planes", planes}},
};

#endif
