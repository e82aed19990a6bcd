/* The product loops for AVX-512. */
#define VECTOR_BYTES 64
#include "cpu/x86/floats.h"

#define PRODUCT_LOOPS dlpi_product_avx512
#include "cpu/product_vector.h"
