/* The reduction and pooling loops for NEON. */
#include "backend/cpu/neon/floats.h"
#include "backend/cpu/neon/maxima.h"

#define REDUCE_LOOPS dlpi_reduce_neon
#include "backend/cpu/reduce_vector.h"
