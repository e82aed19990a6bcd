/* The resample loops for any processor. */
#include "simd/c/floats.h"

#define RESAMPLE_LOOPS dlpi_resample_portable
#include "backend/cpu/resample_vector.h"
