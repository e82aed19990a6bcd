/* The reduction and pooling loops for AVX2. */
#define VECTOR_BYTES 32
#include "cpu/x86/floats.h"

#include "cpu/x86/first_lanes.h"

#define REDUCE_LOOPS dlpi_reduce_avx2
#include "cpu/reduce_vector.h"
