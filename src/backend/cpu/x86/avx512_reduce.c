/* The reduction and pooling loops for AVX-512. */
#define VECTOR_BYTES 64
#include "backend/cpu/x86/floats.h"

#include "backend/cpu/x86/first_lanes.h"
#include "backend/cpu/x86/integer_max.h"

#define REDUCE_LOOPS dlpi_reduce_avx512
#include "backend/cpu/reduce_vector.h"
