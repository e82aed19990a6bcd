#include "backend/cpu/neon/pixels.h"

#include "base/integer.h"

#include <arm_neon.h>
#include <string.h>

/* Moves one vector's worth of pixels. */
typedef void pixel_step(uint8_t *dst, const uint8_t *src, ptrdiff_t item_stride);

/* A step that `overreads` loads the gap after its last pixel, so it may not take the line's last one. */
static inline __attribute__((always_inline)) void move_pixels(const remap_line *line, pixel_step *step,
                                                              ptrdiff_t width, bool overreads) {
    const remap_line at = *line;
    const ptrdiff_t src_stride = (ptrdiff_t)at.walk->line.along.src_stride;
    const ptrdiff_t pixel_bytes = (ptrdiff_t)at.walk->item_bytes;
    const ptrdiff_t item_stride = (ptrdiff_t)at.walk->item_stride;
    const ptrdiff_t count = at.count - overreads;
    const ptrdiff_t last = count - LANE_BYTES / width;
    for (ptrdiff_t i = 0; i < last; i += LANE_BYTES / width)
        step(at.dst + i * pixel_bytes, at.src + i * src_stride, item_stride);
    step(at.dst + last * pixel_bytes, at.src + last * src_stride, item_stride);
    if (overreads)
        memcpy(at.dst + count * pixel_bytes, at.src + count * src_stride, (size_t)pixel_bytes);
}

/* Defines the loop NAME_BITS; the body of its step follows. */
#define PIXEL_LOOP(name, bits, overreads)                                                                    \
    static inline pixel_step name##_step_##bits;                                                             \
    static void name##_##bits(const remap_line *line) {                                                      \
        move_pixels(line, name##_step_##bits, (bits) / 8, overreads);                                        \
    }                                                                                                        \
    static inline void name##_step_##bits(uint8_t *dst, const uint8_t *src,                                  \
                                          __attribute__((unused)) ptrdiff_t item_stride)

#define LOAD(n, bits, from) vld##n##q_u##bits((const void *)(from))
#define STORE(n, bits, to, ...) vst##n##q_u##bits((void *)(to), ((VECTORS(n, bits)){{__VA_ARGS__}}))
#define VECTORS(n, bits) __typeof__(LOAD(n, bits, NULL))
#ifdef __aarch64__
/* One look-up in place of two steps. */
#define BYTE_PLACES ((uint8x16_t){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#define REVERSED(bits, value)                                                                                \
    ((VECTORS(1, bits))vqtbl1q_u8((uint8x16_t)(value), BYTE_PLACES ^ (LANE_BYTES - (bits) / 8)))
#else
#define REVERSED(bits, value) vextq_u##bits(vrev64q_u##bits(value), vrev64q_u##bits(value), 64 / (bits))
#endif

// clang-format off
#define PIXEL_LOOPS(bits)                                                                                    \
    PIXEL_LOOP(reverse, bits, false) {                                                                       \
        vst1q_u##bits((void *)dst, REVERSED(bits, LOAD(1, bits, src - (LANE_BYTES - (bits) / 8))));          \
    }                                                                                                        \
    PIXEL_LOOP(every_second, bits, true) { vst1q_u##bits((void *)dst, LOAD(2, bits, src).val[0]); }          \
    PIXEL_LOOP(every_third, bits, true) { vst1q_u##bits((void *)dst, LOAD(3, bits, src).val[0]); }           \
    PIXEL_LOOP(every_fourth, bits, true) { vst1q_u##bits((void *)dst, LOAD(4, bits, src).val[0]); }          \
    PIXEL_LOOP(zip, bits, false) {                                                                           \
        const VECTORS(2, bits) out = vzipq_u##bits(LOAD(1, bits, src), LOAD(1, bits, src + item_stride));    \
        vst1q_u##bits((void *)dst, out.val[0]);                                                              \
        vst1q_u##bits((void *)(dst + LANE_BYTES), out.val[1]);                                               \
    }                                                                                                        \
    PIXEL_LOOP(interleave_three, bits, false) {                                                              \
        STORE(3, bits, dst, LOAD(1, bits, src), LOAD(1, bits, src + item_stride),                            \
              LOAD(1, bits, src + 2 * item_stride));                                                         \
    }                                                                                                        \
    PIXEL_LOOP(interleave_four, bits, false) {                                                               \
        STORE(4, bits, dst, LOAD(1, bits, src), LOAD(1, bits, src + item_stride),                            \
              LOAD(1, bits, src + 2 * item_stride), LOAD(1, bits, src + 3 * item_stride));                   \
    }                                                                                                        \
    PIXEL_LOOP(swap_three, bits, false) {                                                                    \
        const VECTORS(3, bits) in = LOAD(3, bits, src + 2 * item_stride);                                    \
        STORE(3, bits, dst, in.val[2], in.val[1], in.val[0]);                                                \
    }                                                                                                        \
    PIXEL_LOOP(drop_fourth, bits, true) {                                                                    \
        const VECTORS(4, bits) in = LOAD(4, bits, src);                                                      \
        STORE(3, bits, dst, in.val[0], in.val[1], in.val[2]);                                                \
    }                                                                                                        \
    PIXEL_LOOP(mirror_three, bits, false) {                                                                  \
        const VECTORS(3, bits) in = LOAD(3, bits, src - (ptrdiff_t)3 * (LANE_BYTES - (bits) / 8));           \
        STORE(3, bits, dst, REVERSED(bits, in.val[0]), REVERSED(bits, in.val[1]), REVERSED(bits, in.val[2])); \
    }                                                                                                        \
    PIXEL_LOOP(double_three, bits, false) {                                                                  \
        const VECTORS(3, bits) in = LOAD(3, bits, src);                                                      \
        const VECTORS(2, bits) a = vzipq_u##bits(in.val[0], in.val[0]);                                      \
        const VECTORS(2, bits) b = vzipq_u##bits(in.val[1], in.val[1]);                                      \
        const VECTORS(2, bits) c = vzipq_u##bits(in.val[2], in.val[2]);                                      \
        STORE(3, bits, dst, a.val[0], b.val[0], c.val[0]);                                                   \
        STORE(3, bits, dst + (ptrdiff_t)3 * LANE_BYTES, a.val[1], b.val[1], c.val[1]);                       \
    }

PIXEL_LOOPS(8)
PIXEL_LOOPS(16)
PIXEL_LOOPS(32)

#define PIXEL_ROWS(bits, width)                                                                              \
    {(width),     1, 0,          -(width),     {"neon reverse", reverse_##bits}},                            \
    {(width),     1, 0,          2 * (width),  {"neon deinterleave", every_second_##bits}},                  \
    {(width),     1, 0,          3 * (width),  {"neon deinterleave", every_third_##bits}},                   \
    {(width),     1, 0,          4 * (width),  {"neon deinterleave", every_fourth_##bits}},                  \
    {(width),     2, ANY_STRIDE, (width),      {"neon zip", zip_##bits}},                                    \
    {(width),     3, ANY_STRIDE, (width),      {"neon interleave", interleave_three_##bits}},                \
    {(width),     4, ANY_STRIDE, (width),      {"neon interleave", interleave_four_##bits}},                 \
    {(width),     3, -(width),   3 * (width),  {"neon swap channels", swap_three_##bits}},                   \
    {3 * (width), 1, 0,          4 * (width),  {"neon drop channel", drop_fourth_##bits}},                   \
    {3 * (width), 1, 0,          -3 * (width), {"neon mirror", mirror_three_##bits}},                        \
    {3 * (width), 2, 0,          3 * (width),  {"neon double", double_three_##bits}}

static const pixel_loop pixel_loops[] = {
    PIXEL_ROWS(8, INT64_C(1)), PIXEL_ROWS(16, INT64_C(2)), PIXEL_ROWS(32, INT64_C(4)),
};
// clang-format on

void dlpi_install_neon_pixels(remap_loops *loops) {
    loops->pixels = pixel_loops;
    loops->pixel_count = COUNT_OF(pixel_loops);
}
