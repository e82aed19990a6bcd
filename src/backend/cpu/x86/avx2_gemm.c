/* The GEMM loops for AVX2. */
#define VECTOR_BYTES 32
#include "backend/cpu/x86/first_lanes.h"

#define GEMM_LOOPS dlpi_gemm_avx2
#include "backend/cpu/gemm_vector.h"
