/* The map loops for any processor. */
#include "cpu/portable/floats.h"

#define MAP_LOOPS dlpi_map_portable
#include "cpu/map_vector.h"
