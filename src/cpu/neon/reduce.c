/* The reduction and pooling loops for NEON. */
#include "cpu/neon/floats.h"

#define REDUCE_LOOPS dlpi_reduce_neon
#include "cpu/reduce_vector.h"
