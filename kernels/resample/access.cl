/* How the GPU kernels of a resample read SOURCE and write quads of TARGET. */
#include "kernels/common/gpu_vectors.cl"
#include "schedule/resample/format.h"

#define PIXELS SAMPLE_IS_PIXEL(SOURCE)

typedef struct quad_source {
    index_t planes[3]; /* where they start in src0, src1 and src2 */
    __global const float *row_weights, *column_weights;
    resample_colour colour;
} quad_source;

/* A quad_source with its tensors, as a function takes and passes them. */
#define SOURCE_PARAMETERS const quad_source *source, tensor_t src0, tensor_t src1, tensor_t src2
#define SOURCES source, src0, src1, src2

INLINE float4 read_pixel(SOURCE_PARAMETERS, const resample_grid *grid, index_t y, index_t x) {
#define COMPONENT(c)                                                                                         \
    READ(uchar, src##c, source->planes[c] + PLANE_ROW(grid->planes[c], y) + PLANE_COLUMN(grid->planes[c], x))
    const float4 stored = convert_float4((uchar4)(COMPONENT(0), COMPONENT(1), COMPONENT(2), 0));
    if (SOURCE == SAMPLE_RGB)
        return stored;
#define CHANNELS(name)                                                                                       \
    ((float4)(source->colour.name[0], source->colour.name[1], source->colour.name[2], 0.0f))
    const float luma = max(stored.x, source->colour.least_luma) * source->colour.luma;
    return clamp(luma + CHANNELS(offset) + stored.y * CHANNELS(from_u) + stored.z * CHANNELS(from_v), 0.0f,
                 255.0f);
}

/* Four adjacent channels if `together`, and otherwise one in every lane. */
INLINE float4 read_elements(tensor_t src, index_t offset, bool together) {
    __global const uchar *from = ADDRESS_OF(src, offset);
    if (SOURCE == SAMPLE_FLOAT32)
        return together ? as_float4(read_words(src, offset)) : (float4)(READ(float, src, offset));
    if (SOURCE == SAMPLE_FLOAT16 && together && ((size_t)from & 7) == 0)
        return read_half_quad(src, offset);
    if (SOURCE == SAMPLE_FLOAT16)
        return together ? vload_half4(0, (__global const half *)from) : (float4)(read_half(src, offset));
    return together ? convert_float4(vload4(0, from)) : (float4)((float)READ(uchar, src, offset));
}

INLINE float4 fill_sample(const quad_source *source) {
    return PIXELS ? CHANNELS(fill) : (float4)(source->colour.fill[0]);
}

INLINE float4 finish_sample(const quad_source *source, const resample_grid *grid, float4 sum) {
    if (!PIXELS)
        return sum;
    return (grid->clamp_result ? clamp(sum, 0.0f, 255.0f) : sum) * CHANNELS(scale) + CHANNELS(bias);
}

INLINE uchar4 bytes_of(float4 value) {
    return TARGET == SAMPLE_INT8 ? as_uchar4(convert_char4_sat_rte(value)) : convert_uchar4_sat_rte(value);
}

/* The first `count` lanes, `step` bytes apart. */
INLINE void store_quad(__global uchar *to, index_t step, index_t count, float4 value) {
    if (count >= 4 && step == SAMPLE_BYTES(TARGET)) {
        if (TARGET == SAMPLE_FLOAT32)
            store_words(to, as_uint4(value));
        else if (TARGET == SAMPLE_FLOAT16 && ((size_t)to & 7) == 0)
            store_half_quad(to, value);
        else if (TARGET == SAMPLE_FLOAT16)
            vstore_half4(value, 0, (__global half *)to);
        else if (((size_t)to & 3) == 0)
            *(__global uchar4 *)to = bytes_of(value);
        else
            vstore4(bytes_of(value), 0, to);
        return;
    }
#pragma unroll 1
    for (index_t i = 0; i < LEAST(count, 4); i++, value = value.yzwx) {
        if (TARGET == SAMPLE_FLOAT32)
            *(__global float *)(to + i * step) = value.x;
        else if (TARGET == SAMPLE_FLOAT16)
            vstore_half(value.x, 0, (__global half *)(to + i * step));
        else
            to[i * step] = bytes_of(value).x;
    }
}

/* Four neighbouring pixels from `first`, by their channels. */
INLINE void store_pixels(const resample_grid *grid, __global uchar *row, index_t first, float4 r, float4 g,
                         float4 b) {
    const bool joined = grid->interleaved;
    float4 quad = joined ? (float4)(r.x, g.x, b.x, r.y) : r;
    float4 next = joined ? (float4)(g.y, b.y, r.z, g.z) : g;
    const float4 last = joined ? (float4)(b.z, r.w, g.w, b.w) : b;
    const index_t left = grid->width - first;
    for (int i = 0; i < 3; i++, quad = next, next = last)
        store_quad(row + first * grid->dst_column_stride + (joined ? 4 * i : i) * grid->dst_channel_stride,
                   joined ? grid->dst_channel_stride : grid->dst_column_stride,
                   joined ? 3 * left - 4 * i : left, quad);
}

/* Four neighbouring elements from `first`, which is `channel` of column `x`. */
INLINE void store_elements(const resample_grid *grid, __global uchar *row, index_t first, index_t x,
                           index_t channel, float4 quad) {
    store_quad(row + (x * grid->dst_column_stride + channel * grid->dst_channel_stride),
               grid->channels > 1 ? grid->dst_channel_stride : grid->dst_column_stride,
               grid->width * grid->channels - first, quad);
}

INLINE bool is_sampled(const axis_table axis, index_t at) {
    return (at >= axis.begin) & (at < axis.end);
}

INLINE tap_span span_at(__global const int32_t *table, const axis_table axis, index_t at) {
    return ((__global const tap_span *)(table + axis.spans))[at - axis.begin];
}
