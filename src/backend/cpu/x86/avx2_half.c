/* AVX2 on 16-byte vectors, for lines that are too short for wider ones. */
#define LEVEL_NAME "avx2"
#define VECTOR_BYTES 16
#include "backend/cpu/x86/vector.h"

#include "backend/cpu/device.h"
#include "backend/cpu/remap_vector.h"

void dlpi_install_avx2_half(cpu_loops *loops) {
    install_remap(&loops->remap);
}
