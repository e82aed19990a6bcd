/* An item turns one column of a patch's sums into its outputs. */
#include "kernels/gemm/winograd_scratch.cl"

#define WITNESSES 4

/* One of the outputs of a patch, as a row. */
INLINE gemm_row pixel_of(const gemm_grid *grid, gemm_row patch, int y, int x) {
    const gemm_row_axis *axes = grid->shape.rows;
    patch.input += y * axes[2].input_stride + x * axes[3].input_stride;
    patch.output += y * (axes[2].output_stride / PATCH_STEP) + x * (axes[3].output_stride / PATCH_STEP);
    patch.residual += y * (axes[2].residual_stride / PATCH_STEP) + x * (axes[3].residual_stride / PATCH_STEP);
    patch.corner[1] += y;
    patch.corner[2] += x;
    return patch;
}

INLINE float load_column(const gemm_grid *grid, tensor_t tensor, index_t from, int operand, index_t column) {
    return read_element(tensor, from + column * grid->shape.column_strides[operand]);
}

INLINE bool is_in_picture(const gemm_grid *grid, const gemm_row *patch, int y, int x) {
    return (patch->corner[1] + y - grid->shape.rows[2].first < grid->output_height) &
           (patch->corner[2] + x - grid->shape.rows[3].first < grid->output_width);
}

/* The first half of the transform, for the sums of `item`. */
#define GATHER_COLUMNS(item, halfway, line)                                                                  \
    EACH(x, PATCH_SIDE) {                                                                                    \
        EACH(y, PATCH_SIDE) {                                                                                \
            line[y] = planes.sums[(y * PATCH_SIDE + x) * grid->patch_count * planes.columns + (item)];       \
        }                                                                                                    \
        gather_outputs(line, 1, halfway + x * PATCH_STEP);                                                   \
    }

/* The least and the largest size so far. */
INLINE float2 widen_range(float2 range, bool counts, float output) {
    return counts ? (float2)(fmin(range.x, fabs(output)), fmax(range.y, fabs(output))) : range;
}

INLINE void store_pixel(tensor_t residual, const gemm_grid *grid, const gemm_view *view,
                        const gemm_row *pixel, index_t column, float bias, float alpha, float sum) {
    if (!is_in_picture(grid, pixel, 0, 0))
        return;
    const float added = HAS_RESIDUAL(grid) ? load_column(grid, residual, view->residual + pixel->residual,
                                                         GEMM_RESIDUAL, column)
                                           : 0.0F;
    store_element(view->output + (pixel->output + column * grid->shape.column_strides[GEMM_OUTPUT]),
                  apply_epilogue(&grid->epilogue, sum, bias, added, alpha));
}

__kernel void winograd_gather(ARGUMENTS) {
    const gemm_grid *grid = &parameters;
    const gemm_view view = VIEW_OF_BATCH(0);
    const winograd_planes planes = find_planes(grid, scratch);
    const index_t item = get_global_id(0);
    index_t number = item;
    const index_t column = take_remainder(&number, grid->by_block_columns);
    if (item >= grid->patch_count * planes.columns || column >= grid->shape.columns)
        return;
    float halfway[PATCH_SIDE * PATCH_STEP];
    float line[PATCH_SIDE];
    GATHER_COLUMNS(item, halfway, line)
    const gemm_row patch = locate_flat_row(grid, grid->first_patch + number);
    const float shift =
        grid->epilogue.has_bias ? load_column(grid, bias, view.bias, GEMM_BIAS, column) : 0.0F;
    const float alpha = grid->epilogue.has_slopes
                            ? load_column(grid, slopes, view.slopes, GEMM_SLOPES, column)
                            : grid->epilogue.alpha;
    float probe = 0;
    float2 range = (float2)(INFINITY, 0);
    EACH(y, PATCH_STEP) {
        gather_outputs(halfway + y, PATCH_STEP, line);
        EACH(x, PATCH_STEP) {
            const gemm_row pixel = pixel_of(grid, patch, y, x);
            probe += line[x] * 0.0F;
            range = widen_range(range, is_in_picture(grid, &patch, y, x), line[x]);
            store_pixel(residual, grid, &view, &pixel, column, shift, alpha, line[x]);
        }
    }
    /* One slow item holds up the whole launch, so the next columns must agree that the range is extreme. */
    bool is_extreme = range.x < range.y * DROWNED_SHARE;
    ROLLED
    for (int next = 1; is_extreme && next <= LEAST(WITNESSES, grid->shape.columns - 1); next++) {
        GATHER_COLUMNS(item + next - (column + next < grid->shape.columns ? 0 : grid->shape.columns), halfway,
                       line)
        range = (float2)(INFINITY, 0);
        EACH(y, PATCH_STEP) {
            gather_outputs(halfway + y, PATCH_STEP, line);
            EACH(x, PATCH_STEP) {
                range = widen_range(range, is_in_picture(grid, &patch, y, x), line[x]);
            }
        }
        is_extreme = range.x <= range.y * DROWNED_SHARE;
    }
    /* The transforms would spread an infinity, a NaN, or the rounding of a huge value over the whole patch.
     */
    ROLLED
    for (int i = 0; (probe != 0 || is_extreme) && i < PATCH_OUTPUTS; i++) {
        const gemm_row pixel = pixel_of(grid, patch, i / PATCH_STEP, i % PATCH_STEP);
        float sum = 0;
        ROLLED
        for (int t = 0; t < 9; t++)
            sum += sum_one_tap(TENSORS, grid, &view, &pixel, view.taps + t / 3 * PATCH_SIDE + t % 3, column);
        store_pixel(residual, grid, &view, &pixel, column, shift, alpha, sum);
    }
}
