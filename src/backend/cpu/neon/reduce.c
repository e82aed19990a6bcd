/* The reduction and pooling loops for NEON. */
#include "backend/cpu/neon/first_lanes.h"
#include "backend/cpu/neon/maxima.h"
#include "backend/cpu/neon/vector_access.h"

#define REDUCE_LOOPS dlpi_reduce_neon
#include "backend/cpu/reduce_vector.h"
