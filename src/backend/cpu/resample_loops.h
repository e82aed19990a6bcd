/* The resample loops of one level. */
#ifndef DLPRIM_BACKEND_CPU_RESAMPLE_LOOPS_H
#define DLPRIM_BACKEND_CPU_RESAMPLE_LOOPS_H

#include "schedule/resample/short_filter.h"

typedef struct resample_work {
    resample_grid grid;
    short_filter filter;
    const int32_t *table;
    const uint8_t *src[3];
    uint8_t *dst;
} resample_work;

typedef struct resample_loop {
    const char *name;
    void (*run_task)(const void *work, int64_t task);
} resample_loop;

typedef struct resample_loops {
    int32_t lanes;
    resample_loop strips;
    resample_loop short_filter; /* NULL on a level without byte shuffles */
} resample_loops;

extern const resample_loops dlpi_resample_portable, dlpi_resample_neon, dlpi_resample_avx2,
    dlpi_resample_avx512;

#endif
