/* The resample loops for NEON. */
#include "backend/cpu/neon/vector_access.h"

#define RESAMPLE_LOOPS dlpi_resample_neon
#include "backend/cpu/resample_vector.h"
