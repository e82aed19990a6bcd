/* Accesses to the first lanes of a vector, for simd/c/lanes.h, and masks as bits. NEON has no masked access,
 * so these take a half and a lane. */
#ifndef DLPRIM_BACKEND_CPU_NEON_FIRST_LANES_H
#define DLPRIM_BACKEND_CPU_NEON_FIRST_LANES_H

#include "backend/cpu/neon/floats.h"

#define HAS_FIRST_LANES

/* The other lanes are 0. */
static inline floats first_lanes_load(const float *from, int32_t count) {
    const float32x2_t zeros = vdup_n_f32(0);
    const float32x2_t odd = count & 1 ? vld1_lane_f32(from + count - 1, zeros, 0) : zeros;
    return count & 2 ? vcombine_f32(vld1_f32(from), odd) : vcombine_f32(odd, zeros);
}

static inline void first_lanes_store(float *to, int32_t count, floats value) {
    if (count & 2)
        vst1_f32(to, vget_low_f32(value));
    if (count & 1)
        to[count - 1] = count & 2 ? value[2] : value[0];
}

static inline uint32_t lanes_mask(ints mask) {
    const uint32x4_t bits = (uint32x4_t)mask & (uint32x4_t){1, 2, 4, 8};
#ifdef __aarch64__
    return vaddvq_u32(bits);
#else
    const uint32x2_t pairs = vget_low_u32(bits) | vget_high_u32(bits);
    return vpadd_u32(pairs, pairs)[0];
#endif
}

#endif
