/* The loops of one level that are bound by their multiply-adds. */
#ifndef DLPRIM_BACKEND_CPU_GEMM_LOOPS_H
#define DLPRIM_BACKEND_CPU_GEMM_LOOPS_H

#include "backend/cpu/map_loops.h"
#include "backend/cpu/quantized/multiplier.h"
#include "primitive/host.h"
#include "schedule/attention/format.h"
#include "schedule/gemm/stencil.h"
#include "schedule/gemm/thin.h"

/* The input's scale and zero point are those of this run. */
typedef struct integer_work {
    integer_epilogue steps;
    float sum_scale;
    const integer_multiplier *multiplier;
    bool filters_by_dots; /* a depthwise layer takes the multiplier's filter */
    map_loop *activate;   /* NULL if there is nothing to do */
    union {
        float table[TABLE_LEVELS];
        uint8_t byte_table[TABLE_LEVELS]; /* with `stores_levels`, the outputs themselves */
    };
} integer_work;

typedef struct gemm_work {
    union { /* as the path says */
        gemm_plan plan;
        stencil_plan stencil;
        thin_plan thin;
    };
    float *partial_sums; /* of PATH_DEEP */
    weight_format format;
    integer_work *integers; /* NULL for floats */
    uint8_t *operands[GEMM_OPERANDS];
} gemm_work;

/* Where a task may note what it leaves in its thread's scratch. Each thread starts a parallel job with NULL.
 */
const void **dlpi_thread_memo(void);

typedef struct gemm_loop {
    const char *name;
    /* Returns whether a float16 output has overflowed. */
    bool (*run_block)(const gemm_work *work, int64_t block, void *scratch);
} gemm_loop;

typedef struct gemm_loops {
    size_t scratch_bytes;
    gemm_loop paths[PATH_COUNT];
    bool (*add_deep_parts)(const gemm_work *work, void *scratch); /* after the blocks of PATH_DEEP */
    /* The work of primitive/ceiling.h on one vector, from `start`. Gives the sum of the chains. */
    int32_t lanes;
    float (*multiply_adds)(int64_t rounds, float start);
    const char *attention_name;
    void (*attend)(const attention_grid *grid, const int64_t *starts, uint8_t *const *operands, int64_t unit,
                   void *scratch);
    void (*sum_rows)(const dense_work *work, int64_t first, int64_t end);
    void (*run_sequence)(const dense_work *work, int64_t sequence, void *scratch);
} gemm_loops;

extern const gemm_loops dlpi_gemm_portable, dlpi_gemm_neon, dlpi_gemm_avx2, dlpi_gemm_avx512;
extern const gemm_loop dlpi_fp16_tiles_neon;

#endif
