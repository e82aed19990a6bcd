/* The launches of gathers and scatters. */
#include "backend/opencl/generate/strided.h"

#include "base/element.h"
#include "base/integer.h"
#include "schedule/gather/runs.h"

enum {
    LANE = 16, /* bytes */
    CPU_CHUNK_BYTES = 32 << 10,
    STREAMED_ROW_BYTES = 256,
    SHARED_SLICE_BYTES = 64, /* below this, reading the list is most of a scatter's work */
    MERGE_WAYS = 4,          /* half the rounds of a binary merge, for half as many searches again */
};

static const kernel_source lanes_kernel = {"gather_lanes", .file = "kernels/gather/lanes.cl"};
static const kernel_source lines_kernel = {"gather_lines", .file = "kernels/gather/lines.cl"};
static const kernel_source list_kernel = {"scatter_list", .file = "kernels/scatter/list.cl"};
static const kernel_source merge_kernel = {"scatter_merge", .file = "kernels/scatter/merge.cl"};
static const kernel_source claim_kernel = {"scatter_claim", .file = "kernels/scatter/claim.cl"};
static const kernel_source apply_kernel = {"scatter_apply", .file = "kernels/scatter/apply.cl"};

/* How the updates to one place are put in order. See kernels/scatter/apply.cl. */
typedef enum scatter_order {
    ORDER_BY_OWNERS,
    ORDER_BY_SORTING,
    ORDER_BY_CLAIMS,
} scatter_order;

static void pass_read(kernel_request *request, const char *name, const strided_view *view) {
    dlpi_pass_input(request, name, view->memory, view->offset);
}

static void pass_written(kernel_request *request, const strided_view *view) {
    dlpi_pass_output(request, "output", view->memory, view->offset);
}

/* The kernels of a job share offsets, so they must agree on the width. A scatter counts its updates too. */
static bool needs_wide(const indexing_job *job) {
    bool wide = dlp_shape_total_size(job->shape) > INT32_MAX / 2 / MERGE_WAYS;
    for (int32_t view = 0; view < INDEXING_VIEWS; view++)
        wide |= dlpi_memory_is_large(job->views[view].memory);
    return wide;
}

/* Adds a kernel that reads the indices, and may write the device's record of a bad one. */
static dlp_status add_index_reader(opencl_device *device, const indexing_job *job, const strided_loops *loops,
                                   int64_t chunk, kernel_request *request, dlpi_launch *launch) {
    pass_read(request, "indices", &job->views[VIEW_INDICES]);
    dlpi_pass_output(request, "faults", &device->base.fault_records, offsetof(fault_record, index));
    request->may_fault = request->needs_int64 = true;
    request->wide = needs_wide(job);
    dlpi_text_add(&request->definitions, "#define DEPTH %" PRId32 "\n#define INDEX_TYPE %s\n", job->depth,
                  dlpi_kernel_type(job->views[VIEW_INDICES].dtype));
    const int64_t caller = job->caller + (int64_t)job->node * INDEXING_OPERATORS;
    index_list params = {3, {caller, job->first_axis, job->index_stride}};
    for (int32_t k = 0; k < job->depth; k++) {
        dlpi_list_index(&params, job->limits[k] & UINT32_MAX);
        dlpi_list_index(&params, job->limits[k] >> 32);
        dlpi_list_index(&params, job->steps[k]);
    }
    const size_t bytes = dlpi_list_grid(device, loops, chunk, 1, &params, request);
    dlpi_pass_value(request, "indexing_params", "params", params.values, bytes);
    return dlpi_launch_add(launch, request);
}

static dlp_status add_gather(opencl_device *device, const indexing_job *job, dlpi_launch *launch) {
    strided_loops loops;
    dlpi_strided_loops(&job->shape, 0, job->shape.rank, job->views, INDEXING_VIEWS, true, &loops);
    const bool on_cpu = device->can.schedule == SCHEDULE_CPU;
    const int64_t width = dlp_dtype_size(job->views[VIEW_LISTED].dtype);
    const int64_t row_bytes = loops.axes[0].size * width;
    const bool runs =
        device->choice != CHOICE_GENERAL && dlpi_gathers_runs(&loops, width) && row_bytes >= LANE;
    const bool streams = on_cpu && runs && row_bytes >= STREAMED_ROW_BYTES &&
                         dlpi_strided_count(&loops) * width >= UNCACHED_JOB_BYTES / 2;
    kernel_request request = {.source = on_cpu ? &lines_kernel : &lanes_kernel};
    pass_written(&request, &job->views[VIEW_LISTED]);
    pass_read(&request, "input", &job->views[VIEW_INDEXED]);
    dlpi_text_add(&request.definitions, "#define WIDTH %" PRId64 "\n#define RUNS %d\n#define STREAMS %d\n",
                  width, runs, streams);
    return add_index_reader(device, job, &loops,
                            on_cpu ? CPU_CHUNK_BYTES / width
                            : runs ? LANE / width
                                   : 1,
                            &request, launch);
}

static dlp_status add_list(opencl_device *device, const indexing_job *job, scatter_order order,
                           const dlpi_memory *list, dlpi_launch *launch) {
    strided_view views[INDEXING_VIEWS] = {job->views[VIEW_LISTED], {0}, job->views[VIEW_INDICES]};
    int64_t entries = 1;
    for (int32_t axis = job->list_rank - 1; axis >= 0; entries *= job->shape.dims[axis--])
        views[VIEW_INDEXED].strides[axis] = entries;
    strided_loops loops;
    dlpi_strided_loops(&job->shape, 0, job->list_rank, views, INDEXING_VIEWS, false, &loops);
    kernel_request request = {.source = &list_kernel};
    dlpi_pass_output(&request, "list", list, 0);
    request.wide = needs_wide(job);
    dlpi_pass_value(&request, "index_t", "listed", &entries, dlpi_request_pack(&request, &entries, 1));
    dlpi_text_add(&request.definitions, "#define CLAIMED %d\n", order == ORDER_BY_CLAIMS);
    const int64_t chunk = device->can.schedule == SCHEDULE_CPU ? CPU_CHUNK_BYTES / 8 : 1;
    return add_index_reader(device, job, &loops, chunk, &request, launch);
}

static dlp_status add_merge(dlpi_memory *const lists[2], int64_t count, int64_t run, bool wide,
                            dlpi_launch *launch) {
    int64_t params[] = {count, run};
    kernel_request request = {&merge_kernel, .wide = wide, .items = count};
    dlpi_pass_output(&request, "merged", lists[1], 0);
    dlpi_pass_input(&request, "list", lists[0], 0);
    dlpi_text_add(&request.definitions, "#define WAYS %d\n", MERGE_WAYS);
    dlpi_pass_value(&request, "merge_params", "params", params, dlpi_request_pack(&request, params, 2));
    return dlpi_launch_add(launch, &request);
}

static dlp_status add_claim(const dlpi_memory *list, int64_t count, bool wide, dlpi_launch *launch) {
    kernel_request request = {&claim_kernel, .wide = wide, .items = count};
    dlpi_pass_output(&request, "list", list, 0);
    dlpi_pass_value(&request, "index_t", "count", &count, dlpi_request_pack(&request, &count, 1));
    return dlpi_launch_add(launch, &request);
}

/* Whatever ignores signs works on unsigned integers, which wrap around. */
static void define_update(const indexing_job *job, text_builder *text) {
    static const char *const unsigned_types[] = {[1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
    const dlp_dtype dtype = job->views[VIEW_LISTED].dtype;
    const int32_t width = dlp_dtype_size(dtype);
    if (job->reduction == DLP_OP_INPUT) {
        dlpi_text_add(text, "#define TYPE %s\n", unsigned_types[width]);
        return;
    }
    const bool is_float = dlpi_dtype_is_float(dtype);
    const char *const products[2][2] = {{"uint", "ulong"}, {"float", "double"}};
    dlpi_text_add(text,
                  "#define TYPE %s\n#define PRODUCT_TYPE %s\n#define REDUCE reduce_%s\n#define DOUBLES %d\n"
                  "#define FLOAT16 %d\n#define BFLOAT16 %d\n",
                  is_float || job->reduction >= DLP_OP_MIN ? dlpi_kernel_type(dtype) : unsigned_types[width],
                  products[is_float][width == 8], dlp_op_name(job->reduction), dtype == DLP_FLOAT64,
                  dtype == DLP_FLOAT16, dtype == DLP_BFLOAT16);
}

static dlp_status add_apply(opencl_device *device, const indexing_job *job, scatter_order order,
                            const dlpi_memory *list, int64_t count, dlpi_launch *launch) {
    strided_loops slice;
    dlpi_strided_loops(&job->shape, job->list_rank, job->shape.rank, job->views, 2, true, &slice);
    const bool on_gpu = order != ORDER_BY_OWNERS;
    const int64_t width = dlp_dtype_size(job->views[VIEW_LISTED].dtype);
    const int64_t owners = on_gpu ? count
                           : dlpi_strided_count(&slice) * width < SHARED_SLICE_BYTES
                               ? 1
                               : clamp_i64(device->can.compute_units, 1, count);
    kernel_request request = {&apply_kernel, .wide = needs_wide(job)};
    pass_written(&request, &job->views[VIEW_INDEXED]);
    pass_read(&request, "updates", &job->views[VIEW_LISTED]);
    dlpi_pass_input(&request, "list", list, 0);
    dlpi_text_add(&request.definitions, "#define SORTED %d\n#define CLAIMED %d\n", order == ORDER_BY_SORTING,
                  order == ORDER_BY_CLAIMS);
    define_update(job, &request.definitions);
    index_list params = {2, {count, owners}};
    const size_t bytes =
        dlpi_list_grid(device, &slice, on_gpu ? 1 : CPU_CHUNK_BYTES / width, owners, &params, &request);
    dlpi_pass_value(&request, "apply_params", "params", params.values, bytes);
    return dlpi_launch_add(launch, &request);
}

static dlp_status add_scatter(opencl_device *device, const indexing_job *job, dlpi_launch *launch) {
    if (job->reduction != DLP_OP_INPUT && job->views[VIEW_LISTED].dtype == DLP_FLOAT64)
        TRY(dlpi_opencl_require_doubles(device));
    int64_t count = 1;
    for (int32_t axis = 0; axis < job->list_rank; axis++)
        count *= job->shape.dims[axis];
    const bool wide = needs_wide(job);
    const scatter_order order = device->can.schedule == SCHEDULE_CPU                       ? ORDER_BY_OWNERS
                                : job->reduction == DLP_OP_INPUT && count <= INT32_MAX / 2 ? ORDER_BY_CLAIMS
                                                                                           : ORDER_BY_SORTING;
    const bool may_collide = count > 1 || device->choice != CHOICE_BEST;
    const bool sorts = order == ORDER_BY_SORTING && may_collide;
    const int64_t entry_bytes = (wide ? 16 : 8) + (order == ORDER_BY_CLAIMS ? 8 : 0);
    dlpi_memory *lists[2] = {NULL, NULL};
    for (int32_t i = 0; i <= sorts; i++)
        TRY(dlpi_launch_workspace(launch, min_i64(count, INT64_MAX / 32) * entry_bytes, &lists[i]));
    TRY(add_list(device, job, order, lists[0], launch));
    if (order == ORDER_BY_CLAIMS && may_collide)
        TRY(add_claim(lists[0], count, wide, launch));
    for (int64_t run = 1; sorts && run < max_i64(count, 2); run *= MERGE_WAYS) {
        TRY(add_merge(lists, count, run, wide, launch));
        dlpi_memory *merged = lists[1];
        lists[1] = lists[0];
        lists[0] = merged;
    }
    return add_apply(device, job, order, lists[0], count, launch);
}

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    const indexing_job *job = untyped;
    return (job->caller == INDEXING_SCATTER_ND ? add_scatter : add_gather)(device, job, launch);
}

dlp_status dlpi_opencl_indexing(dlpi_device *base, const indexing_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, job, launch);
}
