/* The AVX-512 level. Maps, reductions and resampling mostly wait for memory, so they keep AVX2's loops. */
#define LEVEL_NAME "avx512"
#define VECTOR_BYTES 64
#include "cpu/x86/vector.h"

#include "cpu/device.h"
#include "cpu/remap_vector.h"

void dlpi_install_avx512(cpu_loops *loops) {
    loops->product = &dlpi_product_avx512;
    install_remap(&loops->remap);
}
