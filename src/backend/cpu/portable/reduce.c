/* The reduction and pooling loops for any processor. */
#include "simd/c/floats.h"

#define REDUCE_LOOPS dlpi_reduce_portable
#include "backend/cpu/reduce_vector.h"
