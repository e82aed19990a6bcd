/* Packs quantised weights of BITS bits. An item takes a column, so sixteen neighbours write each line. */
#include "simd/gemm/pack.h"

__kernel void pack_quantized(ARGUMENTS) {
    if (get_global_id(0) < columns)
        pack_column(&shape, &how, BITS, get_global_id(0), ADDRESS_OF(values, values_offset),
                    ADDRESS_OF(scales, scales_offset), ADDRESS_OF(zero_points, zero_points_offset),
                    packed + packed_offset, 0, 0);
}
