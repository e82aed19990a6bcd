/* The product loops of one level. */
#ifndef DLPRIM_CPU_PRODUCT_LOOPS_H
#define DLPRIM_CPU_PRODUCT_LOOPS_H

#include "primitive/product_plan.h"

typedef struct product_work {
    product_plan plan;
    uint8_t *operands[PRODUCT_OPERANDS];
} product_work;

typedef struct product_loop {
    const char *name;
    void (*run_block)(const product_work *work, int64_t block, void *scratch);
} product_loop;

typedef struct product_loops {
    size_t scratch_bytes;
    product_loop paths[PATH_COUNT];
    /* The work of primitive/ceiling.h on one vector, from `start`. Gives the sum of the chains. */
    int32_t lanes;
    float (*multiply_adds)(int64_t rounds, float start);
} product_loops;

extern const product_loops dlpi_product_portable, dlpi_product_neon, dlpi_product_avx2, dlpi_product_avx512;

#endif
