/* The wide GEMM's tile for AVX-512. */
#define VECTOR_BYTES 64
#define WIDE_GEMM_LOOP dlpi_wide_gemm_avx512
#include "backend/cpu/wide_gemm_vector.h"
