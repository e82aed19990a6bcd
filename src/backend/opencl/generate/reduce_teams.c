#include "backend/opencl/generate/reduce_teams.h"

#include "backend/opencl/driver/launch.h"
#include "base/integer.h"

#include <math.h>

/* Local memory is slow on a mobile GPU, so its teams are smaller and meet after more work. */
static const team_rules gpu_rules[] = {
    [SCHEDULE_DESKTOP] = {.max_team = REDUCE_MAX_TEAM, .steps = 4, .items = 1 << 17},
    [SCHEDULE_MOBILE] = {.max_team = 32, .steps = 16, .items = 1 << 13},
};

enum {
    QUAD = 4,
    SHORTEST_SELECT = 128, /* a shorter row would leave most of a work-group idle */
    LONGEST_SELECT = 1 << 29,
    SHORTEST_SELECT_PIECE = 2048,
    LEAST_PIECES = 4, /* fewer would not repay another launch */
    MOST_PIECES = 1024,
    PIECE_STEP = 16,
    /* A work-item that is alone also merges its pieces alone, so they are long. */
    LONE_PIECE_STEPS = 32,
    /* Neighbouring work-items read a whole cache line across so many rows. */
    ENOUGH_ROWS = 16,
    /* Rows that are read several times are cut at this many times the steps that a work-item should have. */
    REREAD_LIMIT = 6,
};

bool dlpi_selects_by_groups(const opencl_device *device, const reduce_grid *grid) {
    const program_choice choice = device->choice;
    return grid->op == REDUCE_TOP_K && device->can.schedule != SCHEDULE_CPU &&
           grid->length <= LONGEST_SELECT &&
           (choice == CHOICE_BEST ? grid->length >= SHORTEST_SELECT : choice != CHOICE_GENERAL);
}

/* One work-group selects from a row, so a few long rows are cut into pieces. Merging them costs at most
 * as much as one piece. */
static void cut_selection(const team_rules *rules, reduce_plan *plan) {
    reduce_grid *gather = &plan->phases[0];
    const int64_t balanced = (int64_t)sqrt((double)gather->length / (double)max_i64(gather->k, 1));
    const int64_t pieces = min_i64(min_i64(balanced, gather->length / SHORTEST_SELECT_PIECE),
                                   rules->items / DESKTOP_GROUP_SIZE / gather->rows);
    if (pieces < LEAST_PIECES)
        return;
    gather->pieces = pieces;
    gather->piece_length = gather->length / pieces;
    reduce_grid *merge = &plan->phases[plan->phase_count++];
    *merge = *gather;
    merge->phase = PHASE_MERGE;
    gather->phase = PHASE_GATHER;
    gather->units *= pieces;
    plan->workspace_bytes *= pieces + 1;
}

/* Integers and doubles get a team where that makes neighbouring work-items read neighbouring memory. */
static int64_t typed_team(const team_rules *rules, const reduce_grid *grid) {
    const bool goes_along = grid->row.size == 1 || abs_i64(grid->line.strides[OPERAND_SRC]) <=
                                                       abs_i64(grid->row.strides[OPERAND_SRC]) *
                                                           min_i64(grid->row.size, ENOUGH_ROWS);
    int64_t team = 1;
    while (goes_along && grid->family != FAMILY_SCAN && 2 * team <= rules->max_team &&
           team < grid->line.size && team * QUAD * rules->steps < grid->length)
        team *= 2;
    return team;
}

/* The elements that a team takes at each step. */
static int64_t turn_of(const reduce_grid *grid) {
    return grid->team * (grid->mode & MODE_ACROSS ? 1 : QUAD);
}

/* As many as fill the device, if the rows are cut already or are long enough to repay more launches. */
static int64_t count_pieces(const team_rules *rules, const reduce_grid *grid) {
    const int64_t steps = grid->length / turn_of(grid);
    const int64_t least_steps =
        grid->team == 1 ? LONE_PIECE_STEPS : rules->steps * (grid->is_float ? 1 : QUAD);
    const int64_t pieces = min_i64(steps / least_steps, rules->items / (grid->tiles * grid->team));
    const bool is_long = grid->phase != PHASE_WHOLE || !grid->is_float ||
                         (grid->family >= FAMILY_SOFTMAX && steps >= REREAD_LIMIT * rules->steps);
    return is_long && pieces >= LEAST_PIECES ? min_i64(pieces, MOST_PIECES) : 1;
}

static void add_phases(reduce_plan *plan) {
    reduce_grid grid = plan->phases[0];
    plan->phase_count = 0;
    for (grid.phase = PHASE_GATHER; grid.phase <= PHASE_APPLY; grid.phase++)
        if (grid.phase == PHASE_GATHER ||
            (grid.phase == PHASE_MERGE ? grid.family != FAMILY_SCAN : grid.family >= FAMILY_SOFTMAX))
            plan->phases[plan->phase_count++] = grid;
}

static void cut_rows(int64_t wanted, reduce_plan *plan) {
    const reduce_grid *first = &plan->phases[0];
    const int64_t length = round_up(ceil_div(first->length, wanted), max_i64(turn_of(first), PIECE_STEP));
    const int64_t pieces = ceil_div(first->length, length);
    if (pieces <= first->pieces)
        return;
    if (first->phase == PHASE_WHOLE)
        add_phases(plan);
    for (reduce_grid *grid = plan->phases; grid < plan->phases + plan->phase_count; grid++) {
        /* Nothing comes after a scan's last piece, so its total is not needed. */
        const bool skips_last = grid->phase == PHASE_GATHER && grid->family == FAMILY_SCAN;
        grid->pieces = pieces;
        grid->piece_length = length;
        grid->units = grid->tiles * (grid->phase == PHASE_MERGE ? 1 : pieces - skips_last);
    }
    plan->workspace_bytes = (pieces + 1) * first->rows * REDUCE_STATE_BYTES;
}

void dlpi_plan_reduce_teams(const opencl_device *device, const reduce_job *job, reduce_plan *plan) {
    const team_rules *rules = &gpu_rules[device->can.schedule];
    const dlp_dtype dtype = job->operands[OPERAND_SRC].dtype;
    const bool is_float = dtype == DLP_FLOAT32 || dtype == DLP_FLOAT16;
    const bool is_best = device->choice == CHOICE_BEST;
    dlpi_reduce_plan(job, rules,
                     is_best && is_float                ? FORM_FASTEST
                     : device->choice == CHOICE_GENERAL ? FORM_ALONG
                                                        : FORM_WHOLE,
                     plan);
    if (dlpi_selects_by_groups(device, &plan->phases[0]))
        cut_selection(rules, plan);
    if (job->op == REDUCE_TOP_K)
        return;
    for (int32_t phase = 0; !is_float && phase < plan->phase_count; phase++)
        plan->phases[phase].team = typed_team(rules, &plan->phases[phase]);
    /* One program serves every phase of the other types. */
    const int64_t pieces = is_best || !is_float ? count_pieces(rules, &plan->phases[0]) : 1;
    if (pieces > 1)
        cut_rows(pieces, plan);
}
