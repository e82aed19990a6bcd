/* An item turns one column of a patch's sums into its outputs. */

/* One of the outputs of a patch, as a row. */
INLINE product_row pixel_of(const product_grid *grid, product_row patch, int y, int x) {
    const product_row_axis *axes = grid->shape.rows;
    patch.input += y * axes[2].input_stride + x * axes[3].input_stride;
    patch.output += y * (axes[2].output_stride / PATCH_STEP) + x * (axes[3].output_stride / PATCH_STEP);
    patch.residual += y * (axes[2].residual_stride / PATCH_STEP) + x * (axes[3].residual_stride / PATCH_STEP);
    patch.corner[1] += y;
    patch.corner[2] += x;
    return patch;
}

INLINE float load_column(const product_grid *grid, __global const uchar *from, int operand, index_t column) {
    return load_element(from + column * grid->shape.column_strides[operand]);
}

INLINE void finish_pixel(const product_grid *grid, const product_view *view, const product_row *pixel,
                         index_t column, float bias, float alpha, float sum) {
    if (pixel->corner[1] - grid->shape.rows[2].first >= grid->output_height ||
        pixel->corner[2] - grid->shape.rows[3].first >= grid->output_width)
        return;
    const float residual = HAS_RESIDUAL(grid)
                               ? load_column(grid, view->residual + pixel->residual, PRODUCT_RESIDUAL, column)
                               : 0.0F;
    store_element(view->output + (pixel->output + column * grid->shape.column_strides[PRODUCT_OUTPUT]),
                  finish_sum(&grid->finish, sum, bias, residual, alpha));
}

__kernel void winograd_gather(PRODUCT_BUFFERS, OUTPUT(scratch), PRODUCT_PLAN) {
    const product_grid *grid = &parameters;
    const product_view view = VIEW_OF_BATCH(0);
    const winograd_planes planes = find_planes(grid, scratch);
    const index_t item = get_global_id(0);
    index_t number = item;
    const index_t column = take_remainder(&number, grid->by_block_columns);
    if (item >= grid->patch_count * planes.columns || column >= grid->shape.columns)
        return;
    float halfway[PATCH_SIDE * PATCH_STEP];
    float line[PATCH_SIDE];
    EACH(x, PATCH_SIDE) {
        EACH(y, PATCH_SIDE) {
            line[y] = planes.sums[(y * PATCH_SIDE + x) * grid->patch_count * planes.columns + item];
        }
        gather_outputs(line, 1, halfway + x * PATCH_STEP);
    }
    const product_row patch = locate_flat_row(grid, grid->first_patch + number);
    const float shift = grid->finish.has_bias ? load_column(grid, view.bias, PRODUCT_BIAS, column) : 0.0F;
    const float alpha =
        grid->finish.has_slopes ? load_column(grid, view.slopes, PRODUCT_SLOPES, column) : grid->finish.alpha;
    float probe = 0;
    EACH(y, PATCH_STEP) {
        gather_outputs(halfway + y, PATCH_STEP, line);
        EACH(x, PATCH_STEP) {
            const product_row pixel = pixel_of(grid, patch, y, x);
            probe += line[x] * 0.0F;
            finish_pixel(grid, &view, &pixel, column, shift, alpha, line[x]);
        }
    }
    /* The transforms spread an infinity or a NaN over the whole patch, so such a patch is summed directly. */
    ROLLED
    for (int i = 0; probe != 0 && i < PATCH_OUTPUTS; i++) {
        const product_row pixel = pixel_of(grid, patch, i / PATCH_STEP, i % PATCH_STEP);
        float sum = 0;
        ROLLED
        for (int t = 0; t < 9; t++)
            sum += sum_one_tap(grid, &view, &pixel, view.taps + t / 3 * PATCH_SIDE + t % 3, column);
        finish_pixel(grid, &view, &pixel, column, shift, alpha, sum);
    }
}
