/* Makes PRODUCT_LOOPS from the float wrappers that the including file has chosen. */
#ifndef DLPRIM_CPU_PRODUCT_VECTOR_H
#define DLPRIM_CPU_PRODUCT_VECTOR_H

#include "cpu/ordering.h"
#include "cpu/product_loops.h"
#include "cpu/vector_math.h"
#include "primitive/ceiling.h"

#define GLOBAL
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define NEVER_INLINE static __attribute__((noinline))
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif
#define IS_FLOAT16(grid) ((grid)->finish.is_float16 != 0)
#define ACTIVATION(grid) ((dlp_activation_kind)(grid)->finish.activation)
#define CAN_READ_IN_PLACE true
#define IN_PLACE(pointer) ((const float *)(const void *)(pointer))
#define scratch_load floats_load
#ifdef ORDERS_LOOPS
/* Unlike memcpy, this cannot change a stride, so GCC leaves those in registers. */
#define scratch_store vst1q_f32
#else
#define scratch_store floats_store
#endif
/* GCC would load the vector again for each use, as an operand in memory. */
#if defined(__x86_64__) && !defined(DLPRIM_EMULATE_AVX512)
#define keep_in_register(value) __asm__("" : "+v"(value))
#else
#define keep_in_register(value) (void)(value)
#endif

/* The address is an integer because it may lie outside any object. */
ALWAYS_INLINE void prefetch_line(size_t address) {
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

ALWAYS_INLINE floats load_run(const void *from, bool is_float16) {
    return is_float16 ? floats_load_f16(from) : floats_load(from);
}

ALWAYS_INLINE void store_run(void *to, floats value, bool is_float16) {
    if (is_float16)
        floats_store_f16(to, value);
    else
        floats_store(to, value);
}

ALWAYS_INLINE float load_element(const void *from, bool is_float16) {
    return is_float16 ? floats_from_halves(ints_splat(*(const uint16_t *)from))[0] : *(const float *)from;
}

ALWAYS_INLINE void store_element(void *to, float value, bool is_float16) {
    if (is_float16) {
        uint16_t halves[FLOAT_LANES];
        floats_store_f16(halves, floats_splat(value));
        *(uint16_t *)to = halves[0];
    } else {
        *(float *)to = value;
    }
}

#include "primitive/product_block_shared.h"

#include "primitive/product_strips_shared.h"
#include "primitive/winograd_shared.h"

#include "primitive/product_depthwise_shared.h"
#include "primitive/product_dots_shared.h"
#include "primitive/product_groups_shared.h"
#include "primitive/product_tiles_shared.h"
#include "primitive/product_winograd_shared.h"

NEVER_INLINE product_block open_work(const product_work *work, int64_t index, void *scratch) {
    return open_block(&work->plan.grid, (const product_batch *)work->plan.table, work->operands, index,
                      scratch);
}

static void run_tiles(const product_work *work, int64_t index, void *scratch) {
    const product_block block = open_work(work, index, scratch);
    tiles_block(&block);
}

static void run_dots(const product_work *work, int64_t index, void *scratch) {
    const product_block block = open_work(work, index, scratch);
    dots_block(&block);
}

static void run_depthwise(const product_work *work, int64_t index, void *scratch) {
    const product_block block = open_work(work, index, scratch);
    depthwise_block(&block);
}

static void run_groups(const product_work *work, int64_t index, void *scratch) {
    const product_block block = open_work(work, index, scratch);
    groups_block(&block);
}

static void run_winograd(const product_work *work, int64_t index, void *scratch) {
    const product_block block = open_work(work, index, scratch);
    winograd_block(&block);
}

static float multiply_adds(int64_t rounds, float start) {
    floats chains[CEILING_CHAINS];
    UNROLLED
    for (int32_t i = 0; i < CEILING_CHAINS; i++)
        chains[i] = floats_splat(start + (float)i);
    for (int64_t round = 0; round < rounds; round++) {
        UNROLLED
        for (int32_t i = 0; i < CEILING_CHAINS; i++)
            chains[i] = floats_fma(chains[i], floats_splat(0.75F), floats_splat(0.75F));
    }
    UNROLLED
    for (int32_t i = 1; i < CEILING_CHAINS; i++)
        chains[0] = floats_add(chains[0], chains[i]);
    return floats_sum(chains[0]);
}

const product_loops PRODUCT_LOOPS = {sizeof(winograd_scratch),
                                     {[PATH_TILES] = {LEVEL_NAME " product tiles", run_tiles},
                                      [PATH_DOTS] = {LEVEL_NAME " product dots", run_dots},
                                      [PATH_DEPTHWISE] = {LEVEL_NAME " depthwise", run_depthwise},
                                      [PATH_GROUPS] = {LEVEL_NAME " product groups", run_groups},
                                      [PATH_WINOGRAD] = {LEVEL_NAME " product winograd", run_winograd}},
                                     FLOAT_LANES,
                                     multiply_adds};

#endif
