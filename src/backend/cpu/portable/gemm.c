/* The GEMM loops for any processor. */
#include "simd/c/floats.h"

#define GEMM_LOOPS dlpi_gemm_portable
#include "backend/cpu/gemm_vector.h"
