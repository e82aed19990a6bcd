#include "ops/conv_parts.h"

#include "base/error.h"
#include "base/integer.h"

enum {
    MOST_CUT_TAPS = 7,
    /* What a region costs besides its sums: fetching its weights, in rows, and a launch, in multiplications.
     */
    WEIGHT_ROWS = 12,
    LAUNCH_WORK = 1 << 18,
};

/* Narrows an axis to `count` of its rows. */
static void select_rows(gemm_job *job, int32_t axis, int64_t start, int64_t count) {
    gemm_row_axis *rows = &job->shape.rows[axis];
    job->operands[GEMM_OUTPUT].offset += start * rows->output_stride;
    job->operands[GEMM_RESIDUAL].offset += start * rows->residual_stride;
    rows->first += start * rows->step;
    rows->size = count;
}

/* Drops the taps that only ever see padding, but leaves one at least. */
static void drop_idle_taps(gemm_job *job, int32_t axis) {
    gemm_row_axis *rows = &job->shape.rows[axis];
    const int64_t low = -rows->first - (rows->size - 1) * rows->step;
    const int64_t high = rows->extent - 1 - rows->first;
    const int64_t nearest = rows->dilation > 0 ? low : -high;
    const int64_t farthest = rows->dilation > 0 ? high : -low;
    const int64_t gap = max_i64(abs_i64(rows->dilation), 1);
    const int64_t begin = min_i64(ceil_div(max_i64(nearest, 0), gap), rows->taps - 1);
    const int64_t end = max_i64(min_i64(farthest / gap + 1, rows->taps), begin + 1);
    if (end - begin >= rows->taps)
        return;
    job->operands[GEMM_WEIGHTS].offset += begin * rows->tap_stride;
    job->may_transform = false;
    rows->first += begin * rows->dilation;
    rows->taps = end - begin;
}

/* The first row after `start` at which a tap enters or leaves the input. */
static int64_t region_end(const gemm_row_axis *rows, int64_t start) {
    int64_t end = rows->size;
    for (int64_t i = 0; i < 2 * rows->taps; i++) {
        const int64_t distance = (i % 2 ? rows->extent : 0) - rows->first - i / 2 * rows->dilation;
        if (distance > start * rows->step)
            end = min_i64(end, ceil_div(distance, rows->step));
    }
    return end;
}

static double estimate_work(const gemm_job *job) {
    double rows = 1;
    double weights = (double)job->shape.channels * (double)job->shape.columns;
    for (int32_t i = 0; i < ROW_AXES; i++) {
        rows *= (double)job->shape.rows[i].size;
        weights *= (double)job->shape.rows[i].taps;
    }
    for (int32_t i = 0; i < job->batch_rank; i++)
        weights *= (double)job->batches[i].size;
    return (rows + WEIGHT_ROWS) * weights + LAUNCH_WORK;
}

/* Goes through the regions that the axes in the mask `cuts` make. With no call, it only adds up their work.
 */
static dlp_status visit_regions(gemm_call *call, const gemm_job *whole, int32_t cuts, double *work) {
    int64_t starts[ROW_AXES] = {0};
    *work = 0;
    for (bool is_last = false; !is_last;) {
        gemm_job job = *whole;
        is_last = true;
        for (int32_t i = 1; i < ROW_AXES; i++) {
            const gemm_row_axis *rows = &whole->shape.rows[i];
            const int64_t end = cuts >> i & 1 ? region_end(rows, starts[i]) : rows->size;
            select_rows(&job, i, starts[i], end - starts[i]);
            drop_idle_taps(&job, i);
            if (is_last)
                starts[i] = end % rows->size;
            is_last &= end == rows->size;
        }
        *work += estimate_work(&job);
        if (call)
            TRY(dlpi_gemm_add(call, &job));
    }
    return DLP_OK;
}

dlp_status dlpi_conv_add_regions(gemm_call *call, const gemm_job *whole) {
    /* Quantised weights have the sums of all their taps. */
    if (whole->format.bits || whole->variant.method == METHOD_WINOGRAD)
        return dlpi_gemm_add(call, whole);
    /* A GPU would not be filled by a region, and the loops of groups copy no padding. */
    const bool may_cut = call->context->device->info.backend == DLP_BACKEND_CPU && !whole->depthwise &&
                         whole->shape.group_columns == 1;
    int32_t cuts = 0;
    double least = 0;
    double work = 0;
    TRY(visit_regions(NULL, whole, cuts, &least));
    for (int32_t i = 1; may_cut && i < ROW_AXES; i++) {
        const int64_t taps = whole->shape.rows[i].taps;
        if (taps < 2 || taps > MOST_CUT_TAPS)
            continue;
        TRY(visit_regions(NULL, whole, cuts | 1 << i, &work));
        if (work < 0.85 * least) {
            cuts |= 1 << i;
            least = work;
        }
    }
    return visit_regions(call, whole, cuts, &work);
}

/* How many phases from this one on differ only in their offsets. With a kernel of 2 and a stride of 2, both
 * do. */
static int64_t count_like_phases(const conv_axis *axis, int64_t phase) {
    if (axis->dilation != 1)
        return 1;
    const int64_t stride = axis->stride;
    const int64_t tap = ((phase + axis->pad_before) % stride + stride) % stride;
    const int64_t with_as_many_taps = (tap < axis->kernel % stride ? axis->kernel % stride : stride) - tap;
    return min_i64(with_as_many_taps,
                   (phase < axis->output % stride ? axis->output % stride : stride) - phase);
}

/* Every stride-th output of a transposed convolution, from `phase` on, is an ordinary convolution with some
 * of the taps, taken backwards. Like phases make a batch. */
static void select_phases(const conv_axis *axis, int64_t phase, int64_t count, gemm_row_axis *rows,
                          gemm_job *job) {
    const int64_t common = gcd_i64(axis->stride, axis->dilation);
    const int64_t period = axis->stride / common;
    const int64_t position = phase + axis->pad_before;
    int64_t tap = 0;
    while (tap < min_i64(axis->kernel, period) && (position - tap * axis->dilation) % axis->stride != 0)
        tap++;
    const bool has_taps = tap < min_i64(axis->kernel, period);
    job->batches[job->batch_rank++] = (gemm_batch){count,
                                                   {[GEMM_WEIGHTS] = has_taps ? rows->tap_stride : 0,
                                                    [GEMM_OUTPUT] = rows->output_stride,
                                                    [GEMM_RESIDUAL] = rows->residual_stride}};
    job->operands[GEMM_WEIGHTS].offset += has_taps ? tap * rows->tap_stride : 0;
    job->operands[GEMM_OUTPUT].offset += phase * rows->output_stride;
    job->operands[GEMM_RESIDUAL].offset += phase * rows->residual_stride;
    rows->size = ceil_div(axis->output - phase, axis->stride);
    rows->first = (position - tap * axis->dilation) / axis->stride;
    rows->taps = has_taps ? ceil_div(axis->kernel - tap, period) : 0;
    rows->dilation = -axis->dilation / common;
    rows->tap_stride *= period;
    rows->output_stride *= axis->stride;
    rows->residual_stride *= axis->stride;
}

/* The last axis's phases fill vectors better than fewer output channels do, so the two change places. */
static void make_phases_columns(gemm_job *job) {
    gemm_shape *shape = &job->shape;
    gemm_batch *batch = &job->batches[job->batch_rank - 1];
    const gemm_batch phases = *batch;
    if (job->packed || job->depthwise || shape->columns >= PANEL_COLUMNS || phases.size <= shape->columns)
        return;
    batch->size = shape->columns;
    shape->columns = phases.size;
    for (int32_t k = 0; k < GEMM_OPERANDS; k++) {
        batch->strides[k] = shape->column_strides[k];
        shape->column_strides[k] = phases.strides[k];
    }
    shape->panel_stride = PANEL_COLUMNS * phases.strides[GEMM_WEIGHTS];
}

dlp_status dlpi_conv_add_phases(gemm_call *call, const conv_geometry *geometry, const gemm_job *whole) {
    int64_t phases[WINDOW_AXES] = {0};
    for (bool is_last = false; !is_last;) {
        gemm_job job = *whole;
        is_last = true;
        for (int32_t i = 0; i < geometry->spatial_rank; i++) {
            const conv_axis *axis = &geometry->axes[i];
            const int64_t count = count_like_phases(axis, phases[i]);
            select_phases(axis, phases[i], count, &job.shape.rows[i + 1], &job);
            if (is_last)
                phases[i] = (phases[i] + count) % min_i64(axis->stride, axis->output);
            is_last &= phases[i] == 0;
        }
        make_phases_columns(&job);
        TRY(dlpi_conv_add_regions(call, &job));
    }
    return DLP_OK;
}
