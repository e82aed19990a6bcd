/* The NEON level. */
#define LEVEL_NAME "neon"
#include "cpu/neon/vector.h"

#include "cpu/device.h"
#include "cpu/neon/pixels.h"
#include "cpu/remap_vector.h"

void dlpi_install_neon(cpu_loops *loops) {
    loops->map = &dlpi_map_neon;
    loops->reduce = &dlpi_reduce_neon;
    loops->resample = &dlpi_resample_neon;
    loops->product = &dlpi_product_neon;
    install_remap(&loops->remap);
    dlpi_install_neon_pixels(&loops->remap);
}
