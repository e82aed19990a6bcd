/* The resample loops for NEON. */
#include "cpu/neon/floats.h"

#define RESAMPLE_LOOPS dlpi_resample_neon
#include "cpu/resample_vector.h"
