/* The GEMM loops for AVX2. */
#define VECTOR_BYTES 32
#include "backend/cpu/x86/floats.h"

#define GEMM_LOOPS dlpi_gemm_avx2
#include "backend/cpu/gemm_vector.h"
