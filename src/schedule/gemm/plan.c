#include "schedule/gemm/plan.h"

#include "base/error.h"
#include "base/integer.h"

#include <dlprim/activation.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_TASKS_PER_THREAD = 32,
    /* In multiplications: a few microseconds, which is what waking a thread costs. */
    LEAST_TASK_WORK = 1 << 17,
};

bool dlpi_rows_are_plain(const gemm_row_axis *axis) {
    return axis->taps == 1 && axis->first == 0 && axis->step == 1 && axis->size <= axis->extent;
}

bool dlpi_rows_continue(const gemm_row_axis *outer, const gemm_row_axis *inner) {
    return dlpi_rows_are_plain(outer) && dlpi_rows_are_plain(inner) &&
           outer->input_stride == inner->size * inner->input_stride &&
           outer->output_stride == inner->size * inner->output_stride &&
           outer->residual_stride == inner->size * inner->residual_stride;
}

/* Makes the last axis as long as it can be. */
static void merge_rows(gemm_row_axis rows[ROW_AXES]) {
    int32_t kept = ROW_AXES;
    for (int32_t i = ROW_AXES - 1; i >= 0; i--) {
        const gemm_row_axis axis = rows[i];
        rows[i] = dlpi_plain_rows(1);
        if (dlpi_rows_are_plain(&axis) && axis.size == 1)
            continue;
        if (kept < ROW_AXES && dlpi_rows_continue(&axis, &rows[kept]))
            rows[kept].extent = rows[kept].size *= axis.size;
        else
            rows[--kept] = axis;
    }
}

static void find_inside(const gemm_row_axis *axis, int64_t *begin, int64_t *end) {
    const int64_t reach = (axis->taps - 1) * axis->dilation;
    const int64_t low = axis->first + min_i64(reach, 0);
    const int64_t high = axis->first + max_i64(reach, 0);
    *begin = ceil_div(max_i64(-low, 0), axis->step);
    *end = ceil_div(max_i64(axis->extent - high, 0), axis->step);
}

gemm_epilogue dlpi_simplify_epilogue(gemm_epilogue epilogue) {
    if (epilogue.activation == DLP_IDENTITY || epilogue.activation == DLP_RELU) {
        epilogue.alpha = epilogue.activation == DLP_RELU ? 0 : -INFINITY;
        epilogue.beta = INFINITY;
        epilogue.activation = DLP_CLIP;
    }
    return epilogue;
}

int64_t dlpi_gemm_tasks(double work, int64_t threads) {
    const int64_t most = threads * MOST_TASKS_PER_THREAD;
    if (threads == 1 || work < 2.0 * LEAST_TASK_WORK)
        return 1;
    return work < (double)most * LEAST_TASK_WORK ? (int64_t)(work / LEAST_TASK_WORK) : most;
}

static gemm_tap locate_tap(const gemm_shape *shape, int64_t index) {
    gemm_tap tap = {0};
    for (int32_t i = WINDOW_AXES - 1; i >= 0; i--) {
        const gemm_row_axis *axis = &shape->rows[i + 1];
        tap.shifts[i] = index % axis->taps * axis->dilation;
        tap.input += tap.shifts[i] * axis->input_stride;
        tap.weights += index % axis->taps * axis->tap_stride;
        index /= axis->taps;
    }
    return tap;
}

dlp_status dlpi_gemm_plan(const gemm_job *job, size_t zeros, gemm_plan *plan) {
    *plan = (gemm_plan){.grid = {.epilogue = dlpi_simplify_epilogue(job->epilogue),
                                 .shape = job->shape,
                                 .batch_count = 1,
                                 .row_count = 1}};
    gemm_grid *grid = &plan->grid;
    merge_rows(grid->shape.rows);
    grid->tap_count = job->shape.channels > 0;
    for (int32_t i = 0; i < ROW_AXES; i++) {
        grid->row_count *= grid->shape.rows[i].size;
        grid->tap_count *= grid->shape.rows[i].taps;
    }
    for (int32_t i = 0; i < WINDOW_AXES; i++)
        find_inside(&grid->shape.rows[i + 1], &grid->inside_begin[i], &grid->inside_end[i]);

    if (grid->tap_count > INT32_MAX / (int64_t)sizeof(gemm_tap))
        return FAIL(DLP_UNSUPPORTED, "a kernel of %" PRId64 " taps is too large", grid->tap_count);
    const size_t most_bytes = sizeof job->batches + (size_t)grid->tap_count * sizeof(gemm_tap);
    plan->table = calloc(most_bytes / sizeof(int64_t) + zeros, sizeof(int64_t));
    if (!plan->table)
        return NO_HOST_MEMORY("the table of taps");
    gemm_batch *batches = (gemm_batch *)plan->table;
    for (int32_t i = 0; i < job->batch_rank; i++) {
        if (job->batches[i].size > 1)
            batches[grid->batch_rank++] = job->batches[i];
        grid->batch_count *= job->batches[i].size;
    }
    gemm_tap *taps = (gemm_tap *)(batches + grid->batch_rank);
    for (int64_t i = 0; i < grid->tap_count; i++)
        taps[i] = locate_tap(&grid->shape, i);
    plan->table_count = (size_t)((int64_t *)(taps + grid->tap_count) - plan->table) + zeros;
    return DLP_OK;
}

bool dlpi_gemm_is_unpadded(const gemm_grid *grid) {
    for (int32_t i = 0; i < WINDOW_AXES; i++)
        if (grid->inside_begin[i] > 0 || grid->inside_end[i] < grid->shape.rows[i + 1].size)
            return false;
    return true;
}
