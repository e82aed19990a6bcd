/* The product loops for NEON. */

/* ARMv7 has too few registers for GCC's first scheduling pass, which hoists a tile's loads until its sums
 * spill. */
#if !defined(__clang__) && !defined(__aarch64__)
#pragma GCC optimize("no-schedule-insns")
#endif

#include "cpu/neon/floats.h"

#define PRODUCT_LOOPS dlpi_product_neon
#include "cpu/product_vector.h"
