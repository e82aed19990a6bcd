/* An item turns one column of a patch's sums into its outputs. A vector holds four neighbours in the patch.
 */
#include "kernels/gemm/winograd_scratch.cl"

#define WITNESSES 4

typedef struct patch_outputs {
    float4 lines[PATCH_STEP];
} patch_outputs;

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

/* `sums` is the first point's, and the others lie `step` apart. */
INLINE patch_outputs gather_patch(const gemm_grid *grid, __global const float *sums, index_t step) {
    patch_outputs outputs;
    EACH(i, PATCH_STEP) outputs.lines[i] = 0;
    /* Each line of points is added in with its shares. A mobile GPU lacks the registers to have them all on
     * their way, so its compiler is not told how many there are. */
    for (int y = 0; y < (DESKTOP ? PATCH_SIDE : grid->shape.rows[2].taps); y++) {
        float4 points[PATCH_SIDE];
        float4 made[PATCH_STEP];
        /* The first lane transforms the line, and the second finds its shares. */
        EACH(x, PATCH_SIDE) {
            points[x] = (float4)(*sums, x == y, 0, 0);
            sums += step;
        }
        gather_outputs(points, 1, made);
        const float4 line = (float4)(made[0].x, made[1].x, made[2].x, made[3].x);
        EACH(i, PATCH_STEP) outputs.lines[i] += made[i].y * line;
    }
    return outputs;
}

/* Whether, of the outputs that lie in the picture, the least is drowned by the largest. */
INLINE bool is_extreme(const patch_outputs *outputs, int height, int width, bool counts_zeros) {
    float4 least = INFINITY;
    float4 largest = 0;
    EACH(y, PATCH_STEP) {
        const int4 counts = (int4)(0, 1, 2, 3) < (y < height ? width : 0);
        least = counts ? fmin(least, fabs(outputs->lines[y])) : least;
        largest = counts ? fmax(largest, fabs(outputs->lines[y])) : largest;
    }
    const float low = fmin(fmin(least.x, least.y), fmin(least.z, least.w));
    const float limit = fmax(fmax(largest.x, largest.y), fmax(largest.z, largest.w)) * DROWNED_SHARE;
    return counts_zeros ? low <= limit : low < limit;
}

INLINE float4 sum_line_directly(TENSOR_PARAMETERS, const gemm_grid *grid, const gemm_view *view,
                                gemm_row line, index_t column) {
    float4 sum = 0;
    ROLLED
    for (int x = 0; x < LAST_AXIS(grid).step; x++, sum = sum.yzwx) {
        const gemm_row pixel = pixel_of(grid, line, 0, x);
        ROLLED
        for (int t = 0; t < grid->tap_count / 2; t += t % PATCH_SIDE == 2 ? PATCH_SIDE - 2 : 1)
            sum.x += sum_one_tap(TENSORS, grid, view, &pixel, view->taps + t, column);
    }
    return sum;
}

INLINE float load_column(const gemm_grid *grid, tensor_t tensor, index_t from, int operand, index_t column) {
    return read_element(tensor, from + column * grid->shape.column_strides[operand]);
}

INLINE void store_line(tensor_t residual, const gemm_grid *grid, const gemm_view *view, gemm_row line,
                       int width, index_t column, float shift, float alpha, float4 sum) {
#define ADDED(x)                                                                                             \
    load_column(grid, residual, view->residual + pixel_of(grid, line, 0, LEAST(x, width - 1)).residual,      \
                GEMM_RESIDUAL, column)
    const float4 added = HAS_RESIDUAL ? (float4)(ADDED(0), ADDED(1), ADDED(2), ADDED(3)) : (float4)(0);
    float4 value = apply_epilogue(grid, sum, shift, added, alpha);
    MARK_OVERFLOW(view->overflow_flag,
                  floats_overflow_fp16(floats_raise_peaks(0, (int4)(0, 1, 2, 3) < width ? value : 0.0F)));
    EACH(x, PATCH_STEP) {
        if (x < width)
            store_element(view->output + (pixel_of(grid, line, 0, x).output +
                                          column * grid->shape.column_strides[GEMM_OUTPUT]),
                          value.x);
        value = value.yzwx;
    }
}

__kernel void winograd_gather(ARGUMENTS) {
    const gemm_grid *grid = &parameters;
    const winograd_planes planes = find_planes(grid, scratch + scratch_offset);
    const index_t item = get_global_id(0);
    const index_t step = grid->patch_count * planes.columns;
    index_t number = item;
    const index_t column = take_remainder(&number, grid->by_block_columns);
    if (item >= step || column >= grid->shape.columns)
        return;
    const gemm_row patch = locate_flat_row(grid, grid->first_patch + number);
    const int height = LEAST(grid->output_height - (patch.corner[1] - grid->shape.rows[2].first), PATCH_STEP);
    const int width = LEAST(grid->output_width - (patch.corner[2] - grid->shape.rows[3].first), PATCH_STEP);

    /* The transforms spread an infinity, a NaN, or the rounding of a huge value over the whole patch. One
     * slow item holds up the whole launch, so the next columns must agree that the range is extreme. If one
     * does not, the loop comes back to the item's own. */
    patch_outputs outputs;
    bool is_spoilt = true;
    for (int next = 0; next <= LEAST(WITNESSES, grid->shape.columns - 1);) {
        outputs = gather_patch(
            grid,
            planes.sums + (item + next - (column + next < grid->shape.columns ? 0 : grid->shape.columns)),
            step);
        is_spoilt = is_spoilt && is_extreme(&outputs, height, width, next > 0);
        if (!is_spoilt && next == 0)
            break;
        next = is_spoilt ? next + 1 : 0;
    }
    const gemm_view view = FRESH_VIEW(0, grid->zero);
    const float4 probe = (outputs.lines[0] + outputs.lines[1] + outputs.lines[2] + outputs.lines[3]) * 0.0F;
    is_spoilt |= probe.x + probe.y + probe.z + probe.w != 0;

    const float shift =
        grid->epilogue.has_bias ? load_column(grid, bias, view.bias, GEMM_BIAS, column) : 0.0F;
    const float alpha = grid->epilogue.has_slopes
                            ? load_column(grid, slopes, view.slopes, GEMM_SLOPES, column)
                            : grid->epilogue.alpha;
    if (is_spoilt) {
        for (int y = 0; y < height; y++) {
            const gemm_row line = pixel_of(grid, patch, y, 0);
            store_line(residual, grid, &view, line, width, column, shift, alpha,
                       sum_line_directly(TENSORS, grid, &view, line, column));
        }
        return;
    }
    for (int y = 0; y < height; y++) {
        store_line(residual, grid, &view, pixel_of(grid, patch, y, 0), width, column, shift, alpha,
                   outputs.lines[0]);
        EACH(i, PATCH_STEP - 1) outputs.lines[i] = outputs.lines[i + 1];
    }
}
