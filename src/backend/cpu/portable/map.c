/* The map loops for any processor. */
#include "simd/c/floats.h"

#define MAP_LOOPS dlpi_map_portable
#include "backend/cpu/map_vector.h"
