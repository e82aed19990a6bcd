/* The product loops for AVX2. */
#define VECTOR_BYTES 32
#include "cpu/x86/floats.h"

#define PRODUCT_LOOPS dlpi_product_avx2
#include "cpu/product_vector.h"
