/* The product loops for NEON. */

/* GCC's first scheduling pass hoists a tile's loads until its sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include "cpu/neon/floats.h"

#define PRODUCT_LOOPS dlpi_product_neon
#include "cpu/product_vector.h"
