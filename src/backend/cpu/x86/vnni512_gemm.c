/* The integer multiplier for AVX512-VNNI. */
#define VECTOR_BYTES 64
#include "backend/cpu/x86/vnni_tile.h"

const integer_multiplier dlpi_integers_vnni512 = {"avx512 vnni integer gemm", false, multiply, filter,
                                                  PIXEL_WORDS};
