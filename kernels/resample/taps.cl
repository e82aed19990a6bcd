/* A quad of outputs with any number of taps. Both sums stay in registers: the cache serves the taps that
 * outputs share, with no barrier to wait at. */
#include "kernels/resample/access.cl"

INLINE float4 sum_along(SOURCE_PARAMETERS, const resample_grid *grid, index_t y, tap_span along,
                        index_t channel, bool together) {
    const index_t row =
        source->planes[0] + y * grid->planes[0].row_stride + channel * grid->src_channel_stride;
    float4 sum = 0.0f;
    for (int start = 0; start < along.count; start += RESAMPLE_SUM_BLOCK) {
        float4 block = 0.0f;
        for (int i = start; i < LEAST(along.count, start + RESAMPLE_SUM_BLOCK); i++) {
            const index_t x = along.first + i;
            block += source->column_weights[along.weights + i] *
                     (PIXELS ? read_pixel(SOURCES, grid, y, x)
                             : read_elements(src0, row + x * grid->planes[0].column_stride, together));
        }
        sum += block;
    }
    return SOURCE >= SAMPLE_UINT8 && grid->clamp_rows ? clamp(sum, 0.0f, 255.0f) : sum;
}

INLINE float4 sample(SOURCE_PARAMETERS, const resample_grid *grid, __global const int32_t *table,
                     __global const region_table *region, int y, index_t x, index_t channel, bool together) {
    if (!is_sampled(region->rows, y) || !is_sampled(region->columns, x))
        return fill_sample(source);
    const tap_span down = span_at(table, region->rows, y);
    const tap_span along = span_at(table, region->columns, x);
    float4 sum = 0.0f;
    for (int start = 0; start < down.count; start += RESAMPLE_SUM_BLOCK) {
        float4 block = 0.0f;
        for (int i = start; i < LEAST(down.count, start + RESAMPLE_SUM_BLOCK); i++)
            block += source->row_weights[down.weights + i] *
                     sum_along(SOURCES, grid, down.first + i, along, channel, together);
        sum += block;
    }
    return finish_sample(source, grid, sum);
}

/* Lanes are shifted in, not indexed, so that they stay in registers without unrolling. */
INLINE void make_pixels(SOURCE_PARAMETERS, const resample_grid *grid, __global const int32_t *table,
                        __global const region_table *region, int y, index_t first, __global uchar *row) {
    float4 r = 0.0f, g = 0.0f, b = 0.0f;
    for (int i = 0; i < 4; i++) {
        const float4 pixel = sample(SOURCES, grid, table, region, y, first + i, 0, false);
        r = (float4)(r.yzw, pixel.x);
        g = (float4)(g.yzw, pixel.y);
        b = (float4)(b.yzw, pixel.z);
    }
    store_pixels(grid, row, first, r, g, b);
}

INLINE void make_elements(SOURCE_PARAMETERS, const resample_grid *grid, __global const int32_t *table,
                          __global const region_table *region, int y, index_t first, __global uchar *row) {
    index_t first_x = first;
    const index_t first_channel = take_remainder(&first_x, grid->by_channels);
    index_t x = first_x;
    index_t channel = first_channel;
    float4 quad = 0.0f;
    if (channel + 4 <= grid->channels && grid->src_channel_stride == SAMPLE_BYTES(SOURCE)) {
        quad = sample(SOURCES, grid, table, region, y, x, channel, true);
    } else {
        for (int i = 0; i < 4; i++) {
            quad = (float4)(quad.yzw, sample(SOURCES, grid, table, region, y, x, channel, false).x);
            if (++channel == grid->channels) {
                channel = 0;
                x++;
            }
        }
    }
    store_elements(grid, row, first, first_x, first_channel, quad);
}

/* A band is one row. */
INLINE void make_band(SOURCE_PARAMETERS, const resample_grid *grid, __global const int32_t *table,
                      __global const region_table *region, int y, index_t first, __global uchar *row) {
    if (PIXELS)
        make_pixels(SOURCES, grid, table, region, y, first, row);
    else
        make_elements(SOURCES, grid, table, region, y, first, row);
}
