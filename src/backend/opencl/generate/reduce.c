#include "backend/opencl/generate/generate.h"

#include "backend/opencl/generate/reduce_teams.h"
#include "backend/opencl/generate/trials.h"
#include "base/integer.h"

static const kernel_source tiles_kernel = {"reduce_tiles", .file = "kernels/reduce/tiles.cl"};
static const kernel_source teams_kernel = {"reduce_teams", .file = "kernels/reduce/teams.cl"};
static const kernel_source sub_groups_kernel = {"reduce_sub_groups", .file = "kernels/reduce/sub_groups.cl",
                                                .has_sub_groups = true};
static const kernel_source integer_tiles_kernel = {"reduce_integer_tiles",
                                                   .file = "kernels/reduce/integer_tiles.cl"};
static const kernel_source integer_teams_kernel = {"reduce_integer_teams",
                                                   .file = "kernels/reduce/integer_teams.cl"};
static const kernel_source heap_kernel = {"top_k_heap", .file = "kernels/reduce/top_k_heap.cl"};
static const kernel_source select_kernel = {"top_k_select", .file = "kernels/reduce/top_k_select.cl"};

enum {
    SHORTEST_SUB_GROUP_ROW = 128,
    LARGEST_SUB_GROUP = 64,
    NARROW_COUNT = 1 << 29,
    TOP_K_PASSES = 16, /* the most that a row takes, in digits or in levels of the heap */
};

static const kernel_source *kernel_for(const opencl_device *device, const reduce_grid *grid) {
    if (grid->op == REDUCE_TOP_K)
        return dlpi_selects_by_groups(device, grid) ? &select_kernel : &heap_kernel;
    if (device->can.schedule == SCHEDULE_CPU)
        return grid->is_float ? &tiles_kernel : &integer_tiles_kernel;
    return grid->is_float ? &teams_kernel : &integer_teams_kernel;
}

/* Not every driver takes a null buffer, so the output stands in for what is absent. */
static void pass_operands(const reduce_job *job, const dlpi_memory *workspace, kernel_request *request) {
    static const char *const names[REDUCE_OPERANDS] = {"src", "dst", "scale", "bias", "mean", "deviation"};
    for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++) {
        const reduce_operand *operand = &job->operands[job->operands[slot].memory ? slot : OPERAND_DST];
        const bool is_written = slot == OPERAND_DST || slot >= OPERAND_MEAN;
        (is_written ? dlpi_pass_output : dlpi_pass_input)(request, names[slot], operand->memory,
                                                          operand->offset);
    }
    dlpi_pass_output(request, "workspace", workspace ? workspace : job->operands[OPERAND_DST].memory, 0);
}

/* Whether rows are single lines, and every vector of them is whole, adjacent and aligned. */
static bool has_whole_quads(const opencl_device *device, const reduce_job *job, const reduce_plan *plan,
                            const reduce_grid *grid) {
    const bool goes_across = grid->mode & MODE_ACROSS;
    const reduce_axis *along = goes_across ? &grid->row : &grid->line;
    bool are_whole =
        grid->outer_lines == 0 && along->size % 4 == 0 && (goes_across || grid->piece_length % 4 == 0);
    for (int32_t slot = 0; slot <= (grid->family >= FAMILY_SOFTMAX ? OPERAND_BIAS : OPERAND_SRC); slot++) {
        const reduce_operand *operand = &job->operands[slot];
        int64_t starts = operand->offset | (goes_across ? grid->line : grid->row).strides[slot];
        for (int64_t axis = 0; axis < grid->outer_rows; axis++)
            starts |= plan->axes[axis].strides[slot];
        /* A processor uses the caller's own pointer, which may have any alignment. */
        are_whole &= !operand->memory ||
                     (along->strides[slot] == grid->widths[slot] && starts % (4 * grid->widths[slot]) == 0 &&
                      (!operand->memory->borrowed || device->can.is_gpu));
    }
    return are_whole;
}

static void define_structure(const opencl_device *device, const reduce_job *job, const reduce_plan *plan,
                             const reduce_grid *grid, text_builder *text) {
    const bool is_best = device->choice == CHOICE_BEST && !device->is_plain;
    dlpi_text_add(text, "#define WHOLE_QUADS %d\n", is_best && has_whole_quads(device, job, plan, grid));
    /* Which fold a job takes can depend on its size. */
    if (is_best || grid->family != FAMILY_FOLD)
        dlpi_text_add(text,
                      "#define OPERATION %" PRId64 "\n#define SCALE_WIDTH %" PRId64
                      "\n#define BIAS_WIDTH %" PRId64 "\n#define HAS_STATISTICS %d\n",
                      grid->op, grid->widths[OPERAND_SCALE], grid->widths[OPERAND_BIAS],
                      grid->widths[OPERAND_MEAN] || grid->widths[OPERAND_DEVIATION]);
}

/* Rows that one sub-group can take, of the operations that only add or find a peak. */
static bool suits_sub_groups(const opencl_device *device, const reduce_grid *grid) {
    const bool adds = grid->op == REDUCE_SUM || grid->op == REDUCE_MEAN || grid->family == FAMILY_SOFTMAX ||
                      grid->family == FAMILY_NORMALIZE;
    return device->choice == CHOICE_BEST && !device->is_plain && adds && grid->phase == PHASE_WHOLE &&
           !(grid->mode & MODE_ACROSS) && grid->length >= SHORTEST_SUB_GROUP_ROW &&
           grid->team <= LARGEST_SUB_GROUP;
}

static dlp_status add_phase(opencl_device *device, const reduce_job *job, reduce_plan plan, int32_t phase,
                            const dlpi_memory *workspace, dlpi_launch *launch) {
    const bool on_processor = device->can.schedule == SCHEDULE_CPU;
    reduce_grid *grid = &plan.phases[phase];
    kernel_request request = {.source = kernel_for(device, grid),
                              .items = on_processor ? grid->tasks : grid->units};
    request.group_per_item = request.source == &select_kernel;
    const bool is_typed = !grid->is_float && grid->op != REDUCE_TOP_K;
    request.team =
        request.source == &teams_kernel || request.source == &integer_teams_kernel ? grid->team : 0;
    request.needs_int64 = request.source != &teams_kernel || grid->family == FAMILY_ARG_MAX;
    const uint32_t path =
        request.source == &teams_kernel && suits_sub_groups(device, grid) ? DLP_PATH_SUB_GROUPS : 0;
    if (!device->avoids_compiling)
        TRY(dlpi_try_paths(device, device->can.usual_paths & path, false));
    const int32_t passes = grid->op == REDUCE_TOP_K ? TOP_K_PASSES : grid->phase != PHASE_MERGE;
    request.work = ACCESS_WORK * (double)grid->rows * (double)grid->length * passes;
    pass_operands(job, workspace, &request);
    request.wide =
        on_processor || dlpi_request_needs_wide(&request) || grid->length > NARROW_COUNT / grid->siblings;

    /* One program serves all integer reductions, and one each mode of top-k. */
    dlpi_text_add(&request.definitions, "#define ON_PROCESSOR %d\n#define MODE %" PRId64 "\n", on_processor,
                  is_typed ? 0 : grid->mode);
    if (is_typed)
        dlpi_text_add(&request.definitions, "#define DOUBLES %" PRId64 "\n", grid->is_double);
    if (request.source == &tiles_kernel || request.source == &teams_kernel)
        dlpi_text_add(&request.definitions,
                      "#define FAMILY %" PRId64 "\n#define PHASE %" PRId64 "\n#define WIDTH %" PRId64 "\n",
                      grid->family, grid->phase, grid->widths[OPERAND_SRC]);
    if (request.source == &teams_kernel)
        define_structure(device, job, &plan, grid, &request.definitions);
    if (path & device->can.usual_paths & device->tried_paths[0]) {
        request.source = &sub_groups_kernel;
        request.paths = path;
        request.team = grid->team = device->can.schedule == SCHEDULE_DESKTOP ? 32 : 16; /* a likely size */
    }
    const size_t axes = (size_t)(grid->outer_rows + grid->outer_lines);
    dlpi_pass_table(&request, "reduce_axis", "axes", plan.axes,
                    dlpi_request_pack(&request, plan.axes, axes * (1 + REDUCE_OPERANDS)));
    dlpi_pass_value(&request, "reduce_grid", "grid", grid,
                    dlpi_request_pack(&request, grid, sizeof *grid / sizeof(index_t)));
    return dlpi_launch_add(launch, &request);
}

dlp_status dlpi_add_reduce(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    const reduce_job *job = untyped;
    if (job->operands[OPERAND_SRC].dtype == DLP_FLOAT64)
        TRY(dlpi_opencl_require_doubles(device));
    reduce_plan plan;
    if (device->can.schedule == SCHEDULE_CPU)
        dlpi_reduce_plan(job, NULL, device->choice == CHOICE_BEST ? FORM_FASTEST : FORM_WHOLE, &plan);
    else
        dlpi_plan_reduce_teams(device, job, &plan);
    dlpi_memory *workspace = NULL;
    if (plan.workspace_bytes > 0)
        TRY(dlpi_launch_workspace(launch, plan.workspace_bytes, &workspace));
    for (int32_t phase = 0; phase < plan.phase_count; phase++)
        TRY(add_phase(device, job, plan, phase, workspace, launch));
    return DLP_OK;
}

dlp_status dlpi_opencl_reduce(dlpi_device *base, const reduce_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, dlpi_add_reduce, job, launch);
}
