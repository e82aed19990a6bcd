/* The wide GEMM's tile for any processor. */
#define VECTOR_BYTES 16
#define WIDE_GEMM_LOOP dlpi_wide_gemm_portable
#include "backend/cpu/wide_gemm_vector.h"
