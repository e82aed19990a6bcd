/* Makes GEMM_LOOPS from the float wrappers that the including file has chosen. */
#ifndef DLPRIM_BACKEND_CPU_GEMM_VECTOR_H
#define DLPRIM_BACKEND_CPU_GEMM_VECTOR_H

#include "backend/cpu/gemm_loops.h"
#include "primitive/ceiling.h"
#include "simd/attention/unit.h"
#include "simd/gemm/depthwise.h"
#include "simd/gemm/gemv.h"
#include "simd/gemm/groups.h"
#include "simd/gemm/tiles.h"
#include "simd/gemm/winograd.h"

#include "backend/cpu/dense_vector.h"
#include "backend/cpu/gemm_polyphase.h"
#include "backend/cpu/quantized/depthwise.h"
#include "backend/cpu/quantized/dot_depthwise.h"
#include "backend/cpu/quantized/float_input.h"
#include "backend/cpu/quantized/integer_tiles.h"
#include "backend/cpu/stencil_vector.h"
#include "backend/cpu/thin_vector.h"

NEVER_INLINE gemm_block open_work(const gemm_work *work, int64_t index, void *scratch) {
    return open_block(&work->plan.grid, (const gemm_batch *)work->plan.table, work->operands, index, scratch);
}

static bool run_tiles(const gemm_work *work, int64_t index, void *scratch) {
    const gemm_block block = open_work(work, index, scratch);
    tiles_block(&block);
    return block_has_overflowed(&block);
}

static bool run_gemv(const gemm_work *work, int64_t index, void *scratch) {
    const gemm_block block = open_work(work, index, scratch);
    gemv_block(&block);
    return block_has_overflowed(&block);
}

static bool run_depthwise(const gemm_work *work, int64_t index, void *scratch) {
    const gemm_block block = open_work(work, index, scratch);
    depthwise_block(&block);
    return block_has_overflowed(&block);
}

static bool run_groups(const gemm_work *work, int64_t index, void *scratch) {
    const gemm_block block = open_work(work, index, scratch);
    groups_block(&block);
    return block_has_overflowed(&block);
}

static bool run_winograd(const gemm_work *work, int64_t index, void *scratch) {
    gemm_block block = open_work(work, index, scratch);
    const void **kept = dlpi_thread_memo();
    block.finds_filters = *kept == block.weights && keeps_filters(&block);
    *kept = keeps_filters(&block) ? block.weights : NULL;
    if (IS_STRIDED(block.grid))
        polyphase_block(&block);
    else
        winograd_block(&block);
    return block_has_overflowed(&block);
}

static bool run_quantized_tiles(const gemm_work *work, int64_t index, void *scratch) {
    const gemm_block block = open_work(work, index, scratch);
    quantized_tiles_block(&block, work->format);
    return block_has_overflowed(&block);
}

static bool run_quantized_gemv(const gemm_work *work, int64_t index, void *scratch) {
    const gemm_block block = open_work(work, index, scratch);
    quantized_gemv_block(&block, work->format);
    return block_has_overflowed(&block);
}

static bool run_integer_gemm(const gemm_work *work, int64_t index, void *scratch) {
    _Static_assert(sizeof(integer_scratch) <= sizeof(winograd_scratch), "the two share their memory");
    const gemm_block block = open_work(work, index, scratch);
    integer_tiles_block(&block, work);
    return false;
}

static bool run_integer_depthwise(const gemm_work *work, int64_t index, void *scratch) {
    const gemm_block block = open_work(work, index, scratch);
    /* Dot products take a panel of columns, or else whole pixels. */
    if (work->integers->filters_by_dots && block.columns >= LEAST(block.grid->shape.columns, PANEL_COLUMNS))
        dot_depthwise_block(&block, work->integers);
    else
        integer_depthwise_block(&block, work->integers);
    return false;
}

/* Four pipes need more chains than a round has, so a level with the registers takes two rounds at once. */
#define ROUNDS_AT_ONCE (FLOAT_REGISTERS / 16)
#define CHAINS (ROUNDS_AT_ONCE * CEILING_CHAINS)

/* A chain is its own addend, which is the operand that NEON overwrites. The products round away. */
static float multiply_adds(int64_t rounds, float start) {
    floats chains[CHAINS];
    UNROLLED
    for (int32_t i = 0; i < CHAINS; i++)
        chains[i] = floats_splat(start + (float)i);
    for (int64_t round = 0; round < rounds; round += ROUNDS_AT_ONCE) {
        UNROLLED
        for (int32_t i = 0; i < CHAINS; i++)
            chains[i] = floats_fma(chains[i], floats_splat(0x1p-30F), chains[i]);
    }
    UNROLLED
    for (int32_t i = 1; i < CHAINS; i++)
        chains[0] = floats_add(chains[0], chains[i]);
    return floats_sum(chains[0]);
}

static void attend(const attention_grid *grid, const int64_t *starts, uint8_t *const *operands, int64_t unit,
                   void *scratch) {
    _Static_assert(sizeof(attention_scratch) <= sizeof(winograd_scratch), "the two share their memory");
    attend_unit(grid, starts, operands, unit, scratch);
}

_Static_assert(sizeof(sequence_scratch) <= sizeof(winograd_scratch), "the two share their memory");
_Static_assert(sizeof(stencil_scratch) <= sizeof(winograd_scratch), "the two share their memory");
_Static_assert(sizeof(thin_scratch) <= sizeof(winograd_scratch), "the two share their memory");

const gemm_loops GEMM_LOOPS = {
    sizeof(winograd_scratch),
    {[PATH_TILES] = {LEVEL_NAME " gemm tiles", run_tiles},
     [PATH_GEMV] = {LEVEL_NAME " gemv", run_gemv},
     [PATH_DEPTHWISE] = {LEVEL_NAME " depthwise", run_depthwise},
     [PATH_GROUPS] = {LEVEL_NAME " gemm groups", run_groups},
     [PATH_WINOGRAD] = {LEVEL_NAME " gemm winograd", run_winograd},
     [PATH_STENCIL] = {LEVEL_NAME " stencil", run_stencil},
     [PATH_SMALL] = {LEVEL_NAME " gemm small", run_small},
     [PATH_DEEP] = {LEVEL_NAME " gemm deep", run_deep},
     [PATH_DOTS] = {LEVEL_NAME " gemv dots", run_dots},
     [PATH_ROW] = {LEVEL_NAME " gemv row", run_row},
     [PATH_QUANTIZED_TILES] = {LEVEL_NAME " quantised gemm tiles", run_quantized_tiles},
     [PATH_QUANTIZED_GEMV] = {LEVEL_NAME " quantised gemv", run_quantized_gemv},
     [PATH_INTEGER_TILES] = {NULL, run_integer_gemm},
     [PATH_INTEGER_DEPTHWISE] = {LEVEL_NAME " integer depthwise", run_integer_depthwise}},
    add_deep_parts,
    FLOAT_LANES,
    multiply_adds,
    LEVEL_NAME " attention",
    attend,
    sum_rows,
    run_sequence};

#endif
