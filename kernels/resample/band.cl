/* A band of quads whose outputs have at most TAPS taps on each axis. The taps along a row are looked up once,
 * and a source row's sums serve every output row that takes them. With TOGETHER, a quad is four adjacent
 * channels of one column. */
#include "kernels/resample/access.cl"

#define COLUMNS (TOGETHER ? 1 : 4)
#define EACH_COLUMN EACH(i, COLUMNS)
#define EACH_TAP EACH(t, TAPS)

/* `at` is a column of pixels, or an element's offset in its row. An output that is filled has no taps, and
 * reads the first column in vain. */
typedef struct tap_list {
    index_t at;
    int count;
    float weights[TAPS];
} tap_list;

INLINE tap_list taps_at(__global const int32_t *table, const axis_table axis, index_t at) {
    const tap_span span = is_sampled(axis, at) ? span_at(table, axis, at) : (tap_span){0, 0, 0};
    __global const float *weights = (__global const float *)(table + axis.weights) + span.weights;
    tap_list taps;
    taps.at = span.first;
    taps.count = span.count;
    EACH_TAP taps.weights[t] = t < span.count ? weights[t] : 0.0f;
    return taps;
}

/* For each column: the channels of a pixel, four elements, or one in every lane. */
typedef struct row_sums {
    float4 columns[COLUMNS];
} row_sums;

INLINE row_sums sum_row(SOURCE_PARAMETERS, const resample_grid *grid, const tap_list *along, index_t y) {
    const index_t row = y * grid->planes[0].row_stride;
#define TAP(step)                                                                                            \
    (PIXELS ? read_pixel(SOURCES, grid, y, along[i].at + step)                                               \
            : read_elements(src0,                                                                            \
                            source->planes[0] + (row + step * grid->planes[0].column_stride + along[i].at),  \
                            TOGETHER))
    row_sums sums;
    EACH_COLUMN {
        float4 sum = along[i].weights[0] * TAP(0);
        EACH_TAP {
            if (t > 0 && t < along[i].count)
                sum += along[i].weights[t] * TAP(t);
        }
        sums.columns[i] = SOURCE >= SAMPLE_UINT8 && grid->clamp_rows ? clamp(sum, 0.0f, 255.0f) : sum;
    }
    return sums;
}

INLINE void make_band(SOURCE_PARAMETERS, const resample_grid *grid, __global const int32_t *table,
                      __global const region_table *region, int y, index_t first, __global uchar *row) {
    index_t first_x = first;
    const index_t first_channel = PIXELS ? 0 : take_remainder(&first_x, grid->by_channels);
    tap_list along[COLUMNS];
    index_t x = first_x;
    index_t channel = first_channel;
    EACH_COLUMN {
        along[i] = taps_at(table, region->columns, x);
        if (!PIXELS)
            along[i].at = along[i].at * grid->planes[0].column_stride + channel * grid->src_channel_stride;
        channel = PIXELS || channel + 1 == grid->channels ? 0 : channel + 1;
        x += channel == 0;
    }
    /* The sums of `held` source rows, from `top` down. */
    row_sums window[TAPS];
    EACH_TAP EACH_COLUMN window[t].columns[i] = 0.0f;
    index_t top = 0;
    int held = 0;
    const axis_table rows = region->rows;
    tap_list next = taps_at(table, rows, y);
    for (const int end = LEAST(y + grid->band, grid->height); y < end; y++, row += grid->dst_row_stride) {
        const tap_list down = next;
        next = taps_at(table, rows, y + 1);
        if (down.at < top || down.at >= top + held) {
            top = down.at;
            held = 0;
        }
#pragma unroll 1
        for (; top < down.at; top++, held--)
            EACH_TAP window[t] = window[LEAST(t + 1, TAPS - 1)];
        EACH_TAP {
            if (t >= held && t < down.count)
                window[t] = sum_row(SOURCES, grid, along, top + t);
        }
        held = max(held, down.count);
        float4 made[4];
        EACH_COLUMN {
            float4 sum = down.weights[0] * window[0].columns[i];
            EACH_TAP sum = t > 0 && t < down.count ? sum + down.weights[t] * window[t].columns[i] : sum;
            made[i] =
                down.count > 0 && along[i].count > 0 ? finish_sample(source, grid, sum) : fill_sample(source);
        }
#define ACROSS(lane) (float4)(made[0].lane, made[1].lane, made[2].lane, made[3].lane)
        if (PIXELS)
            store_pixels(grid, row, first, ACROSS(x), ACROSS(y), ACROSS(z));
        else
            store_elements(grid, row, first, first_x, first_channel, TOGETHER ? made[0] : ACROSS(x));
    }
}
