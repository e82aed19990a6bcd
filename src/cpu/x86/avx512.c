/* The AVX-512 level. */
#define LEVEL_NAME "avx512"
#define VECTOR_BYTES 64
#include "cpu/x86/vector.h"

#include "cpu/device.h"
#include "cpu/remap_vector.h"

void dlpi_install_avx512(cpu_loops *loops) {
    loops->map = &dlpi_map_avx512;
    loops->reduce = &dlpi_reduce_avx512;
    loops->resample = &dlpi_resample_avx512;
    loops->product = &dlpi_product_avx512;
    install_remap(&loops->remap);
}
