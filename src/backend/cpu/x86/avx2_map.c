/* The map loops for AVX2. */
#define VECTOR_BYTES 32
#include "backend/cpu/x86/floats.h"

#define MAP_LOOPS dlpi_map_avx2
#include "backend/cpu/map_vector.h"
