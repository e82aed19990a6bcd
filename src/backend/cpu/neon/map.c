/* The map loops for NEON. */
#include "backend/cpu/neon/floats.h"

#define MAP_LOOPS dlpi_map_neon
#include "backend/cpu/map_vector.h"
