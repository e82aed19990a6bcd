/* The wide GEMM's tile for NEON. */
#define VECTOR_BYTES 16
#define WIDE_GEMM_LOOP dlpi_wide_gemm_neon
#include "backend/cpu/wide_gemm_vector.h"
