/* The resample loops for AVX2. */
#define VECTOR_BYTES 32
#include "backend/cpu/x86/floats.h"

#define RESAMPLE_LOOPS dlpi_resample_avx2
#include "backend/cpu/resample_vector.h"
