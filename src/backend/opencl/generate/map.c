/* Writes an expression's kernel, as definitions for kernels/map_*.cl. */
#include "backend/opencl/generate/strided.h"

#include "base/element.h"
#include "base/integer.h"
#include "schedule/map/program.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_WORDS = 4 * DLP_MAX_EXPRESSION_TERMS, /* two float64 constants for each term */
    GPU_VECTOR_BYTES = 16,
    CPU_LANES = 16,
    CPU_CHUNK = 8192,
    CPU_MAX_PERIOD = 256,
    CPU_LEAST_CYCLES = 4,       /* for which writing out a period pays */
    STREAMED_LINE_BYTES = 4096, /* a shorter line streams only if it is whole cache lines */
};

static const kernel_source lanes_kernel = {"map_lanes", .file = "kernels/map/lanes.cl"};
static const kernel_source lines_kernel = {"map_lines", .file = "kernels/map/lines.cl"};

typedef struct map_kernel {
    map_program *program;
    bool on_cpu, short_lines, is_general;
    int64_t lanes, period;
    bool cycles[STRIDED_MAX_VIEWS];
    kernel_request request;
    size_t word_count;
    uint32_t words[MAX_WORDS];
} map_kernel;

static int64_t view_width(const map_program *program, int32_t view) {
    return dlp_dtype_size(program->views[view].dtype);
}

static bool has_step(const map_program *program, dlp_dtype type, dlp_op op) {
    for (int32_t i = 0; i < program->step_count; i++)
        if (program->steps[i].type == type && (op == DLP_OP_COUNT || program->steps[i].op == op))
            return true;
    return false;
}

/* The widest view moves 16 bytes at once, and no value takes more than twice that in registers. */
static int64_t gpu_lanes(const map_program *program) {
    int64_t lanes = GPU_VECTOR_BYTES;
    for (int32_t i = 0; i < program->view_count; i++)
        lanes = min_i64(lanes, GPU_VECTOR_BYTES / view_width(program, i));
    for (int32_t i = 0; i < program->step_count; i++)
        lanes = min_i64(lanes, 2 * GPU_VECTOR_BYTES / dlp_dtype_size(program->steps[i].type));
    return lanes;
}

/* Rows that are not whole vectors become one line, if each view either goes on or starts again. */
static void join_rows(map_kernel *kernel) {
    strided_loops *loops = &kernel->program->loops;
    strided_axis *axes = loops->axes;
    if (kernel->is_general || loops->rank < 2 || axes[0].size % kernel->lanes == 0 ||
        (kernel->on_cpu && (axes[0].size > CPU_MAX_PERIOD || axes[1].size < CPU_LEAST_CYCLES)))
        return;
    bool cycles[STRIDED_MAX_VIEWS] = {false};
    for (int32_t i = 0; i < loops->view_count; i++) {
        cycles[i] = axes[1].strides[i] != axes[0].strides[i] * axes[0].size;
        if (cycles[i] && (axes[1].strides[i] != 0 || !kernel->program->views[i].memory))
            return;
    }
    memcpy(kernel->cycles, cycles, sizeof cycles);
    kernel->period = axes[0].size;
    axes[0].size *= axes[1].size;
    memmove(&axes[1], &axes[2], (DLP_MAX_RANK - 2) * sizeof *axes);
    axes[DLP_MAX_RANK - 1] = (strided_axis){.size = 1};
    loops->rank--;
}

static const char *access_of(const map_kernel *kernel, int32_t view) {
    const int64_t stride = kernel->program->loops.axes[0].strides[view];
    if (!kernel->program->views[view].memory)
        return "INDEX";
    if (kernel->is_general)
        return "ANY";
    if (kernel->cycles[view])
        return "CYCLE";
    if (stride == 0 && view > 0)
        return "SAME";
    return stride == view_width(kernel->program, view) && !kernel->short_lines ? "RUN" : "STRIDED";
}

static bool streams(const map_kernel *kernel) {
    const map_program *program = kernel->program;
    const strided_loops *loops = &program->loops;
    const int64_t line_bytes = loops->axes[0].size * view_width(program, 0);
    int64_t misalignment = program->views[0].offset | line_bytes;
    for (int32_t i = 1; i < loops->rank; i++)
        misalignment |= loops->axes[i].strides[0];
    return kernel->on_cpu && program->streams && loops->axes[0].strides[0] == view_width(program, 0) &&
           (line_bytes >= STREAMED_LINE_BYTES || misalignment % 64 == 0);
}

static void write_constant(map_kernel *kernel, const map_step *step) {
    text_builder *text = &kernel->request.definitions;
    const int32_t width = dlp_dtype_size(step->type);
    dlpi_text_add(text, "read_constant(%s, ", dlpi_kernel_type(step->type));
    if (step->literal) {
        const char *const types[] = {[1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
        dlpi_text_add(text, "(%s)0x%" PRIx64, types[width], step->bits);
        return;
    }
    dlpi_text_add(text, "WORD_%" PRId32 "(%zu)", width, kernel->word_count);
    kernel->words[kernel->word_count++] = (uint32_t)step->bits;
    if (width == 8)
        kernel->words[kernel->word_count++] = (uint32_t)(step->bits >> 32);
}

static const char *cast_name(dlp_dtype from, dlp_dtype to) {
    if (from == DLP_FLOAT16 || from == DLP_BFLOAT16)
        return from == DLP_FLOAT16 ? "from_float16" : "from_bfloat16";
    if (to == DLP_FLOAT16 || to == DLP_BFLOAT16)
        return to == DLP_FLOAT16 ? "to_float16" : "to_bfloat16";
    return dlpi_dtype_is_float(from) && !dlpi_dtype_is_float(to) ? "saturating_cast" : "any_cast";
}

static void write_operation(map_kernel *kernel, const map_step *step) {
    text_builder *text = &kernel->request.definitions;
    const dlp_op op = step->op;
    const dlp_dtype type = kernel->program->steps[step->operands[dlpi_step_arity(step) - 1]].type;
    const bool any_type = (op >= DLP_OP_MIN && op <= DLP_OP_LESS_EQUAL) || op == DLP_OP_SELECT;
    if (op == DLP_OP_CAST)
        dlpi_text_add(text, "%s(%s, %s", cast_name(type, step->type), dlpi_kernel_type(type),
                      dlpi_kernel_type(step->type));
    else
        dlpi_text_add(text, "%s_%s(%s",
                      any_type                    ? "any"
                      : dlpi_dtype_is_float(type) ? "float"
                                                  : "integer",
                      dlp_op_name(op), dlpi_kernel_type(type));
    if (op == DLP_OP_ACTIVATE)
        dlpi_text_add(text, ", %" PRId32, step->choice);
    for (int32_t k = 0; k < dlpi_step_arity(step); k++)
        dlpi_text_add(text, ", v%" PRId32, step->operands[k]);
}

static void write_steps(map_kernel *kernel) {
    const map_program *program = kernel->program;
    text_builder *text = &kernel->request.definitions;
    dlpi_text_add(text, "#define STEPS");
    for (int32_t i = 0; i < program->step_count; i++) {
        const map_step *step = &program->steps[i];
        const char *type = dlpi_kernel_type(step->type);
        dlpi_text_add(text, " \\\n    const V(%s) v%" PRId32 " = ", type, i);
        if (step->op == DLP_OP_CONSTANT)
            write_constant(kernel, step);
        else if (dlpi_step_arity(step) == 0)
            dlpi_text_add(text, "read_%s(%s, %" PRId32, access_of(kernel, step->choice), type, step->choice);
        else
            write_operation(kernel, step);
        dlpi_text_add(text, ");");
    }
    if (program->checks_overflow)
        dlpi_text_add(text, " \\\n    peaks = floats_raise_peaks(peaks, v%" PRId32 ");",
                      program->steps[program->step_count - 1].operands[0]);
    /* Never empty, and no padding follows. */
    kernel->word_count = (size_t)round_up((int64_t)kernel->word_count + 1, 2);
    dlpi_text_add(text, "\n#define RESULT v%" PRId32 "\n#define WORDS %zu\n", program->step_count - 1,
                  kernel->word_count);
}

static void write_views(map_kernel *kernel) {
    static const char *const names[1 + DLP_MAX_EXPRESSION_INPUTS] = {
        "output", "input1", "input2", "input3", "input4", "input5", "input6", "input7", "input8"};
    const map_program *program = kernel->program;
    kernel_request *request = &kernel->request;
    text_builder *text = &request->definitions;
    dlpi_text_add(text, "#define INPUTS(f)");
    for (int32_t i = 0; i < program->view_count; i++) {
        const strided_view *view = &program->views[i];
        if (!view->memory)
            continue;
        (i == 0 ? dlpi_pass_output : dlpi_pass_input)(request, names[i], view->memory, view->offset);
        if (i > 0)
            dlpi_text_add(text, " f(%" PRId32 ")", i);
    }
    dlpi_text_add(text, "\n#define CYCLES(f)");
    for (int32_t i = 0; i < program->view_count; i++)
        if (kernel->cycles[i])
            dlpi_text_add(text, " f(%s, %" PRId32 ")", dlpi_kernel_type(program->views[i].dtype), i);
    dlpi_text_add(text, "\n#define OUTPUT_TYPE %s\n#define WRITE write_%s\n",
                  dlpi_kernel_type(program->views[0].dtype), access_of(kernel, 0));
}

/* As map_params in kernels/map/access.cl. */
static void list_params(const opencl_device *device, map_kernel *kernel, index_list *list) {
    kernel_request *request = &kernel->request;
    request->wide = dlpi_request_needs_wide(request);
    dlpi_list_divisor(list, kernel->period);
    const size_t grid_bytes = dlpi_list_grid(device, &kernel->program->loops,
                                             kernel->on_cpu ? CPU_CHUNK : kernel->lanes, 1, list, request);
    const size_t word_bytes = kernel->word_count * sizeof *kernel->words;
    memcpy((uint8_t *)list->values + grid_bytes, kernel->words, word_bytes);
    dlpi_pass_value(request, "map_params", "params", list->values, grid_bytes + word_bytes);
}

static dlp_status add_kernel(const opencl_device *device, map_program *program, dlpi_launch *launch) {
    const bool doubles = has_step(program, DLP_FLOAT64, DLP_OP_COUNT);
    if (doubles)
        TRY(dlpi_opencl_require_doubles(device));
    map_kernel kernel = {program, .on_cpu = device->can.schedule == SCHEDULE_CPU,
                         .is_general = device->choice == CHOICE_GENERAL, .period = 1};
    strided_axis *line = &program->loops.axes[0];
    /* A single element counts as a run, like the tensors that the same program may meet later. */
    for (int32_t i = 0; program->loops.rank == 0 && i < program->view_count; i++)
        line->strides[i] = view_width(program, i);
    kernel.lanes = kernel.on_cpu ? CPU_LANES : gpu_lanes(program);
    join_rows(&kernel);
    while (kernel.on_cpu && kernel.lanes > max_i64(line->size, 4))
        kernel.lanes /= 2;
    kernel.short_lines = kernel.on_cpu && line->size < kernel.lanes;
    kernel.request.source = kernel.on_cpu ? &lines_kernel : &lanes_kernel;
    dlpi_text_add(&kernel.request.definitions,
                  "#define LANES %" PRId64
                  "\n#define MATH_LANES LANES\n#define DOUBLES %d\n#define INTEGER_POWERS %d\n"
                  "#define SHORT_LINES %d\n#define STREAMS %d\n#define MAX_PERIOD %d\n",
                  kernel.lanes, doubles, has_step(program, DLP_UINT64, DLP_OP_POW), kernel.short_lines,
                  streams(&kernel), CPU_MAX_PERIOD);
    write_views(&kernel);
    write_steps(&kernel);
    dlpi_pass_overflow(&kernel.request, device, program->checks_overflow);
    index_list params = {0};
    list_params(device, &kernel, &params);
    kernel.request.needs_int64 =
        doubles || has_step(program, DLP_INT64, DLP_OP_COUNT) || has_step(program, DLP_UINT64, DLP_OP_COUNT);
    kernel.request.work = ACCESS_WORK * (double)dlpi_strided_count(&program->loops) * program->step_count;
    return dlpi_launch_add(launch, &kernel.request);
}

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    map_program *program = NULL;
    TRY(dlpi_map_compile(untyped, false, &program));
    const dlp_status status = add_kernel(device, program, launch);
    free(program);
    return status;
}

dlp_status dlpi_opencl_map(dlpi_device *base, const map_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, job, launch);
}
