/* The reduction and pooling loops for any processor. */
#include "simd/c/portable_floats.h"

#define REDUCE_LOOPS dlpi_reduce_portable
#include "backend/cpu/reduce_vector.h"
