/* The GEMM loops for NEON. */

/* ARMv7 has too few registers for GCC's first scheduling pass, which hoists a tile's loads until its sums
 * spill. */
#if !defined(__clang__) && !defined(__aarch64__)
#pragma GCC optimize("no-schedule-insns")
#endif

#include "backend/cpu/neon/floats.h"

#define GEMM_LOOPS dlpi_gemm_neon
#include "backend/cpu/gemm_vector.h"
