/* The reduction and pooling loops for AVX2. */
#define VECTOR_BYTES 32
#include "backend/cpu/x86/floats.h"

#include "backend/cpu/x86/first_lanes.h"
#include "backend/cpu/x86/integer_max.h"

#define REDUCE_LOOPS dlpi_reduce_avx2
#include "backend/cpu/reduce_vector.h"
