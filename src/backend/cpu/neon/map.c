/* The map loops for NEON. */
#include "backend/cpu/neon/vector_access.h"

#define MAP_LOOPS dlpi_map_neon
#include "backend/cpu/map_vector.h"
