/* The map loops for NEON. */
#include "cpu/neon/floats.h"

#define MAP_LOOPS dlpi_map_neon
#include "cpu/map_vector.h"
