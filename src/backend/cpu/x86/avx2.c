/* The AVX2 level. */
#define LEVEL_NAME "avx2"
#define VECTOR_BYTES 32
#include "backend/cpu/x86/vector.h"

#include "backend/cpu/device.h"
#include "backend/cpu/remap_vector.h"

static void stream_lines(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
#pragma GCC unroll 4
    for (ptrdiff_t at = 0; at < bytes; at += VECTOR_BYTES)
        vector_stream(dst + at, vector_load(src + at));
}

static void fence(void) {
    _mm_sfence();
}

void dlpi_install_avx2(cpu_loops *loops) {
    loops->map = &dlpi_map_avx2;
    loops->reduce = &dlpi_reduce_avx2;
    loops->resample = &dlpi_resample_avx2;
    loops->gemm = &dlpi_gemm_avx2;
    loops->integers = (integer_multipliers){&dlpi_integers_avx2, &dlpi_narrow_integers_avx2};
    loops->remap.stream = (stream_loops){stream_lines, fence};
    install_widest_remap(&loops->remap);
}
