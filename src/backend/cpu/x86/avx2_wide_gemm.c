/* The wide GEMM's tile for AVX2. */
#define VECTOR_BYTES 32
#define WIDE_GEMM_LOOP dlpi_wide_gemm_avx2
#include "backend/cpu/wide_gemm_vector.h"
