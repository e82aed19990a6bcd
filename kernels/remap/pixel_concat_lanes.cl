/* A pixel concat on a GPU: a work-item gathers one vector. The last one moves back to end in place. The
 * pixel's layout is built in, as PIXEL_BYTES and each source's START and BYTES, so that the divisions are by
 * constants. */
#include "kernels/common/gpu_vectors.cl"

#define SOURCE(i) READ(ELEMENT, src##i, src##i##_offset + pixel * BYTES##i + (byte - START##i))

INLINE ELEMENT gather(INPUT(src0), INPUT(src1), INPUT(src2), INPUT(src3), index_t at) {
    const index_t pixel = at / PIXEL_BYTES;
    const int byte = at % PIXEL_BYTES;
    return byte < START1 ? SOURCE(0) : byte < START2 ? SOURCE(1) : byte < START3 ? SOURCE(2) : SOURCE(3);
}

#define GATHER(i)                                                                                            \
    gather(src0, src0_offset, src1, src1_offset, src2, src2_offset, src3, src3_offset, start + i * WIDTH)

__kernel void pixel_concat_lanes(ARGUMENTS) {
    const index_t aligned = get_global_id(0) * 16;
    if (aligned >= bytes)
        return;
    const index_t start = min(aligned, bytes - 16);
    store_lane(dst + dst_offset + start, as_uint4((LANE)(EACH_OF_LANE(GATHER))));
}
