#include "backend/opencl/generate/prepare.h"

#include "base/integer.h"
#include "schedule/attention/plan.h"

#include <stdlib.h>

static const kernel_source units_kernel = {"attention_units", .file = "kernels/attention/units.cl"};
static const kernel_source teams_kernel = {"attention_teams", .file = "kernels/attention/teams.cl",
                                           .may_approximate = true};

enum {
    FEWEST_MEMBERS = 8,
    MOST_MEMBERS = 32,
    /* Kernels count some way past the last query and key. */
    MOST_NARROW_TOKENS = 1 << 28,
};

static bool moves_by_quads(const attention_job *job, int32_t which) {
    const attention_shape *shape = &job->shape;
    int64_t offsets = job->offsets[which] | shape->row_strides[which];
    for (int32_t axis = 0; axis < job->batch_rank; axis++)
        offsets |= job->batches[axis].strides[which];
    return shape->column_strides[which] == shape->element_bytes && offsets % (4 * shape->element_bytes) == 0;
}

static void choose_teams(const opencl_device *device, const attention_job *job, attention_grid *grid,
                         kernel_request *request) {
    const device_capabilities *can = &device->can;
    const attention_shape *shape = &job->shape;
    const bool is_general = device->choice == CHOICE_GENERAL || device->is_plain;
    const int64_t group = can->schedule == SCHEDULE_DESKTOP ? 128 : 64;
    const bool has_few_registers = can->item_registers <= 64;
    const int32_t item_keys = has_few_registers ? 2 : 4;
    int64_t members = FEWEST_MEMBERS;
    while (members < MOST_MEMBERS && 4 * members < shape->width)
        members *= 2;
    const int64_t teams = min_i64(group / members, MOST_TEAMS);
    const int64_t quads = ceil_div(shape->queries, 4);
    while (grid->splits < teams && grid->splits * item_keys * members < shape->keys &&
           (quads * grid->splits < teams ||
            (double)(quads * grid->splits * members) * (double)shape->batch_count <
                (double)can->compute_units * can->unit_items))
        grid->splits *= 2;
    request->source = &teams_kernel;
    request->items = quads * grid->splits;
    request->outer_items[0] = ceil_div(shape->width, 4);
    request->outer_items[1] = shape->batch_count;
    request->group_shape[0] = teams;
    request->group_shape[1] = members;
    request->group_shape[2] = 1;
    const bool has_quads = !is_general && (shape->depth | shape->width) % 4 == 0 &&
                           moves_by_quads(job, ATTENTION_KEY) && moves_by_quads(job, ATTENTION_VALUE) &&
                           moves_by_quads(job, ATTENTION_OUTPUT);
    dlpi_text_add(
        &request->definitions,
        "#define MATH_LANES 4\n#define QUADS %d\n#define FEW_REGISTERS %d\n#define ITEM_KEYS %" PRId32 ""
        "\n#define GROUP_SIZE %" PRId64 "\n",
        has_quads, has_few_registers, item_keys, group);
}

static dlp_status add(const opencl_device *device, const attention_job *job, attention_plan *plan,
                      dlpi_launch *launch) {
    static const char *const names[ATTENTION_OPERANDS] = {"query", "key", "value", "mask", "output"};
    TRY(dlpi_attention_plan(job, plan));
    attention_grid grid = plan->grid;
    /* The units need more private memory than a GPU has, so they are no fallback there. */
    const bool by_units = device->is_plain ? device->can.schedule == SCHEDULE_CPU && device->can.is_processor
                                           : device->setup.found.capabilities.schedule == SCHEDULE_CPU;
    kernel_request request = {&units_kernel, .items = grid.tasks, .work = dlpi_attention_work(&job->shape)};
    if (!by_units)
        choose_teams(device, job, &grid, &request);
    for (int32_t i = 0; i < ATTENTION_OPERANDS; i++)
        (i == ATTENTION_OUTPUT ? dlpi_pass_output : dlpi_pass_input)(&request, names[i], job->memory[i],
                                                                     job->offsets[i]);
    request.wide =
        by_units || dlpi_request_needs_wide(&request) ||
        max_i64(max_i64(job->shape.queries, job->shape.keys), job->shape.batch_count) > MOST_NARROW_TOKENS;
    dlpi_text_add(&request.definitions, "#define FLOAT16 %d\n", job->shape.element_bytes == 2);
    dlpi_pass_table(
        &request, "index_t", "starts", plan->starts,
        dlpi_request_pack(&request, plan->starts, (size_t)job->shape.batch_count * ATTENTION_OPERANDS));
    dlpi_pass_value(&request, "attention_grid", "grid", &grid,
                    sizeof grid.numbers +
                        dlpi_request_pack(&request, (uint8_t *)&grid + sizeof grid.numbers,
                                          (sizeof grid - sizeof grid.numbers) / sizeof(index_t)));
    return dlpi_launch_add(launch, &request);
}

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    attention_plan plan;
    const dlp_status status = add(device, untyped, &plan, launch);
    free(plan.starts);
    return status;
}

dlp_status dlpi_opencl_attention(dlpi_device *base, const attention_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, job, launch);
}
