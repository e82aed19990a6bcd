/* The reduction and pooling loops of one level. */
#ifndef DLPRIM_BACKEND_CPU_REDUCE_LOOPS_H
#define DLPRIM_BACKEND_CPU_REDUCE_LOOPS_H

#include "schedule/pool/plan.h"
#include "schedule/reduce/plan.h"

/* A loop does one task of a reduce_work or a pool_work. */
typedef struct named_loop {
    const char *name;
    void (*run_task)(const void *work, int64_t task);
} named_loop;

typedef struct reduce_loops {
    named_loop floats[(MODE_ACROSS | MODE_PLAIN) + 1]; /* by mode */
    named_loop short_rows;
    named_loop typed; /* for integers and doubles */
    named_loop top_k;
    named_loop pool[POOL_PLANES + 1]; /* by layout */
} reduce_loops;

extern const reduce_loops dlpi_reduce_portable, dlpi_reduce_neon, dlpi_reduce_avx2, dlpi_reduce_avx512;

#endif
