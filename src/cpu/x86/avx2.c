/* The AVX2 level. */
#define LEVEL_NAME "avx2"
#define VECTOR_BYTES 32
#include "cpu/x86/vector.h"

#include "cpu/device.h"
#include "cpu/remap_vector.h"

void dlpi_install_avx2(cpu_loops *loops) {
    install_remap(&loops->remap);
}
