#include "schedule/gemm/stencil.h"

#include "base/error.h"
#include "base/integer.h"
#include "schedule/gemm/plan.h"

#include <stdlib.h>
#include <string.h>

enum {
    Y = WINDOW_AXES - 2,
    X = WINDOW_AXES - 1,
    /* What the first-level cache has room for, and a share of the second. */
    SLICE_FLOATS = 6144,
    SUM_FLOATS = 24576,
    LEAST_DEPTH = 32, /* of a slice, or keeping its sums would take longer than making them */
    BLOCK_OUTPUTS = 8,
    LINE_CHANNELS = 16,
    BLOCKS_PER_THREAD = 4,
    SLICED_THREADS = 2, /* a slice suits the blocks of this many */
};

/* A tap, by its distance from the axis's `low`. `length` is that of the subfilter which it starts. */
typedef struct axis_tap {
    int64_t distance, weights, length;
} axis_tap;

static void find_channels(const gemm_job *job, stencil_plan *plan) {
    const gemm_shape *shape = &job->shape;
    const gemm_batch *batch = &job->batches[0];
    const bool is_narrow = shape->group_columns > 1;
    plan->inputs = shape->channels;
    plan->outputs = job->depthwise ? batch->size : is_narrow ? shape->group_columns : shape->columns;
    plan->groups = batch->size * shape->columns / plan->outputs;
    for (int32_t k = GEMM_OUTPUT; k < GEMM_OPERANDS; k++)
        plan->channel_strides[k] = (job->depthwise ? batch->strides : shape->column_strides)[k];
    plan->channel_strides[GEMM_INPUT] = shape->input_channel_stride;
    plan->channel_strides[GEMM_WEIGHTS] = shape->weight_channel_stride;
    *(job->depthwise ? &plan->output_stride : &plan->group_stride) = batch->strides[GEMM_WEIGHTS];
    plan->group_columns = job->depthwise || is_narrow ? shape->group_columns : 0;
    plan->output_columns = !job->depthwise;
    plan->column_stride = shape->column_strides[GEMM_WEIGHTS];
    plan->panel_stride = shape->panel_stride;
}

/* Those of one phase that ever read the input, in the order of their distances. Returns how many. */
static int64_t list_taps(const stencil_axis *axis, bool transposed, int64_t phase, axis_tap *taps) {
    const gemm_row_axis *rows = &axis->rows;
    int64_t count = 0;
    for (int64_t i = 0; i < rows->taps; i++) {
        const int64_t tap = transposed ? rows->taps - 1 - i : i;
        const int64_t place = rows->first + tap * rows->dilation;
        const int64_t at = transposed ? (phase - place) / axis->phases : place;
        if ((!transposed || at * axis->phases == phase - place) && at < rows->extent &&
            at >= -(axis->positions - 1) * rows->step)
            taps[count++] = (axis_tap){at - axis->low, tap * rows->tap_stride, 1};
    }
    return count;
}

static void measure_axis(stencil_axis *axis, bool transposed, axis_tap *taps) {
    int64_t low = INT64_MAX;
    int64_t high = INT64_MIN;
    for (int64_t phase = 0; phase < axis->phases; phase++) {
        const int64_t count = list_taps(axis, transposed, phase, taps);
        low = count > 0 ? min_i64(low, taps[0].distance) : low;
        high = count > 0 ? max_i64(high, taps[count - 1].distance) : high;
    }
    const int64_t reach = low <= high ? high - low : 0;
    axis->low = low <= high ? low : 0;
    axis->strands = min_i64(axis->rows.step, reach + 1);
    axis->halo = reach / axis->rows.step;
}

/* Sets the strides for the present blocks, unless they are too large. */
static bool lay_out(stencil_plan *plan, int64_t lanes, int64_t most_staged, int64_t most_sums) {
    int64_t staged = 1;
    int64_t sums = 1;
    for (int32_t i = X; i >= 0; i--) {
        stencil_axis *axis = &plan->axes[i];
        if (axis->halo > most_staged || axis->strands > most_staged || staged > most_staged)
            return false;
        axis->blocks = ceil_div(axis->positions, axis->block);
        axis->staged_stride = staged;
        axis->strand_stride = staged * round_up(axis->block + axis->halo, i == X ? lanes : 1);
        axis->sum_stride = sums;
        staged = axis->strand_stride * axis->strands;
        sums *= axis->block;
    }
    plan->staged_floats = staged;
    plan->sum_floats = sums;
    plan->blocks = plan->images.size * ceil_div(plan->groups, plan->block_groups) *
                   ceil_div(plan->outputs, plan->block_outputs) * plan->axes[0].blocks *
                   plan->axes[Y].blocks * plan->axes[X].blocks;
    return staged <= most_staged && sums <= most_sums;
}

/* The time of a tap for one output, in that of a multiply-add with full vectors. */
static double tap_cost(const stencil_plan *plan, int64_t lanes, bool runs_down) {
    const stencil_axis *x = &plan->axes[X];
    const stencil_axis *y = &plan->axes[Y];
    const stencil_axis *along = runs_down ? y : x;
    const int64_t pitch = (runs_down ? 1 : lanes) * along->rows.step * along->phases;
    const int64_t length = pitch % along->rows.dilation ? 1 : along->rows.taps * along->rows.dilation / pitch;
    const double filled = (double)round_up(x->positions, runs_down ? lanes : STENCIL_VECTORS * lanes) *
                          (double)round_up(y->positions, runs_down ? STENCIL_VECTORS : 1);
    return filled / (double)x->positions / (double)y->positions *
           (1 + 1 / (double)clamp_i64(length, 1, LONGEST_SUBFILTER));
}

/* Compares the time of an output with what vectors of channels would take, with their copies of planes. */
static bool pays(const gemm_job *job, const stencil_plan *plan, int64_t lanes, double depth) {
    const int64_t width = dlpi_gemm_width(&plan->epilogue, GEMM_INPUT);
    const bool reads_planes = plan->axes[X].rows.input_stride == width;
    const bool writes_planes = plan->axes[X].rows.output_stride == width;
    const bool shares_vectors = job->depthwise || job->shape.group_columns > 1;
    const int64_t columns = job->shape.columns;
    const bool fills_vectors = columns >= lanes && (!job->depthwise || plan->outputs == 1);
    if (fills_vectors && (shares_vectors ? !reads_planes && !writes_planes : !reads_planes || !writes_planes))
        return false;
    const double inputs = (double)plan->inputs / (double)plan->outputs / (double)plan->phases;
    const double own = depth * tap_cost(plan, lanes, plan->tiles_run_down) +
                       inputs * (reads_planes ? 4 : 12) + (writes_planes ? 4 : 16);
    const double idle = (double)round_up(columns, lanes) / (double)columns;
    const double per_tap = shares_vectors ? (fills_vectors ? 2 : 16) : columns <= lanes ? 2 : 1.1;
    gemm_job copied = *job;
    copied.shape.input_channel_stride = width;
    const double saved = !dlpi_winograd_applies(&copied) || plan->inputs < PANEL_COLUMNS ? 1
                         : columns > lanes                                               ? 0.6
                                                                                         : 0.35;
    return own <
           (depth * per_tap * saved + 8) * idle + inputs * (reads_planes ? 12 : 0) + (writes_planes ? 12 : 0);
}

static int64_t wanted_blocks(double work, int64_t threads) {
    return min_i64(dlpi_gemm_tasks(work, threads), threads * BLOCKS_PER_THREAD);
}

static bool lay_out_grains(stencil_plan *plan, int64_t lanes, int64_t most_staged, int64_t most_sums) {
    for (int32_t i = 0; i < WINDOW_AXES; i++)
        plan->axes[i].block = plan->axes[i].grain;
    return lay_out(plan, lanes, most_staged, most_sums);
}

/* From the last axis on, while they fit the caches and the threads have enough. */
static void lengthen_blocks(stencil_plan *plan, int64_t lanes, int64_t most_staged, int64_t most_sums,
                            int64_t least_blocks) {
    lay_out_grains(plan, lanes, most_staged, most_sums);
    least_blocks = min_i64(least_blocks, plan->blocks);
    for (int32_t i = X; i >= 0; i--) {
        stencil_axis *axis = &plan->axes[i];
        int64_t fits = 1;
        for (int64_t most = min_i64(ceil_div(axis->positions, axis->grain), most_sums); fits < most;) {
            const int64_t grains = (fits + most + 1) / 2;
            axis->block = grains * axis->grain;
            if (lay_out(plan, lanes, most_staged, most_sums) && plan->blocks >= least_blocks)
                fits = grains;
            else
                most = grains - 1;
        }
        axis->block =
            round_up(ceil_div(axis->positions, ceil_div(axis->positions, fits * axis->grain)), axis->grain);
    }
    lay_out(plan, lanes, most_staged, most_sums);
}

static bool cut_blocks(stencil_plan *plan, int64_t lanes, int64_t taps, double work, int64_t threads) {
    const int64_t width = dlpi_gemm_width(&plan->epilogue, GEMM_INPUT);
    const int64_t channels = plan->groups * plan->inputs;
    plan->transposes_input = plan->channel_strides[GEMM_INPUT] == width && channels >= lanes;
    plan->transposes_output = plan->channel_strides[GEMM_OUTPUT] == width && plan->phases == 1 &&
                              plan->groups * plan->outputs >= lanes;
    plan->block_outputs = ceil_div(plan->outputs, ceil_div(plan->outputs, BLOCK_OUTPUTS));
    /* Neighbouring groups that share cache lines share a block. */
    const bool shares_lines = plan->axes[X].rows.input_stride != width || plan->transposes_output;
    plan->block_groups = shares_lines && plan->block_outputs == plan->outputs
                             ? clamp_i64(LINE_CHANNELS / plan->inputs, 1, plan->groups)
                             : 1;
    const int64_t least_slice =
        min_i64(plan->inputs, shares_lines ? LINE_CHANNELS
                                           : clamp_i64(LEAST_DEPTH * plan->phases / taps, 4, LINE_CHANNELS));
    const int64_t planes = plan->block_groups * least_slice;
    const int64_t sum_planes = plan->block_groups * plan->block_outputs * plan->phases;
    if (taps * least_slice > STENCIL_MAX_WEIGHTS ||
        !lay_out_grains(plan, lanes, STENCIL_MAX_FLOATS / planes, STENCIL_MAX_FLOATS / sum_planes))
        return false;

    const int64_t most_staged =
        clamp_i64(4 * plan->staged_floats, SLICE_FLOATS / planes, STENCIL_MAX_FLOATS / planes);
    const int64_t most_sums = max_i64(SUM_FLOATS / sum_planes, plan->sum_floats);
    /* The order of the sums follows from the slice, so it must not depend on the device's threads. */
    lengthen_blocks(plan, lanes, most_staged, most_sums, wanted_blocks(work, SLICED_THREADS));
    plan->slice = plan->block_groups > 1
                      ? plan->inputs
                      : clamp_i64(min_i64(SLICE_FLOATS / plan->staged_floats, STENCIL_MAX_WEIGHTS / taps),
                                  least_slice, plan->inputs);
    const int64_t least_blocks = wanted_blocks(work, threads);
    lengthen_blocks(plan, lanes, plan->slice > least_slice ? plan->staged_floats : most_staged, most_sums,
                    least_blocks);
    /* Small planes share a block, which would take as long to start as to sum. */
    if (!shares_lines && plan->slice == plan->inputs && plan->blocks == plan->images.size * plan->groups) {
        const int64_t fitting = min_i64(SLICE_FLOATS / (plan->staged_floats * plan->inputs),
                                        SUM_FLOATS / (plan->sum_floats * sum_planes));
        plan->block_groups = clamp_i64(min_i64(fitting, plan->blocks / least_blocks), 1, plan->groups);
        lay_out(plan, lanes, most_staged, most_sums);
    }
    plan->input_pitch = plan->tiles_run_down ? plan->axes[Y].staged_stride : lanes;
    plan->sum_pitch = plan->tiles_run_down ? plan->axes[Y].sum_stride : lanes;
    return true;
}

/* Reorders the taps so that those of a subfilter follow each other. `spare` has room for as many. */
static void group_subfilters(axis_tap *taps, int64_t count, int64_t pitch, axis_tap *spare) {
    for (int64_t i = 0; i < count; i++)
        spare[i] = taps[i];
    for (int64_t first = 0; first < count; first++) {
        int64_t length = 0;
        for (int64_t i = first; i < count && (i == first || length > 0) &&
                                spare[i].distance <= spare[first].distance + length * pitch;
             i++) {
            if (spare[i].length && spare[i].distance == spare[first].distance + length * pitch) {
                spare[i].length = 0;
                taps[length++] = spare[i];
            }
        }
        for (; length > 0; length -= taps->length, taps += taps->length)
            taps->length = ceil_div(length, ceil_div(length, LONGEST_SUBFILTER));
    }
}

static int64_t staged_offset(const stencil_axis *axis, const axis_tap *tap) {
    return tap->distance % axis->rows.step * axis->strand_stride +
           tap->distance / axis->rows.step * axis->staged_stride;
}

/* Adds one phase's subfilters to the table at `used`, and returns its new end. `lists` has room for four
 * times `taps`. */
static int32_t list_subfilters(stencil_plan *plan, bool transposed, int64_t lanes, int64_t phase,
                               axis_tap *lists, int64_t taps, int32_t used) {
    const int32_t along = plan->tiles_run_down ? Y : X;
    int64_t counts[WINDOW_AXES];
    for (int64_t i = X, rest = phase; i >= 0; rest /= plan->axes[i--].phases)
        counts[i] = list_taps(&plan->axes[i], transposed, rest % plan->axes[i].phases, lists + i * taps);
    const axis_tap *grouped = lists + along * taps;
    group_subfilters(lists + along * taps, counts[along],
                     (along == X ? lanes : 1) * plan->axes[along].rows.step, lists + WINDOW_AXES * taps);
    const int32_t other = X + Y - along;
    for (int32_t length = 1; length <= LONGEST_SUBFILTER; length++) {
        int32_t count = 0;
        for (int64_t i = 0; i < counts[along]; i += grouped[i].length)
            count += grouped[i].length == length ? (int32_t)(counts[0] * counts[other]) : 0;
        plan->subfilters[phase][length - 1] = (stencil_subfilters){count, used + count * length, used};
        ptrdiff_t *weights = plan->table + used;
        ptrdiff_t *offsets = weights + (ptrdiff_t)count * length;
        used += count * (length + (int32_t)plan->slice);
        for (const axis_tap *deep = lists; count > 0 && deep < lists + counts[0]; deep++)
            for (const axis_tap *head = grouped; head < grouped + counts[along]; head += head->length)
                for (int64_t i = 0; head->length == length && i < counts[other]; i++) {
                    const axis_tap *beside = lists + other * taps + i;
                    *offsets++ = (ptrdiff_t)(staged_offset(&plan->axes[0], deep) +
                                             staged_offset(&plan->axes[along], head) +
                                             staged_offset(&plan->axes[other], beside));
                    for (int32_t k = 0; k < length; k++)
                        *weights++ = (ptrdiff_t)(deep->weights + head[k].weights + beside->weights);
                }
        for (int64_t i = 0; i < count * (plan->slice - 1); i++)
            offsets[i] = offsets[i - count] + (ptrdiff_t)plan->staged_floats;
    }
    return used;
}

/* The spatial axes end at the last place, and those without windows merge. */
static bool find_axes(const gemm_job *job, stencil_plan *plan) {
    gemm_row_axis rows[ROW_AXES];
    int64_t phases[ROW_AXES] = {1, 1, 1, 1};
    for (int32_t i = 0; i < ROW_AXES; i++)
        rows[i] = dlpi_plain_rows(1);
    plan->images = job->shape.rows[0];
    for (int32_t i = WINDOW_AXES, kept = ROW_AXES; i > 0; i--) {
        const gemm_row_axis *axis = &job->shape.rows[i];
        const int64_t own = min_i64(max_i64(job->upsampling[i - 1], 1), STENCIL_MAX_PHASES + 1);
        plan->phases *= own;
        if (axis->step > STENCIL_MAX_FLOATS)
            return false;
        if (axis->size == 1 && axis->extent == 1 && axis->taps == 1 && axis->first == 0)
            continue;
        if (kept < ROW_AXES && own * phases[kept] == 1 && dlpi_rows_continue(axis, &rows[kept])) {
            rows[kept].extent = rows[kept].size *= axis->size;
        } else {
            rows[--kept] = *axis;
            phases[kept] = own;
        }
    }
    if (plan->phases > STENCIL_MAX_PHASES)
        return false;
    plan->phases = phases[1] * phases[2] * phases[3];
    for (int32_t i = 0; i < WINDOW_AXES; i++)
        plan->axes[i] =
            (stencil_axis){rows[i + 1], phases[i + 1], ceil_div(rows[i + 1].size, phases[i + 1]), .grain = 1};
    return true;
}

static bool read_alike(const stencil_plan *plan, const stencil_subfilters *a, const stencil_subfilters *b) {
    for (int32_t i = 0; i < LONGEST_SUBFILTER; i++)
        if (a[i].count != b[i].count || memcmp(plan->table + a[i].offsets, plan->table + b[i].offsets,
                                               (size_t)a[i].count * sizeof *plan->table) != 0)
            return false;
    return true;
}

static dlp_status fill_table(const gemm_job *job, int64_t lanes, int64_t taps, axis_tap *lists,
                             stencil_plan *plan) {
    const size_t list_bytes =
        (size_t)round_up(plan->phases * (int64_t)sizeof *plan->subfilters, sizeof(int64_t));
    plan->subfilters = calloc(1, list_bytes + (size_t)(taps * (plan->slice + 1)) * sizeof *plan->table);
    if (!plan->subfilters)
        return NO_HOST_MEMORY("the table of taps");
    plan->table = (ptrdiff_t *)((uint8_t *)plan->subfilters + list_bytes);
    for (int32_t phase = 0, used = 0; phase < plan->phases; phase++)
        used = list_subfilters(plan, job->upsampling[0] > 0, lanes, phase, lists, taps, used);
    for (int64_t phase = plan->phases - 1, like = 1; phase >= 0; phase--) {
        plan->like_phases[phase] = (uint8_t)like;
        like = phase > 0 && read_alike(plan, plan->subfilters[phase - 1], plan->subfilters[phase]) ? like + 1
                                                                                                   : 1;
    }
    return DLP_OK;
}

dlp_status dlpi_stencil_plan(const gemm_job *job, int64_t lanes, int64_t threads, stencil_plan *plan) {
    *plan = (stencil_plan){.epilogue = dlpi_simplify_epilogue(job->epilogue), .phases = 1};
    find_channels(job, plan);
    const gemm_row_axis *rows = job->shape.rows;
    const int64_t taps = rows[1].taps * rows[2].taps * rows[3].taps;
    if (plan->inputs == 0 || taps > STENCIL_MAX_WEIGHTS || !find_axes(job, plan))
        return DLP_OK;
    plan->tiles_run_down = tap_cost(plan, lanes, true) < tap_cost(plan, lanes, false);
    plan->axes[X].grain = plan->tiles_run_down ? lanes : STENCIL_VECTORS * lanes;
    plan->axes[Y].grain = plan->tiles_run_down ? STENCIL_VECTORS : 1;
    const double depth = (double)plan->inputs * (double)taps / (double)plan->phases;
    if (!pays(job, plan, lanes, depth))
        return DLP_OK;

    axis_tap *lists = malloc((size_t)taps * (WINDOW_AXES + 1) * sizeof *lists);
    if (!lists)
        return NO_HOST_MEMORY("the table of taps");
    double work =
        (double)plan->images.size * (double)(plan->groups * plan->outputs) * (depth + STENCIL_VECTORS);
    for (int32_t i = 0; i < WINDOW_AXES; i++) {
        measure_axis(&plan->axes[i], job->upsampling[0] > 0, lists);
        work *= (double)plan->axes[i].rows.size;
    }
    dlp_status status = DLP_OK;
    if (cut_blocks(plan, lanes, taps, work, threads))
        status = fill_table(job, lanes, taps, lists, plan);
    plan->tasks = min_i64(dlpi_gemm_tasks(work, threads), plan->blocks);
    free(lists);
    return status;
}
