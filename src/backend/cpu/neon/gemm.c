/* The GEMM loops for NEON. */

/* ARMv7 has too few registers for GCC's first scheduling pass, which hoists a tile's loads until its sums
 * spill. */
#if !defined(__clang__) && !defined(__aarch64__)
#pragma GCC optimize("no-schedule-insns")
#endif

#include "backend/cpu/neon/byte_filter.h"
#include "backend/cpu/neon/first_lanes.h"

#define GEMM_LOOPS dlpi_gemm_neon
#include "backend/cpu/gemm_vector.h"

#ifdef DLPRIM_EXTENSION_FP16
#include "backend/cpu/neon/fp16_tiles.h"

static bool run_fp16_tiles(const gemm_work *work, int64_t index, void *scratch) {
    const gemm_block block = open_work(work, index, scratch);
    fp16_tiles_block(&block);
    return block_has_overflowed(&block);
}

const gemm_loop dlpi_fp16_tiles_neon = {"neon fp16 gemm tiles", run_fp16_tiles};
#endif
