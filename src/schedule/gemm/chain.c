#include "schedule/gemm/chain.h"

#include "base/integer.h"

enum {
    /* All in multiplications. A launch ends with a wait for every thread. */
    LAUNCH_WORK = 1 << 18,
    /* An output that goes through the outer caches, beyond what it costs in a window. */
    SPILL_WORK = 6,
    /* A band fetches the weights again. */
    WEIGHT_WORK = 8,
};

static bool can_go_in_bands(const chain_stage *stage) {
    const gemm_path path = stage->path;
    return (path == PATH_TILES || path == PATH_DEPTHWISE || path == PATH_INTEGER_TILES ||
            path == PATH_INTEGER_DEPTHWISE) &&
           stage->grid->batch_count == 1 && stage->grid->tap_count > 0;
}

/* 0 unless the rows of the output follow each other with no gaps. */
static int64_t output_pitch(const gemm_shape *shape) {
    const int64_t pitch = shape->columns * shape->column_strides[GEMM_OUTPUT];
    int64_t stride = pitch;
    for (int32_t i = ROW_AXES - 1; i >= 0; stride *= shape->rows[i--].size)
        if (shape->rows[i].size > 1 && shape->rows[i].output_stride != stride)
            return 0;
    return pitch;
}

/* Whether the places of the input are the rows of `before`, in order. */
static bool reads_rows(const gemm_shape *shape, const chain_stage *before) {
    int64_t stride = before->pitch;
    for (int32_t i = ROW_AXES - 1; i >= 0; stride *= shape->rows[i--].extent)
        if ((shape->rows[i].extent > 1 && shape->rows[i].input_stride != stride) ||
            shape->rows[i].dilation < 1)
            return false;
    const int64_t across = shape->column_strides[GEMM_INPUT];
    return before->pitch > 0 && stride == before->pitch * before->grid->row_count && across >= 0 &&
           shape->input_channel_stride >= 0 &&
           (shape->channels - 1) * shape->input_channel_stride + (shape->columns - 1) * across <
               before->pitch;
}

/* The first place of the input that this row or a later one reads, or the last that it or an earlier one
 * does. */
static int64_t reach(const gemm_grid *grid, int64_t row, bool is_last) {
    int64_t place = 0;
    int64_t inner_rows = grid->row_count;
    bool takes_all = false;
    for (int32_t i = 0; i < ROW_AXES; i++) {
        const gemm_row_axis *axis = &grid->shape.rows[i];
        inner_rows /= axis->size;
        const int64_t corner = axis->first + row / inner_rows % axis->size * axis->step;
        const int64_t at =
            takes_all ? is_last * axis->extent : corner + is_last * (axis->taps - 1) * axis->dilation;
        place = place * axis->extent + clamp_i64(at, 0, axis->extent - 1);
        takes_all |= axis->taps > 1 || axis->first != 0 || (axis->size - 1) * axis->step >= axis->extent;
    }
    return place;
}

static void locate_lines(const chain_plan *plan, int64_t part, int64_t parts, row_range *rows) {
    const int32_t last = plan->stage_count - 1;
    const int64_t count = plan->stages[last].grid->row_count;
    const int64_t lines = ceil_div(count, plan->line_rows);
    rows[last] = (row_range){share_start(lines, part, parts) * plan->line_rows,
                             min_i64(share_start(lines, part + 1, parts) * plan->line_rows, count)};
    for (int32_t i = last; i > 0; i--)
        rows[i - 1] = (row_range){reach(plan->stages[i].grid, rows[i].first, false),
                                  reach(plan->stages[i].grid, rows[i].end - 1, true) + 1};
}

void dlpi_chain_locate(const chain_plan *plan, int64_t band, row_range rows[CHAIN_MAX_STAGES]) {
    locate_lines(plan, band, plan->bands, rows);
}

/* Gives each window room for its largest band, and returns the bytes of all. */
static int64_t place_windows(chain_plan *plan) {
    int64_t most[CHAIN_MAX_STAGES] = {0};
    for (int64_t band = 0; band < plan->bands; band++) {
        row_range rows[CHAIN_MAX_STAGES];
        dlpi_chain_locate(plan, band, rows);
        for (int32_t i = 0; i < plan->stage_count; i++)
            most[i] = max_i64(most[i], rows[i].end - rows[i].first);
    }
    int64_t bytes = 0;
    for (int32_t i = 0; i < plan->stage_count - 1; i++) {
        plan->stages[i].window_offset = bytes;
        bytes += round_up(most[i] * plan->stages[i].pitch, LINE_BYTES);
    }
    return bytes;
}

/* Takes about the fewest bands whose windows fit, and as many for each thread. */
static bool cut_bands(int64_t threads, chain_plan *plan) {
    const int64_t lines = ceil_div(plan->stages[plan->stage_count - 1].grid->row_count, plan->line_rows);
    const int64_t bytes = plan->stages[0].pitch * plan->stages[0].grid->row_count;
    for (int64_t each = ceil_div(bytes, threads * CHAIN_WINDOW_BYTES);; each += each / 8 + 1) {
        plan->bands = min_i64(each * threads, lines);
        if (place_windows(plan) <= CHAIN_WINDOW_BYTES)
            return true;
        if (plan->bands == lines)
            return false;
    }
}

static double stage_work(const chain_stage *stage, int64_t rows, int64_t bands) {
    const double depth = (double)(stage->grid->tap_count * stage->grid->shape.channels);
    return (double)stage->grid->shape.columns *
           ((double)rows * (depth + WEIGHT_WORK) + (double)bands * depth * WEIGHT_WORK);
}

/* Threads compute the halo between them twice, and cannot share a line. */
static bool saves_time(const chain_plan *plan, int64_t threads) {
    const int64_t sharers = min_i64(threads, plan->bands);
    double apart = (double)(plan->stage_count - 1) * LAUNCH_WORK * (threads > 1);
    for (int32_t i = 0; i < plan->stage_count; i++) {
        const gemm_grid *grid = plan->stages[i].grid;
        const double spilt = i + 1 < plan->stage_count ? (double)(grid->row_count * grid->shape.columns) : 0;
        apart += (stage_work(&plan->stages[i], grid->row_count, grid->row_blocks) + spilt * SPILL_WORK) /
                 (double)threads;
    }
    for (int64_t thread = 0; thread < sharers; thread++) {
        row_range rows[CHAIN_MAX_STAGES];
        locate_lines(plan, thread, sharers, rows);
        double work = 0;
        for (int32_t i = 0; i < plan->stage_count; i++)
            work += stage_work(&plan->stages[i], rows[i].end - rows[i].first, plan->bands / sharers);
        if (work >= apart)
            return false;
    }
    return true;
}

bool dlpi_chain_plan(int64_t threads, chain_plan *plan) {
    plan->line_rows = TILE_ROWS;
    for (int32_t i = 0; i < plan->stage_count; i++) {
        chain_stage *stage = &plan->stages[i];
        const gemm_shape *shape = &stage->grid->shape;
        if (!can_go_in_bands(stage) || (i > 0 && !reads_rows(shape, stage - 1)))
            return false;
        stage->pitch = output_pitch(shape);
        if (shape->rows[WINDOW_AXES].size < stage->grid->row_count)
            plan->line_rows = shape->rows[WINDOW_AXES].size;
    }
    return cut_bands(threads, plan) && saves_time(plan, threads);
}
