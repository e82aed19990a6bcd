/* Makes RESAMPLE_LOOPS from the float wrappers that the including file has chosen. */
#ifndef DLPRIM_CPU_RESAMPLE_VECTOR_H
#define DLPRIM_CPU_RESAMPLE_VECTOR_H

#include "core/integer.h"
#include "cpu/resample_loops.h"

#define GLOBAL
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define AS_FLOATS(value) ((floats)(value))

static void store_lanes(uint8_t *to, ptrdiff_t step, ptrdiff_t count, floats value, int32_t target) {
    if (target == SAMPLE_FLOAT32) {
        for (ptrdiff_t i = 0; i < count; i++)
            *(float *)(to + i * step) = value[i];
    } else if (target == SAMPLE_FLOAT16) {
        uint16_t halves[FLOAT_LANES];
        floats_store_f16(halves, value);
        for (ptrdiff_t i = 0; i < count; i++)
            *(uint16_t *)(to + i * step) = halves[i];
    } else {
        uint8_t bytes[FLOAT_LANES];
        floats_store_u8(bytes, value);
        for (ptrdiff_t i = 0; i < count; i++)
            to[i * step] = bytes[i];
    }
}

/* ints_pick that reads only the bytes that it keeps. */
static ints pick_wanted(const uint8_t *base, const int64_t *offsets, const uint8_t *control) {
    uint8_t bytes[sizeof(ints)];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = control[i] & 0x80 ? 0 : base[offsets[i / 16] + control[i]];
    return ints_load(bytes);
}

#include "primitive/resample_shared.h"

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

const resample_loops RESAMPLE_LOOPS = {LEVEL_NAME " resample", FLOAT_LANES, run_task};

#endif
