/* The resample loops for AVX-512. */
#define VECTOR_BYTES 64
#include "backend/cpu/x86/floats.h"

#define RESAMPLE_LOOPS dlpi_resample_avx512
#include "backend/cpu/resample_vector.h"
