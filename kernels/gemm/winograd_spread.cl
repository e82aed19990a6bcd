/* An item transforms one channel of a patch or, after those, one filter. */
#include "kernels/gemm/winograd_scratch.cl"

INLINE void spread_patch(tensor_t input, const gemm_grid *grid, const gemm_view *view,
                         const winograd_planes *planes, index_t item) {
    index_t number = item;
    const index_t channel = take_remainder(&number, grid->by_channels);
    const gemm_row patch = locate_flat_row(grid, grid->first_patch + number);
    const gemm_row_axis *axes = grid->shape.rows;
    const bool is_real = (channel < grid->shape.channels) & is_within(patch.corner[0], axes[1].extent);
    float halfway[PATCH_POINTS];
    float line[PATCH_SIDE];
    EACH(x, PATCH_SIDE) {
        EACH(y, PATCH_SIDE) {
            const bool inside = is_real & is_within(patch.corner[1] + y, axes[2].extent) &
                                is_within(patch.corner[2] + x, axes[3].extent);
            line[y] =
                inside
                    ? read_element(input, view->input + (patch.input + y * axes[2].input_stride +
                                                         x * axes[3].input_stride + channel * ELEMENT_BYTES))
                    : 0.0F;
        }
        spread_inputs(line, 1, halfway + x * PATCH_SIDE);
    }
    EACH(y, PATCH_SIDE) {
        spread_inputs(halfway + y, PATCH_SIDE, line);
        EACH(x, PATCH_SIDE) {
            planes->inputs[(y * PATCH_SIDE + x) * grid->patch_count * planes->channels + item] = line[x];
        }
    }
}

INLINE void spread_filter(tensor_t weights, __global float *filters, const gemm_grid *grid,
                          const gemm_view *view, const winograd_planes *planes, index_t item) {
    const gemm_shape *shape = &grid->shape;
    index_t panel = item / PANEL_COLUMNS;
    const index_t channel = take_remainder(&panel, grid->by_channels);
    const index_t column = panel * PANEL_COLUMNS + item % PANEL_COLUMNS;
    const index_t first = WEIGHT_COLUMN(*shape, column) + channel * shape->weight_channel_stride;
    const bool is_real = (channel < shape->channels) & (column < shape->columns);
    float halfway[3 * PATCH_SIDE];
    float line[PATCH_SIDE];
    EACH(x, 3) {
        EACH(y, 3) {
            line[y] = is_real ? read_weight(weights, view->weights + (first + y * shape->rows[2].tap_stride +
                                                                      x * shape->rows[3].tap_stride))
                              : 0.0F;
        }
        spread_taps(line, 1, halfway + x * PATCH_SIDE);
    }
    EACH(y, PATCH_SIDE) {
        spread_taps(halfway + y, PATCH_SIDE, line);
        EACH(x, PATCH_SIDE) {
            filters[(y * PATCH_SIDE + x) * planes->channels * planes->filter_columns + item] = line[x];
        }
    }
}

__kernel void winograd_spread(ARGUMENTS) {
    const gemm_grid *grid = &parameters;
    const gemm_view view = VIEW_OF_BATCH(0);
    const winograd_planes planes = find_planes(grid, scratch + scratch_offset);
    const index_t item = get_global_id(0);
    const index_t filter = item - grid->patch_count * planes.channels;
    if (filter < 0)
        spread_patch(input, grid, &view, &planes, item);
    else if (filter < filter_count)
        spread_filter(weights, (__global float *)(filters + filters_offset), grid, &view, &planes, filter);
}
