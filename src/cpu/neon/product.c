/* The product loops for NEON. */
#include "cpu/neon/floats.h"

#define PRODUCT_LOOPS dlpi_product_neon
#include "cpu/product_vector.h"
