/* Pooling in any schedule. LAYOUT, AVERAGE, PLAIN, HAS_INDICES and FORMAT are built in. */
#include "kernels/common/shared_names.cl"

#include "kernels/common/lanes.cl"
#include "simd/pool/planes.h"

UNIT_KERNEL(pool) {
    pool_work work = {grid, spans, ADDRESS_OF(src, src_offset), dst + dst_offset, indices + indices_offset};
    work.grid.average = AVERAGE;
    work.grid.has_indices = HAS_INDICES;
    work.grid.format = FORMAT;
#if !ON_PROCESSOR
    work.grid.block = FLOAT_LANES;
    work.grid.strip = work.grid.band = 1;
#endif
    const pool_style style = {AVERAGE, PLAIN};
    FOR_EACH_UNIT(unit) {
        if (LAYOUT == POOL_WINDOWS)
            pool_windows(&work, unit);
        else if (LAYOUT == POOL_PIXELS)
            pool_pixels(style, &work, unit);
        else
            pool_planes(style, &work, unit);
    }
}
