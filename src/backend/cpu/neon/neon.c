/* The NEON level. */
#define LEVEL_NAME "neon"
#include "backend/cpu/neon/vector.h"

#include "backend/cpu/device.h"
#include "backend/cpu/neon/pixels.h"
#include "backend/cpu/remap_vector.h"

void dlpi_install_neon(cpu_loops *loops) {
    loops->map = &dlpi_map_neon;
    loops->reduce = &dlpi_reduce_neon;
    loops->resample = &dlpi_resample_neon;
    loops->gemm = &dlpi_gemm_neon;
    loops->integers = (integer_multipliers){&dlpi_integers_neon, &dlpi_integers_neon};
    install_widest_remap(&loops->remap);
    dlpi_install_neon_pixels(&loops->remap);
}
