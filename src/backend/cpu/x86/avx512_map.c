/* The map loops for AVX-512. */
#define VECTOR_BYTES 64
#include "backend/cpu/x86/floats.h"

#define MAP_LOOPS dlpi_map_avx512
#include "backend/cpu/map_vector.h"
