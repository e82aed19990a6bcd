#include "schedule/reduce/plan.h"

#include "base/element.h"
#include "base/integer.h"
#include "primitive/backend.h"

#include <string.h>

enum {
    WIDEST_VECTOR = 16,
    GPU_VECTOR = 4,
    FIRST_CACHE_ELEMENTS = 3200,   /* of a tile that is read again, with room for its output */
    SECOND_CACHE_ELEMENTS = 32768, /* likewise; also the least that is worth a piece */
    TASK_ELEMENTS = 16384,
    LONGEST_TRANSPOSED = 20, /* a longer row fills its own vectors well enough */
    STRETCH_ELEMENTS = 1024,
    ENOUGH_TILES = 8,
    MAX_TASKS = 256,
    MAX_GPU_PIECES = 1024,
    FLOAT_POSITIONS = 1 << 24, /* arg-max counts through a piece in a float */
};

/* Innermost first. */
typedef struct axis_list {
    int32_t count;
    reduce_axis axes[REDUCE_MAX_AXES];
} axis_list;

static bool continues(const reduce_axis *inner, const reduce_axis *outer) {
    for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++)
        if (outer->strides[slot] != inner->strides[slot] * inner->size)
            return false;
    return true;
}

/* An axis along which the input repeats goes last. */
static int64_t reach(const reduce_axis *axis) {
    return axis->strides[OPERAND_SRC] != 0 ? abs_i64(axis->strides[OPERAND_SRC]) : INT64_MAX;
}

/* The kept axes or the reduced ones, sorted and merged. There is at least one. */
static axis_list list_axes(const reduce_job *job, bool reduced) {
    axis_list sorted = {0};
    for (int32_t axis = job->rank - 1; axis >= 0; axis--) {
        if (job->reduced[axis] != reduced || job->dims[axis] == 1)
            continue;
        reduce_axis added = {.size = job->dims[axis]};
        for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++)
            added.strides[slot] = job->operands[slot].strides[axis];
        int32_t place = sorted.count++;
        for (; place > 0 && reach(&sorted.axes[place - 1]) > reach(&added); place--)
            sorted.axes[place] = sorted.axes[place - 1];
        sorted.axes[place] = added;
    }
    axis_list merged = {1, {sorted.count > 0 ? sorted.axes[0] : (reduce_axis){.size = 1}}};
    for (int32_t i = 1; i < sorted.count; i++)
        if (continues(&merged.axes[merged.count - 1], &sorted.axes[i]))
            merged.axes[merged.count - 1].size *= sorted.axes[i].size;
        else
            merged.axes[merged.count++] = sorted.axes[i];
    return merged;
}

static int64_t list_elements(const axis_list *list) {
    int64_t elements = 1;
    for (int32_t i = 0; i < list->count; i++)
        elements *= list->axes[i].size;
    return elements;
}

/* Short groups of adjacent channels would waste most of a vector, so each channel becomes a row. */
static int64_t take_siblings(axis_list *kept, axis_list *reduced) {
    const reduce_axis members = reduced->axes[0];
    if (reduced->count < 2 || members.size >= 4 * (int64_t)WIDEST_VECTOR || kept->axes[0].size == 1 ||
        !continues(&members, &kept->axes[0]) || list_elements(reduced) <= WIDEST_VECTOR * members.size)
        return 1;
    const int64_t groups = kept->axes[0].size;
    kept->axes[0] = members;
    kept->axes[0].size *= groups;
    memmove(reduced->axes, reduced->axes + 1, (size_t)--reduced->count * sizeof *reduced->axes);
    return members.size;
}

static reduce_family family_of(reduce_op op) {
    if (op == REDUCE_SOFTMAX || op == REDUCE_LOG_SOFTMAX)
        return FAMILY_SOFTMAX;
    if (op == REDUCE_STANDARDIZE || op == REDUCE_RMS)
        return FAMILY_NORMALIZE;
    return op == REDUCE_ARG_MAX ? FAMILY_ARG_MAX : op == REDUCE_CUMSUM ? FAMILY_SCAN : FAMILY_FOLD;
}

static reduce_grid describe(const reduce_job *job, reduce_form form, reduce_axis *table) {
    const dlp_dtype dtype = job->operands[OPERAND_SRC].dtype;
    const bool is_signed = dlpi_dtype_is_signed_integer(dtype);
    int32_t epsilon_bits = 0;
    memcpy(&epsilon_bits, &job->epsilon, sizeof epsilon_bits);
    axis_list kept = list_axes(job, false);
    axis_list reduced = list_axes(job, true);
    const int64_t siblings =
        family_of(job->op) == FAMILY_NORMALIZE && form <= FORM_FASTEST ? take_siblings(&kept, &reduced) : 1;
    reduce_grid grid = {.op = job->op,
                        .family = family_of(job->op),
                        .is_float = dtype == DLP_FLOAT32 || dtype == DLP_FLOAT16,
                        .is_double = dtype == DLP_FLOAT64,
                        .is_signed = is_signed,
                        .value_bits = dtype == DLP_BOOL ? 1 : 8 * dlp_dtype_size(dtype) - is_signed,
                        .smallest = job->smallest,
                        .last_wins = job->last_wins,
                        .exclusive = job->exclusive,
                        .k = job->k,
                        .epsilon_bits = epsilon_bits,
                        .row = kept.axes[0],
                        .line = reduced.axes[0],
                        .outer_rows = kept.count - 1,
                        .outer_lines = reduced.count - 1,
                        .rows = list_elements(&kept),
                        .length = list_elements(&reduced),
                        .siblings = siblings,
                        .team = 1};
    for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++)
        grid.widths[slot] = job->operands[slot].memory ? dlp_dtype_size(job->operands[slot].dtype) : 0;
    memcpy(table, kept.axes + 1, (size_t)grid.outer_rows * sizeof *table);
    memcpy(table + grid.outer_rows, reduced.axes + 1, (size_t)grid.outer_lines * sizeof *table);
    return grid;
}

/* Roughly the elements that one access gives, along an axis. */
static int64_t vector_merit(const reduce_grid *grid, const reduce_axis *axis) {
    const bool contiguous = axis->strides[OPERAND_SRC] == grid->widths[OPERAND_SRC];
    return contiguous && axis->size >= GPU_VECTOR ? WIDEST_VECTOR + min_i64(axis->size, WIDEST_VECTOR)
                                                  : min_i64(axis->size, WIDEST_VECTOR);
}

static bool goes_across(const reduce_grid *grid) {
    if (!grid->is_float && grid->line.size < 4 * (int64_t)REDUCE_INTEGER_TILE_ROWS)
        return grid->row.size >= min_i64(grid->line.size, WIDEST_VECTOR);
    const int64_t across = vector_merit(grid, &grid->row);
    const int64_t along = vector_merit(grid, &grid->line);
    return across != along ? across > along : reach(&grid->row) < reach(&grid->line);
}

/* The typed loops have vectors only for contiguous lines, and copy any others an element at a time. */
static bool typed_goes_across(const reduce_grid *grid) {
    const int64_t width = grid->widths[OPERAND_SRC];
    if (grid->line.strides[OPERAND_SRC] == width && grid->line.size >= WIDEST_VECTOR / 2)
        return grid->line.size * width < WIDEST_VECTOR && grid->row.size > grid->line.size;
    return (grid->row.strides[OPERAND_SRC] == width && grid->row.size > 1) ||
           grid->row.size >= min_i64(grid->line.size, 4 * (int64_t)WIDEST_VECTOR);
}

/* Whether the output is contiguous along the other axis than the vectors. */
static bool writes_transposed(const reduce_grid *grid, reduce_form form) {
    const reduce_axis *other = grid->mode & MODE_ACROSS ? &grid->line : &grid->row;
    return form == FORM_NATIVE && !(grid->mode & MODE_SHORT) &&
           (grid->family == FAMILY_SOFTMAX || grid->family == FAMILY_NORMALIZE) &&
           other->strides[OPERAND_DST] == grid->widths[OPERAND_DST] && other->size >= WIDEST_VECTOR;
}

static bool is_plain(const reduce_grid *grid, reduce_form form) {
    const reduce_axis *axis = grid->mode & MODE_ACROSS ? &grid->row : &grid->line;
    const bool writes_rows = grid->family >= FAMILY_SOFTMAX;
    bool plain = grid->is_float;
    for (int32_t slot = OPERAND_SRC; slot <= (writes_rows ? OPERAND_BIAS : OPERAND_SRC); slot++) {
        const bool suits = axis->strides[slot] == 4 || (slot >= OPERAND_SCALE && axis->strides[slot] == 0) ||
                           (slot == OPERAND_DST && writes_transposed(grid, form));
        plain &= grid->widths[slot] == 0 || (grid->widths[slot] == 4 && suits);
    }
    return plain;
}

/* Whether short rows of float32 follow each other, or lie side by side. */
static bool has_short_rows(const reduce_grid *grid) {
    bool suits = grid->is_float && grid->outer_lines == 0 && grid->siblings == 1 && grid->length >= 2 &&
                 grid->length <= SHORT_ROW_LENGTH && grid->row.size >= WIDEST_VECTOR;
    for (int32_t slot = OPERAND_SRC; slot <= (grid->family >= FAMILY_SOFTMAX ? OPERAND_BIAS : OPERAND_SRC);
         slot++) {
        const int64_t stride = grid->row.strides[slot];
        const bool follow =
            grid->length <= LONGEST_TRANSPOSED && grid->line.strides[slot] == 4 && stride == 4 * grid->length;
        suits &= grid->widths[slot] == 0 ||
                 (grid->widths[slot] == 4 && (slot >= OPERAND_SCALE ? stride == 0 : follow || stride == 4));
    }
    return suits;
}

static void set_tiles(reduce_grid *grid, int64_t tile_rows) {
    grid->tile_rows = tile_rows;
    grid->tiles_per_run = ceil_div(grid->row.size, tile_rows);
    grid->tiles = grid->rows / grid->row.size * grid->tiles_per_run;
}

/* Whole vectors of rows share the work of finishing best. */
static int64_t along_tile_rows(int64_t length) {
    const int64_t fitting = clamp_i64(FIRST_CACHE_ELEMENTS / length, 1, REDUCE_TILE_ROWS);
    return fitting < WIDEST_VECTOR ? fitting : fitting / WIDEST_VECTOR * WIDEST_VECTOR;
}

static int64_t processor_tile_rows(const reduce_grid *grid, reduce_form form) {
    const int64_t length = max_i64(grid->length, 1);
    if (!grid->is_float && form != FORM_NATIVE)
        return grid->mode & MODE_ACROSS ? REDUCE_INTEGER_TILE_ROWS : 1;
    if (!(grid->mode & MODE_ACROSS) && writes_transposed(grid, form))
        return max_i64(along_tile_rows(length), WIDEST_VECTOR);
    /* Each line is finished by itself, so short ones need company even in a long row. */
    if (!(grid->mode & MODE_ACROSS))
        return max_i64(along_tile_rows(grid->is_float ? length : ceil_div(length, 4)),
                       min_i64(STRETCH_ELEMENTS / max_i64(grid->line.size, 1), WIDEST_VECTOR));
    /* Wide tiles stream best. One that is read again narrows to stay in the cache, unless it will be cut. */
    const bool reads_once = !grid->is_float || grid->family == FAMILY_FOLD || grid->family == FAMILY_SCAN;
    const int64_t fitting = SECOND_CACHE_ELEMENTS / length;
    const int64_t most =
        reads_once || fitting < WIDEST_VECTOR ? REDUCE_TILE_ROWS : clamp_i64(fitting, 64, REDUCE_TILE_ROWS);
    const int64_t tiles = ceil_div(grid->row.size, most / WIDEST_VECTOR * WIDEST_VECTOR);
    return round_up(ceil_div(grid->row.size, tiles), WIDEST_VECTOR);
}

static bool has_wide_lines(const reduce_grid *grid) {
    return (grid->mode & MODE_ACROSS) && grid->tile_rows >= 8 * (int64_t)WIDEST_VECTOR;
}

/* Both return the pieces wanted. */
static int64_t cut_for_processor(reduce_form form, reduce_grid *grid) {
    if (form == FORM_NATIVE && has_short_rows(grid)) {
        grid->mode = MODE_SHORT;
        set_tiles(grid, round_up(TASK_ELEMENTS / 2 / grid->length, WIDEST_VECTOR));
        return 1;
    }
    const bool is_typed = form == FORM_NATIVE && !grid->is_float;
    grid->mode = (is_typed ? typed_goes_across : goes_across)(grid) ? MODE_ACROSS : 0;
    grid->mode |= is_plain(grid, form) ? MODE_PLAIN : 0;
    set_tiles(grid, processor_tile_rows(grid, form));
    const int64_t pieces = min_i64(grid->tile_rows, grid->row.size) * grid->length / SECOND_CACHE_ELEMENTS;
    if (pieces < 4)
        return 1;
    /* A scan reads all its pieces but the last twice, so it takes few if its lines can be shared out. */
    if (grid->family == FAMILY_SCAN && has_wide_lines(grid) && grid->tiles < ENOUGH_TILES)
        return clamp_i64(pieces / 16 * 2, 2, MAX_TASKS);
    /* Pieces also keep the second fold of a normalisation in the cache. */
    const bool spills = grid->family == FAMILY_NORMALIZE && pieces >= 16;
    return grid->tiles < ENOUGH_TILES || spills ? min_i64(round_up(pieces, 4), MAX_TASKS) : 1;
}

static int64_t cut_for_gpu(const team_rules *rules, reduce_form form, reduce_grid *grid) {
    const bool across = !grid->is_float || (form != FORM_ALONG && goes_across(grid));
    const int64_t step = across ? 1 : GPU_VECTOR;
    grid->mode = across ? MODE_ACROSS : 0;
    set_tiles(grid, across && grid->is_float ? GPU_VECTOR : 1);
    /* Across rows, it is neighbouring teams that share a cache line, so a group must hold several. */
    const int64_t most = across ? min_i64(rules->max_team, REDUCE_MAX_TEAM / min_i64(grid->tiles_per_run, 8))
                                : rules->max_team;
    while (grid->is_float && 2 * grid->team <= most && grid->team * step < grid->line.size &&
           grid->team * step * rules->steps < grid->length &&
           (!across || grid->tiles * grid->team < rules->items))
        grid->team *= 2;
    const int64_t steps = grid->length / (grid->team * step);
    const int64_t pieces = min_i64(steps / 32, rules->items / (grid->tiles * grid->team));
    return pieces < 4 ? 1 : min_i64(pieces, MAX_GPU_PIECES);
}

static void add_phase(reduce_plan *plan, reduce_grid grid, reduce_phase phase) {
    grid.phase = phase;
    if (phase == PHASE_MERGE && grid.siblings > 1) {
        const int64_t runs = grid.rows / grid.row.size;
        grid.row.size /= grid.siblings;
        grid.tiles_per_run = ceil_div(grid.row.size, grid.tile_rows);
        grid.tiles = runs * grid.tiles_per_run;
    }
    /* Nothing comes after a scan's last piece, so its total is not needed. */
    const bool skips_last = phase == PHASE_GATHER && grid.family == FAMILY_SCAN;
    if (skips_last && has_wide_lines(&grid) && grid.tiles % 2 == 1)
        set_tiles(&grid, round_up(ceil_div(grid.row.size, grid.tiles_per_run + 1), WIDEST_VECTOR));
    grid.units = grid.tiles * (phase == PHASE_MERGE ? 1 : grid.pieces - skips_last);
    const int64_t elements = grid.rows * (phase == PHASE_MERGE ? grid.pieces : grid.length);
    grid.tasks = clamp_i64(elements / TASK_ELEMENTS, 1, min_i64(grid.units, MAX_TASKS));
    plan->phases[plan->phase_count++] = grid;
}

static void plan_top_k(reduce_grid grid, bool on_gpu, reduce_form form, reduce_plan *plan) {
    const bool packed = grid.widths[OPERAND_SRC] <= 4 && grid.length <= UINT32_MAX;
    grid.mode = !packed ? 0 : MODE_PACKED | (!on_gpu && is_plain(&grid, form) ? MODE_PLAIN : 0);
    grid.pieces = 1;
    grid.piece_length = grid.length;
    set_tiles(&grid, 1);
    add_phase(plan, grid, PHASE_WHOLE);
    const int64_t room = form == FORM_NATIVE ? 16 * TOP_K_ROOM(&grid) : grid.k * (packed ? 8 : 16);
    plan->workspace_bytes = (on_gpu ? grid.rows : plan->phases[0].tasks) * room;
}

void dlpi_reduce_plan(const reduce_job *job, const team_rules *gpu, reduce_form form, reduce_plan *plan) {
    plan->phase_count = 0;
    plan->workspace_bytes = 0;
    reduce_grid grid = describe(job, form, plan->axes);
    if (job->op == REDUCE_TOP_K) {
        plan_top_k(grid, gpu != NULL, form, plan);
        return;
    }
    int64_t pieces = gpu ? cut_for_gpu(gpu, form, &grid) : cut_for_processor(form, &grid);
    pieces = form <= FORM_FASTEST ? pieces : 1;
    if (job->op == REDUCE_ARG_MAX)
        pieces = max_i64(pieces, ceil_div(grid.length, FLOAT_POSITIONS));
    grid.piece_length = round_up(max_i64(ceil_div(grid.length, pieces), 1), WIDEST_VECTOR);
    grid.pieces = max_i64(ceil_div(grid.length, grid.piece_length), 1);
    grid.mode |= writes_transposed(&grid, form) ? MODE_TRANSPOSED : 0;
    grid.reuses_dst = job->op == REDUCE_SOFTMAX && !(grid.mode & MODE_TRANSPOSED) &&
                      !job->operands[OPERAND_DST].memory->write_only;
    if (grid.pieces == 1 && grid.siblings == 1) {
        add_phase(plan, grid, PHASE_WHOLE);
        return;
    }
    plan->workspace_bytes = (grid.pieces + 1) * grid.rows * REDUCE_STATE_BYTES;
    add_phase(plan, grid, PHASE_GATHER);
    if (grid.family != FAMILY_SCAN)
        add_phase(plan, grid, PHASE_MERGE);
    if (grid.family >= FAMILY_SOFTMAX)
        add_phase(plan, grid, PHASE_APPLY);
}
