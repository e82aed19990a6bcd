#include "schedule/gemm/thin.h"

#include "base/integer.h"

#include <string.h>

enum {
    SMALL_MAX_VECTORS = 96, /* of a small matrix of weights */
    LEAST_DEEP_PART = 2048,
    MOST_DEEP_PARTS = 64,
    MOST_DOT_VECTORS = 4,
    LEAST_DOTS = 16,
    DOT_BLOCKS_PER_THREAD = 4,
    /* Fetching a float from memory takes about as long as this many multiplications. */
    FETCH_WORK = 8,
};

/* Makes `inner` the two axes together, if it can. */
static bool merge_axes(const gemm_batch *outer, gemm_batch *inner) {
    if (inner->size == 1) {
        *inner = *outer;
        return true;
    }
    for (int32_t k = 0; outer->size > 1 && k < GEMM_OPERANDS; k++)
        if (outer->strides[k] != inner->size * inner->strides[k])
            return false;
    inner->size *= outer->size;
    return true;
}

/* False unless the job is a plain product with one axis of rows. */
static bool find_axes(const gemm_job *job, thin_plan *plan) {
    const gemm_shape *shape = &job->shape;
    for (int32_t i = ROW_AXES - 1; i >= 0; i--) {
        const gemm_row_axis *axis = &shape->rows[i];
        const gemm_batch rows = {axis->size,
                                 {[GEMM_INPUT] = axis->input_stride,
                                  [GEMM_OUTPUT] = axis->output_stride,
                                  [GEMM_RESIDUAL] = axis->residual_stride}};
        if (!dlpi_rows_are_plain(axis) || !merge_axes(&rows, &plan->rows))
            return false;
    }
    for (int32_t i = job->batch_rank - 1; i >= 0; i--)
        if (job->batches[i].size > 1 &&
            (plan->batch_rank == 0 || !merge_axes(&job->batches[i], &plan->batches[plan->batch_rank - 1])))
            plan->batches[plan->batch_rank++] = job->batches[i];
    plan->channels = (gemm_batch){
        shape->channels,
        {[GEMM_INPUT] = shape->input_channel_stride, [GEMM_WEIGHTS] = shape->weight_channel_stride}};
    plan->columns.size = shape->columns;
    plan->panel_stride = shape->panel_stride;
    memcpy(plan->columns.strides, shape->column_strides, sizeof shape->column_strides);
    return shape->channels > 0;
}

static bool steps_by(const gemm_batch *axis, int32_t operand, int64_t elements, const thin_plan *plan) {
    return axis->size == 1 || axis->strides[operand] == elements * dlpi_gemm_width(&plan->epilogue, operand);
}

static bool steps_outputs_by(const gemm_batch *axis, int64_t elements, const thin_plan *plan) {
    const bool has_residual = plan->epilogue.residual_first || plan->epilogue.residual_last;
    return steps_by(axis, GEMM_OUTPUT, elements, plan) &&
           (!has_residual || steps_by(axis, GEMM_RESIDUAL, elements, plan));
}

static bool outputs_are_dense(const thin_plan *plan) {
    return steps_outputs_by(&plan->columns, 1, plan) &&
           steps_outputs_by(&plan->rows, plan->columns.size, plan);
}

static bool cut_small(thin_plan *plan, int64_t lanes) {
    const int64_t channels = plan->channels.size;
    const int64_t side = max_i64(channels, plan->columns.size);
    if (side > LONGEST_SMALL_SIDE || !outputs_are_dense(plan) ||
        !steps_by(&plan->channels, GEMM_INPUT, 1, plan) || !steps_by(&plan->rows, GEMM_INPUT, channels, plan))
        return false;
    if (plan->columns.size == 1 && channels >= PANEL_COLUMNS)
        return false; /* these are dot products */
    /* Tiles load less, which makes up for their cost in a tall, wide matrix of whole panels. */
    const int64_t vectors = channels * ceil_div(plan->columns.size, lanes);
    if (plan->rows.size > LONGEST_SMALL_SIDE / 2
            ? (plan->columns.size % PANEL_COLUMNS == 0 && plan->columns.size > 2 * lanes) ||
                  vectors > LONGEST_SMALL_SIDE
            : vectors > SMALL_MAX_VECTORS || plan->rows.size < side / 4)
        return false;
    const gemm_batch *inner = &plan->batches[0];
    if (plan->batch_rank > 0 && steps_by(inner, GEMM_INPUT, plan->rows.size * channels, plan) &&
        steps_outputs_by(inner, plan->rows.size * plan->columns.size, plan) && !inner->strides[GEMM_BIAS] &&
        !inner->strides[GEMM_SLOPES]) {
        plan->matrices = *inner;
        plan->batches[0].size = 1;
    }
    plan->joins_rows = true;
    /* An input that is read once and where it lies need not fit the cache. */
    const bool streams = plan->columns.size <= lanes && channels > 4 && !plan->epilogue.is_float16;
    const int64_t most_rows =
        THIN_BLOCK_FLOATS / (streams ? max_i64(plan->columns.size, channels / 8) : side);
    plan->block_length = min_i64(plan->rows.size, most_rows / lanes * lanes);
    plan->block_matrices =
        plan->block_length < plan->rows.size ? 1 : max_i64(THIN_BLOCK_FLOATS / side / plan->block_length, 1);
    plan->parts =
        ceil_div(plan->matrices.size, plan->block_matrices) * ceil_div(plan->rows.size, plan->block_length);
    return true;
}

/* The parts do not depend on the threads, and so neither does the result. */
static bool cut_deep(thin_plan *plan, int64_t lanes) {
    const int64_t width = dlpi_gemm_width(&plan->epilogue, GEMM_WEIGHTS);
    const bool shares_vectors = 2 * plan->channels.strides[GEMM_WEIGHTS] <= lanes * width;
    const int64_t most_rows = plan->columns.size == 1 ? 4 : shares_vectors ? DEEP_MAX_ROWS : 2 * TILE_ROWS;
    if (plan->batch_rank > 0 || plan->channels.size < LEAST_DEEP_PART || plan->columns.size > lanes ||
        plan->rows.size > most_rows || !steps_by(&plan->channels, GEMM_INPUT, 1, plan) ||
        !steps_by(&plan->columns, GEMM_WEIGHTS, 1, plan) ||
        plan->channels.strides[GEMM_WEIGHTS] < plan->columns.size * width)
        return false;
    plan->block_length = max_i64(LEAST_DEEP_PART, ceil_div(plan->channels.size, MOST_DEEP_PARTS));
    plan->parts = ceil_div(plan->channels.size, plan->block_length);
    return true;
}

/* The few rows or columns are staged, and the many are read once, where they lie. */
static bool cut_dots(thin_plan *plan, int64_t lanes, int64_t wanted) {
    const bool has_few_rows = plan->rows.size < plan->columns.size;
    const int64_t few = min_i64(plan->rows.size, plan->columns.size);
    const int64_t many = max_i64(plan->rows.size, plan->columns.size);
    if (few > MOST_DOT_VECTORS || many < LEAST_DOTS || plan->channels.size < few * PANEL_COLUMNS ||
        plan->channels.size > DOTS_MAX_FLOATS / few - lanes ||
        !steps_by(&plan->channels, has_few_rows ? GEMM_WEIGHTS : GEMM_INPUT, 1, plan))
        return false;
    plan->has_few_rows = has_few_rows;
    plan->joins_rows = !has_few_rows && outputs_are_dense(plan);
    plan->block_length = clamp_i64(ceil_div(many, wanted), LEAST_DOTS, THIN_BLOCK_FLOATS / few);
    plan->parts = ceil_div(many, plan->block_length);
    return true;
}

/* Wide blocks read the weights in long runs, so there are no more than the threads need. */
static bool cut_row(thin_plan *plan, int64_t lanes, int64_t wanted) {
    const int64_t columns = plan->columns.size;
    if (plan->rows.size > 1 || columns < lanes || !steps_by(&plan->columns, GEMM_WEIGHTS, 1, plan))
        return false;
    const int64_t parts = round_up(ceil_div(columns, THIN_BLOCK_FLOATS - lanes), wanted);
    plan->parts = min_i64(parts, max_i64(columns / (2 * lanes), 1));
    return true;
}

gemm_path dlpi_thin_plan(const gemm_job *job, int64_t lanes, int64_t threads, thin_plan *plan) {
    *plan = (thin_plan){dlpi_simplify_epilogue(job->epilogue), .matrices.size = 1, .rows.size = 1};
    const gemm_variant *variant = &job->variant;
    if (job->format.bits || job->depthwise || job->shape.group_columns > 1 || variant->rows ||
        variant->columns || variant->depth || variant->group || !find_axes(job, plan))
        return PATH_TILES;
    int64_t batches = 1;
    for (int32_t i = 0; i < plan->batch_rank; i++)
        batches *= plan->batches[i].size;
    const double rows = (double)plan->rows.size;
    const double channels = (double)plan->channels.size;
    const double columns = (double)plan->columns.size;
    const int64_t tasks = dlpi_gemm_tasks(
        (double)batches * FETCH_WORK * (rows * (channels + columns) + channels * columns), threads);
    const int64_t sharers = batches % threads == 0 || batches > 4 * threads ? 1 : min_i64(tasks, threads);
    gemm_path path = PATH_TILES;
    if (cut_deep(plan, lanes))
        path = PATH_DEEP;
    else if (cut_dots(plan, lanes, ceil_div(min_i64(tasks, threads * DOT_BLOCKS_PER_THREAD), batches)))
        path = PATH_DOTS;
    else if (cut_small(plan, lanes))
        path = PATH_SMALL;
    else if (!job->packed && cut_row(plan, lanes, sharers))
        path = PATH_ROW;
    plan->blocks = batches / plan->matrices.size * plan->parts;
    plan->tasks = min_i64(tasks, plan->blocks);
    return path;
}
