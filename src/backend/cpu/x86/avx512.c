/* The AVX-512 level. */
#define LEVEL_NAME "avx512"
#define VECTOR_BYTES 64
#include "backend/cpu/x86/vector.h"

#include "backend/cpu/device.h"
#include "backend/cpu/remap_vector.h"

void dlpi_install_avx512(cpu_loops *loops) {
    loops->map = &dlpi_map_avx512;
    loops->reduce = &dlpi_reduce_avx512;
    loops->resample = &dlpi_resample_avx512;
    loops->gemm = &dlpi_gemm_avx512;
    install_widest_remap(&loops->remap);
}
