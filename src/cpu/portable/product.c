/* The product loops for any processor. */
#include "cpu/portable/floats.h"

#define PRODUCT_LOOPS dlpi_product_portable
#include "cpu/product_vector.h"
