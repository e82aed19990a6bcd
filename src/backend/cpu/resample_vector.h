/* Makes RESAMPLE_LOOPS from the float wrappers that the including file has chosen. */
#ifndef DLPRIM_BACKEND_CPU_RESAMPLE_VECTOR_H
#define DLPRIM_BACKEND_CPU_RESAMPLE_VECTOR_H

#include "backend/cpu/resample_loops.h"
#include "simd/resample/strips.h"
#ifdef VECTOR_BYTES
#include "backend/cpu/short_filter_vector.h"
#endif

#define SOURCE_TASK(name, source)                                                                            \
    NEVER_INLINE void name(const resample_layer *whole, int64_t task) {                                      \
        resample_task(whole, source, task);                                                                  \
    }

SOURCE_TASK(float32_task, SAMPLE_FLOAT32)
SOURCE_TASK(float16_task, SAMPLE_FLOAT16)
SOURCE_TASK(uint8_task, SAMPLE_UINT8)
SOURCE_TASK(rgb_task, SAMPLE_RGB)
SOURCE_TASK(yuv_task, SAMPLE_YUV)

static void run_task(const void *user, int64_t task) {
    static void (*const tasks[])(const resample_layer *, int64_t) = {[SAMPLE_FLOAT32] = float32_task,
                                                                     [SAMPLE_FLOAT16] = float16_task,
                                                                     [SAMPLE_UINT8] = uint8_task,
                                                                     [SAMPLE_RGB] = rgb_task,
                                                                     [SAMPLE_YUV] = yuv_task};
    const resample_work *work = user;
    const resample_layer whole = {.grid = &work->grid,
                                  .table = work->table,
                                  .src = {work->src[0], work->src[1], work->src[2]},
                                  .dst = work->dst};
    tasks[work->grid.source](&whole, task);
}

const resample_loops RESAMPLE_LOOPS = {
    .lanes = FLOAT_LANES,
    .strips = {LEVEL_NAME " resample", run_task},
#ifdef VECTOR_BYTES
    .short_filter = {LEVEL_NAME " short filter", run_short_filter},
#endif
};

#endif
