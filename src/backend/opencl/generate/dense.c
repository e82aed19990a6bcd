/* The primitives that take only dense operands. */
#include "backend/opencl/generate/prepare.h"

#include "base/integer.h"

static const kernel_source sum_kernel = {"gather_sum", .file = "kernels/dense/gather_sum.cl"};
static const kernel_source suppression_kernel = {"suppression", .file = "kernels/dense/suppression.cl"};
static const kernel_source compaction_kernel = {"compaction", .file = "kernels/dense/compaction.cl"};
static const kernel_source wide_gemm_kernel = {"wide_gemm", .file = "kernels/dense/wide_gemm.cl"};
static const kernel_source recurrence_kernel = {"recurrence", .file = "kernels/dense/recurrence.cl",
                                                .may_approximate = true};

/* What one work-group may do in a launch, in multiply-adds or their like. A display's watchdog allows far
 * more. */
#define MOST_GROUP_WORK (1 << 27)

#define LEAST_RUN_FLAGS 32
#define BLOCK_RUNS 128

static void pass_operands(kernel_request *request, const dense_job *job, const char *const *names,
                          int32_t inputs, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        (i < inputs ? dlpi_pass_input : dlpi_pass_output)(request, names[i], job->memory[i], job->offsets[i]);
    request->wide = dlpi_request_needs_wide(request);
}

#define PASS_SHAPE(request, type, shape)                                                                     \
    dlpi_pass_value(request, #type, "shape", &(shape),                                                       \
                    dlpi_request_pack(request, &(shape), sizeof(type) / sizeof(index_t)))

static void pass_index(kernel_request *request, const char *name, int64_t *value) {
    dlpi_pass_value(request, "index_t", name, value, dlpi_request_pack(request, value, 1));
}

/* For a launch that takes only some of a loop's trips. */
static void pass_range(kernel_request *request, int64_t range[2]) {
    pass_index(request, "first", &range[0]);
    pass_index(request, "end", &range[1]);
}

/* Groups of 128 items, of which up to 32 go along the first axis. */
static void shape_groups(kernel_request *request) {
    request->group_shape[0] = request->group_shape[2] = 1;
    while (request->group_shape[0] < min_i64(request->items, 32))
        request->group_shape[0] *= 2;
    request->group_shape[1] = 128 / request->group_shape[0];
}

static dlp_status add_gather_sum(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    static const char *const names[] = {"table", "indices", "weights", "output"};
    const dense_job *job = untyped;
    gather_sum_shape shape = job->sum;
    kernel_request request = {&sum_kernel, .items = ceil_div(shape.channels, 4),
                              .outer_items = {shape.rows, shape.batches},
                              .work = ACCESS_WORK * (double)(shape.batches * shape.rows * shape.channels) *
                                      (double)shape.terms / 4};
    shape_groups(&request);
    const bool has_quads = !device->is_plain && device->choice != CHOICE_GENERAL && shape.channels % 4 == 0 &&
                           (job->offsets[SUM_TABLE] | job->offsets[SUM_OUTPUT]) % 16 == 0;
    dlpi_text_add(&request.definitions, "#define QUADS %d\n", has_quads);
    pass_operands(&request, job, names, SUM_OUTPUT, COUNT_OF(names));
    PASS_SHAPE(&request, gather_sum_shape, shape);
    return dlpi_launch_add(launch, &request);
}

static dlp_status add_suppression(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    static const char *const names[] = {"boxes", "scores", "output"};
    (void)device;
    const dense_job *job = untyped;
    const int64_t lists = job->suppression.batches * job->suppression.classes;
    const int64_t place_work = job->suppression.boxes * ACCESS_WORK;
    const int64_t places = min_i64(ceil_div(MOST_GROUP_WORK, place_work), job->suppression.most_kept);
    dlpi_memory *left = NULL;
    TRY(dlpi_launch_workspace(launch, 4 * lists * job->suppression.boxes, &left));
    for (int64_t first = 0; first < job->suppression.most_kept; first += places) {
        suppression_shape shape = job->suppression;
        int64_t range[] = {first, min_i64(first + places, shape.most_kept)};
        const float thresholds[] = {job->iou_threshold, job->score_threshold};
        kernel_request request = {&suppression_kernel, .items = lists, .group_per_item = true,
                                  .work = (double)lists * (double)(places * place_work)};
        dlpi_text_add(&request.definitions, "#define GROUP_SIZE %d\n", DESKTOP_GROUP_SIZE);
        pass_operands(&request, job, names, SUPPRESS_OUTPUT, COUNT_OF(names));
        dlpi_pass_output(&request, "left", left, 0);
        dlpi_pass_value(&request, "float2", "thresholds", thresholds, sizeof thresholds);
        pass_range(&request, range);
        PASS_SHAPE(&request, suppression_shape, shape);
        TRY(dlpi_launch_add(launch, &request));
    }
    return DLP_OK;
}

static dlp_status add_compaction(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    static const char *const names[] = {"flags", "output"};
    (void)device;
    const dense_job *job = untyped;
    const int64_t flags = job->compaction.flags;
    const int64_t length = max_i64(ceil_div(flags, (int64_t)BLOCK_RUNS * BLOCK_RUNS), LEAST_RUN_FLAGS);
    const int64_t runs = ceil_div(flags, length);
    const int64_t blocks = ceil_div(runs, BLOCK_RUNS);
    dlpi_memory *counts = NULL;
    TRY(dlpi_launch_workspace(launch, 4 * (runs + blocks), &counts));
    for (int64_t pass = 0; pass < 3; pass++) {
        compaction_shape shape = job->compaction;
        int64_t values[] = {pass, runs, length};
        kernel_request request = {&compaction_kernel, .items = pass == 1 ? blocks : runs,
                                  .work = ACCESS_WORK * (double)(pass == 1 ? runs : flags)};
        dlpi_text_add(&request.definitions, "#define BLOCK %d\n", BLOCK_RUNS);
        pass_operands(&request, job, names, COMPACT_OUTPUT, COUNT_OF(names));
        dlpi_pass_output(&request, "counts", counts, 0);
        pass_index(&request, "pass", &values[0]);
        pass_index(&request, "runs", &values[1]);
        pass_index(&request, "length", &values[2]);
        PASS_SHAPE(&request, compaction_shape, shape);
        TRY(dlpi_launch_add(launch, &request));
    }
    return DLP_OK;
}

static dlp_status add_wide_gemm(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    static const char *const names[] = {"a", "b", "output"};
    const dense_job *job = untyped;
    const bool has_doubles = job->product_type == DLP_FLOAT64;
    if (has_doubles)
        TRY(dlpi_opencl_require_doubles(device));
    wide_gemm_shape shape = job->product;
    kernel_request request = {&wide_gemm_kernel, .items = shape.columns,
                              .needs_int64 = !has_doubles && dlp_dtype_size(job->product_type) == 8,
                              .outer_items = {ceil_div(shape.rows, 4), shape.batches},
                              .work = ACCESS_WORK * (double)(shape.batches * shape.rows * shape.columns) *
                                      (double)shape.depth};
    shape_groups(&request);
    dlpi_text_add(&request.definitions, "#define ELEMENT %s\n#define DOUBLES %d\n",
                  has_doubles           ? "double"
                  : request.needs_int64 ? "ulong"
                                        : "uint",
                  has_doubles);
    pass_operands(&request, job, names, WIDE_OUTPUT, COUNT_OF(names));
    PASS_SHAPE(&request, wide_gemm_shape, shape);
    return dlpi_launch_add(launch, &request);
}

static dlp_status add_recurrence(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    static const char *const names[] = {"input", "weights", "bias", "state", "lengths", "output", "final"};
    const dense_job *job = untyped;
    const int64_t columns = job->recurrence.gates * job->recurrence.hidden;
    const int64_t step_work = columns * (job->recurrence.hidden + INT64_C(10) * ACCESS_WORK);
    const int64_t steps = clamp_i64(job->recurrence.steps, 1, MOST_GROUP_WORK / step_work);
    const bool has_quads = !device->is_plain && columns % 4 == 0 && job->offsets[RECUR_WEIGHTS] % 16 == 0;
    for (int64_t first = 0; first == 0 || first < job->recurrence.steps; first += steps) {
        recurrence_shape shape = job->recurrence;
        int64_t range[] = {first, min_i64(first + steps, shape.steps)};
        kernel_request request = {&recurrence_kernel, .items = shape.directions * shape.batch,
                                  .group_per_item = true};
        request.work = (double)request.items * (double)(steps * step_work);
        dlpi_text_add(&request.definitions,
                      "#define MATH_LANES 1\n#define GATES %" PRId64
                      "\n#define QUADS %d\n#define RESETS_FIRST %d\n",
                      shape.gates, has_quads, shape.resets_first != 0);
        pass_operands(&request, job, names, RECUR_OUTPUT, COUNT_OF(names));
        pass_range(&request, range);
        PASS_SHAPE(&request, recurrence_shape, shape);
        TRY(dlpi_launch_add(launch, &request));
    }
    return DLP_OK;
}

dlp_status dlpi_opencl_gather_sum(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(device, add_gather_sum, job, launch);
}

dlp_status dlpi_opencl_suppression(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(device, add_suppression, job, launch);
}

dlp_status dlpi_opencl_compaction(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(device, add_compaction, job, launch);
}

dlp_status dlpi_opencl_wide_gemm(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(device, add_wide_gemm, job, launch);
}

dlp_status dlpi_opencl_recurrence(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(device, add_recurrence, job, launch);
}
