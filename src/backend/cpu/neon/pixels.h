/* Loops for common pixels, on interleaved loads and stores. They need no shuffle controls, and
 * small cores are short of load bandwidth. */
#ifndef DLPRIM_BACKEND_CPU_NEON_PIXELS_H
#define DLPRIM_BACKEND_CPU_NEON_PIXELS_H

#include "backend/cpu/remap_loops.h"

void dlpi_install_neon_pixels(remap_loops *loops);

#endif
