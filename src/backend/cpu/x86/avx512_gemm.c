/* The GEMM loops for AVX-512. */
#define VECTOR_BYTES 64
#include "backend/cpu/x86/first_lanes.h"

#define GEMM_LOOPS dlpi_gemm_avx512
#include "backend/cpu/gemm_vector.h"
