/* The integer multiplier for AVX-VNNI. */
#define VECTOR_BYTES 32
#include "backend/cpu/x86/vnni_tile.h"

const integer_multiplier dlpi_integers_vnni256 = {"avx2 vnni integer gemm", false, multiply, filter,
                                                  PIXEL_WORDS};
