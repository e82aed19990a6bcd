/* Packs whole panels of quantised weights on the host. */
#ifndef DLPRIM_SIMD_C_PACK_PANELS_H
#define DLPRIM_SIMD_C_PACK_PANELS_H

#include "primitive/gemm.h"
#include "simd/gemm/pack.h"

/* `first` and `end` are multiples of PANEL_COLUMNS. Returns FOUND_ bits. */
int32_t dlpi_pack_columns(const packing_job *job, const uint8_t *const *sources, int64_t first, int64_t end,
                          uint8_t *packed);

#endif
