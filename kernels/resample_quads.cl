/* A resample from SOURCE in the desktop and mobile schedules. A work-item makes four neighbouring elements or
 * pixels of a row, so that float32 leaves in 16-byte stores and neighbouring items read neighbouring bytes.
 * Both sums stay in registers: the cache serves the taps that outputs share, with no barrier to wait at. */

#define PIXELS SAMPLE_IS_PIXEL(SOURCE)

typedef struct quad_source {
    __global const uchar *planes[3];
    __global const float *row_weights, *column_weights;
    resample_colour colour;
} quad_source;

INLINE float4 read_pixel(const quad_source *source, const resample_grid *grid, index_t y, index_t x) {
#define COMPONENT(c) source->planes[c][PLANE_ROW(grid->planes[c], y) + PLANE_COLUMN(grid->planes[c], x)]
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
INLINE float4 read_elements(__global const uchar *from, bool together) {
    if (SOURCE == SAMPLE_FLOAT32)
        return together ? as_float4(load_lane(from)) : (float4)(*(__global const float *)from);
    if (SOURCE == SAMPLE_FLOAT16)
        return together ? vload_half4(0, (__global const half *)from)
                        : (float4)(vload_half(0, (__global const half *)from));
    return together ? convert_float4(vload4(0, from)) : (float4)((float)*from);
}

INLINE float4 sum_along(const quad_source *source, const resample_grid *grid, index_t y, tap_span along,
                        index_t channel, bool together) {
    __global const uchar *row =
        source->planes[0] + y * grid->planes[0].row_stride + channel * grid->src_channel_stride;
    float4 sum = 0.0f;
    for (int start = 0; start < along.count; start += RESAMPLE_SUM_BLOCK) {
        float4 block = 0.0f;
        for (int i = start; i < LEAST(along.count, start + RESAMPLE_SUM_BLOCK); i++) {
            const index_t x = along.first + i;
            block += source->column_weights[along.weights + i] *
                     (PIXELS ? read_pixel(source, grid, y, x)
                             : read_elements(row + x * grid->planes[0].column_stride, together));
        }
        sum += block;
    }
    return SOURCE >= SAMPLE_UINT8 && grid->clamp_rows ? clamp(sum, 0.0f, 255.0f) : sum;
}

INLINE float4 sample(const quad_source *source, const resample_grid *grid, __global const table_word *table,
                     __global const region_table *region, int y, index_t x, index_t channel, bool together) {
    if (y < region->rows.begin || y >= region->rows.end || x < region->columns.begin ||
        x >= region->columns.end)
        return PIXELS ? CHANNELS(fill) : (float4)(source->colour.fill[0]);
    const tap_span down = ((__global const tap_span *)(table + region->rows.spans))[y - region->rows.begin];
    const tap_span along =
        ((__global const tap_span *)(table + region->columns.spans))[x - region->columns.begin];
    float4 sum = 0.0f;
    for (int start = 0; start < down.count; start += RESAMPLE_SUM_BLOCK) {
        float4 block = 0.0f;
        for (int i = start; i < LEAST(down.count, start + RESAMPLE_SUM_BLOCK); i++)
            block += source->row_weights[down.weights + i] *
                     sum_along(source, grid, down.first + i, along, channel, together);
        sum += block;
    }
    if (!PIXELS)
        return sum;
    return (grid->clamp_result ? clamp(sum, 0.0f, 255.0f) : sum) * CHANNELS(scale) + CHANNELS(bias);
}

/* The first `count` lanes, `step` bytes apart. */
INLINE void store_quad(__global uchar *to, index_t step, index_t count, float4 value, index_t target) {
    if (count >= 4 && step == SAMPLE_BYTES(target)) {
        if (target == SAMPLE_FLOAT32)
            store_lane(to, as_uint4(value));
        else if (target == SAMPLE_FLOAT16)
            vstore_half4(value, 0, (__global half *)to);
        else if (((size_t)to & 3) == 0)
            *(__global uchar4 *)to = convert_uchar4_sat_rte(value);
        else
            vstore4(convert_uchar4_sat_rte(value), 0, to);
        return;
    }
    for (index_t i = 0; i < LEAST(count, 4); i++, value = value.yzwx) {
        if (target == SAMPLE_FLOAT32)
            *(__global float *)(to + i * step) = value.x;
        else if (target == SAMPLE_FLOAT16)
            vstore_half(value.x, 0, (__global half *)(to + i * step));
        else
            to[i * step] = convert_uchar_sat_rte(value.x);
    }
}

/* Lanes are shifted in, not indexed, so that they stay in registers without unrolling. */
INLINE void make_pixels(const quad_source *source, const resample_grid *grid,
                        __global const table_word *table, __global const region_table *region, int y,
                        index_t first, __global uchar *row) {
    float4 r = 0.0f, g = 0.0f, b = 0.0f;
    for (int i = 0; i < 4; i++) {
        const float4 pixel = sample(source, grid, table, region, y, first + i, 0, false);
        r = (float4)(r.yzw, pixel.x);
        g = (float4)(g.yzw, pixel.y);
        b = (float4)(b.yzw, pixel.z);
    }
    const bool joined = grid->interleaved;
    float4 quad = joined ? (float4)(r.x, g.x, b.x, r.y) : r;
    float4 next = joined ? (float4)(g.y, b.y, r.z, g.z) : g;
    const float4 last = joined ? (float4)(b.z, r.w, g.w, b.w) : b;
    const index_t left = grid->width - first;
    for (int i = 0; i < 3; i++, quad = next, next = last)
        store_quad(row + first * grid->dst_column_stride + (joined ? 4 * i : i) * grid->dst_channel_stride,
                   joined ? grid->dst_channel_stride : grid->dst_column_stride,
                   joined ? 3 * left - 4 * i : left, quad, grid->target);
}

INLINE void make_elements(const quad_source *source, const resample_grid *grid,
                          __global const table_word *table, __global const region_table *region, int y,
                          index_t first, __global uchar *row) {
    index_t x = first / grid->channels;
    index_t channel = first - x * grid->channels;
    __global uchar *to = row + (x * grid->dst_column_stride + channel * grid->dst_channel_stride);
    float4 quad = 0.0f;
    if (channel + 4 <= grid->channels && grid->src_channel_stride == SAMPLE_BYTES(SOURCE)) {
        quad = sample(source, grid, table, region, y, x, channel, true);
    } else {
        for (int i = 0; i < 4; i++) {
            quad = (float4)(quad.yzw, sample(source, grid, table, region, y, x, channel, false).x);
            if (++channel == grid->channels) {
                channel = 0;
                x++;
            }
        }
    }
    const index_t step = grid->channels > 1 ? grid->dst_channel_stride : grid->dst_column_stride;
    store_quad(to, step, grid->width * grid->channels - first, quad, grid->target);
}

__kernel void resample_quads(INPUT(src0), INPUT(src1), INPUT(src2), OUTPUT(dst),
                             __global const table_word *table, const resample_grid grid) {
    const index_t quads = (grid.width * (PIXELS ? 1 : grid.channels) + 3) / 4;
    const index_t item = get_global_id(0);
    const index_t row = item / quads;
    if (row >= grid.rows)
        return;
    index_t rest = row / grid.height;
    const int y = row - rest * grid.height;
    index_t from = 0;
    index_t to = dst_offset + y * grid.dst_row_stride;
    /* A constant count, because an argument that is indexed by a variable is copied to slow memory. */
#pragma unroll
    for (int axis = RESAMPLE_MAX_CARRIED - 1; axis >= 0; axis--) {
        if (axis < grid.rank) {
            const index_t outer = rest / grid.carried[axis].size;
            const index_t index = rest - outer * grid.carried[axis].size;
            from += index * grid.carried[axis].src_stride;
            to += index * grid.carried[axis].dst_stride;
            rest = outer;
        }
    }
    __global const resample_colour *colour = (__global const resample_colour *)table;
    __global const region_table *region = (__global const region_table *)(colour + 1) + rest;
    const quad_source source = {
        {src0 + src0_offset + from, src1 + src1_offset + from, src2 + src2_offset + from},
        (__global const float *)(table + region->rows.weights),
        (__global const float *)(table + region->columns.weights),
        *colour};
    __global uchar *output = dst + to + rest * grid.dst_region_stride;
    if (PIXELS)
        make_pixels(&source, &grid, table, region, y, 4 * (item - row * quads), output);
    else
        make_elements(&source, &grid, table, region, y, 4 * (item - row * quads), output);
}
