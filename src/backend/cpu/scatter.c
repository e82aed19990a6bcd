/* Every task reads all the indices in order, and applies the updates to the places that it owns. So updates
 * to one place keep their order on any number of threads. */
#include "backend/cpu/indexing.h"

#include "backend/cpu/scatter_elements.h"
#include "base/error.h"
#include "base/scalar.h"

#include <stdlib.h>

enum {
    PIECE = 256,             /* elements of a line that are updated at once */
    SHARED_SLICE_BYTES = 64, /* below this, reading the indices is most of the work */
};

typedef struct scatter_launch {
    dlpi_launch base;
    cpu_device *device;
    indexing_job job;
    strided_loops list, slice;
    ptrdiff_t width;
    int64_t lines, tasks;
    map_loop *reduce, *widen, *narrow; /* NULL where there is nothing to do */
    element_reduction *reduce_elements;
    index_locator locator;
    bool has_units;               /* each slice is one piece, and the locator finds it */
    int32_t sources[INDEX_BATCH]; /* the offsets of a batch's updates */
} scatter_launch;

typedef struct piece_arrays {
    _Alignas(CACHE_LINE_BYTES) uint8_t stored[2][PIECE * 8], wide[2][PIECE * 4];
} piece_arrays;

static void update_piece(const scatter_launch *launch, uint8_t *to, const uint8_t *from, ptrdiff_t count,
                         piece_arrays *arrays) {
    const ptrdiff_t width = launch->width;
    const ptrdiff_t to_stride = (ptrdiff_t)launch->slice.axes[0].strides[VIEW_INDEXED];
    const ptrdiff_t from_stride = (ptrdiff_t)launch->slice.axes[0].strides[VIEW_LISTED];
    if (!launch->reduce) {
        copy_strided(to, to_stride, from, from_stride, count, width);
        return;
    }
    const bool in_place = to_stride == width && from_stride == width && count % MAP_GRANULE == 0;
    uint8_t *old = in_place ? to : arrays->stored[0];
    const uint8_t *update = in_place ? from : arrays->stored[1];
    if (!in_place) {
        copy_strided(old, width, to, to_stride, count, width);
        copy_strided(arrays->stored[1], width, from, from_stride, count, width);
    }
    const ptrdiff_t whole = (ptrdiff_t)round_up(count, MAP_GRANULE);
    if (launch->widen) {
        uint8_t *sum = arrays->wide[0];
        launch->widen(sum, old, old, old, whole);
        launch->widen(arrays->wide[1], update, update, update, whole);
        launch->reduce(sum, sum, arrays->wide[1], sum, whole);
        launch->narrow(old, sum, sum, sum, whole);
    } else {
        launch->reduce(old, old, update, old, whole);
    }
    if (!in_place)
        copy_strided(to, to_stride, old, width, count, width);
}

static void update_slice(const scatter_launch *launch, int64_t task, int64_t chosen, int64_t listed,
                         piece_arrays *arrays) {
    const strided_axis *line = &launch->slice.axes[0];
    const uint64_t hash = (uint64_t)chosen * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    int64_t owner = (int64_t)(hash * (uint64_t)launch->tasks >> 32);
    for (int64_t i = 0; i < launch->lines; i++) {
        int64_t offsets[INDEXING_VIEWS] = {[VIEW_LISTED] = listed, [VIEW_INDEXED] = chosen};
        if (i > 0)
            dlpi_strided_locate(&launch->slice, 1, i, offsets);
        for (int64_t column = 0; column < line->size; column += PIECE) {
            if (owner == task)
                update_piece(launch,
                             view_origin(&launch->job, VIEW_INDEXED) +
                                 (offsets[VIEW_INDEXED] + column * line->strides[VIEW_INDEXED]),
                             view_origin(&launch->job, VIEW_LISTED) +
                                 (offsets[VIEW_LISTED] + column * line->strides[VIEW_LISTED]),
                             (ptrdiff_t)min_i64(PIECE, line->size - column), arrays);
            owner = owner + 1 < launch->tasks ? owner + 1 : 0;
        }
    }
}

/* A task owns a range of offsets. That is about the range which its thread has just copied from the input,
 * and so has in its cache. Returns how many it keeps. */
static ptrdiff_t keep_owned(const scatter_launch *launch, int64_t task, int32_t *offsets, int32_t *sources,
                            ptrdiff_t count) {
    const int64_t start = share_start(launch->locator.span, task, launch->tasks);
    const uint32_t length = (uint32_t)(share_start(launch->locator.span, task + 1, launch->tasks) - start);
    const uint32_t first = (uint32_t)(launch->locator.least + start);
    ptrdiff_t kept = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        const int32_t offset = offsets[i];
        offsets[kept] = offset;
        sources[kept] = sources[i];
        kept += (uint32_t)offset - first < length;
    }
    return kept;
}

static void update_units(const scatter_launch *launch, int64_t task, const uint8_t *indices,
                         const uint8_t *from, ptrdiff_t count, index_fault *fault, piece_arrays *arrays) {
    const ptrdiff_t stride = (ptrdiff_t)launch->list.axes[0].strides[VIEW_INDICES];
    _Alignas(CACHE_LINE_BYTES) int32_t offsets[INDEX_BATCH];
    _Alignas(CACHE_LINE_BYTES) int32_t sources[INDEX_BATCH];
    memcpy(sources, launch->sources, (size_t)count * sizeof *sources);
    if (!locate_batch(&launch->locator, &launch->job, indices, stride, count, offsets)) {
        ptrdiff_t valid = 0;
        for (ptrdiff_t i = 0; i < count; i++) {
            const int64_t chosen = chosen_offset(&launch->job, indices + i * stride, fault);
            offsets[valid] = (int32_t)chosen;
            sources[valid] = sources[i];
            valid += chosen != OUT_OF_RANGE;
        }
        count = valid;
    }
    if (launch->tasks > 1)
        count = keep_owned(launch, task, offsets, sources, count);
    uint8_t *to = view_origin(&launch->job, VIEW_INDEXED);
    const strided_axis *unit = &launch->slice.axes[0];
    const bool is_dense = unit->size == 1 || (unit->strides[VIEW_INDEXED] == launch->width &&
                                              unit->strides[VIEW_LISTED] == launch->width);
    if (!launch->reduce && is_dense)
        launch->device->loops.map->indexing.scatter_units(to, offsets, from, sources, count,
                                                          (ptrdiff_t)unit->size * launch->width);
    else if (launch->reduce_elements)
        for (int64_t k = 0; k < unit->size; k++)
            launch->reduce_elements(to + k * unit->strides[VIEW_INDEXED], offsets,
                                    from + k * unit->strides[VIEW_LISTED], sources, count);
    else
        for (ptrdiff_t i = 0; i < count; i++)
            update_piece(launch, to + offsets[i], from + sources[i], (ptrdiff_t)unit->size, arrays);
}

static void run_task(const void *user, int64_t task) {
    const indexing_run *run = user;
    const scatter_launch *launch = run->launch;
    const strided_axis *line = &launch->list.axes[0];
    const int64_t lines = dlpi_strided_count(&launch->list) / line->size;
    const int64_t batch = launch->has_units ? launch->locator.batch : 1;
    piece_arrays arrays = {0};
    for (int64_t i = 0; i < lines; i++) {
        int64_t offsets[INDEXING_VIEWS] = {0};
        dlpi_strided_locate(&launch->list, 1, i, offsets);
        for (int64_t k = 0; k < line->size; k += batch) {
            const uint8_t *indices = view_origin(&launch->job, VIEW_INDICES) +
                                     (offsets[VIEW_INDICES] + k * line->strides[VIEW_INDICES]);
            const int64_t listed = offsets[VIEW_LISTED] + k * line->strides[VIEW_LISTED];
            if (launch->has_units) {
                update_units(launch, task, indices, view_origin(&launch->job, VIEW_LISTED) + listed,
                             (ptrdiff_t)min_i64(batch, line->size - k), &run->faults[task], &arrays);
                continue;
            }
            const int64_t chosen = chosen_offset(&launch->job, indices, &run->faults[task]);
            if (chosen != OUT_OF_RANGE)
                update_slice(launch, task, chosen, listed, &arrays);
        }
    }
}

static dlp_status run(dlpi_launch *base) {
    const scatter_launch *launch = (scatter_launch *)base;
    dlpi_count_launch(&launch->device->base, "scatter");
    return run_indexing_tasks(launch->device, launch->tasks, run_task, launch);
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_cpu_scatter(dlpi_device *base, const indexing_job *job, dlpi_launch **launch) {
    scatter_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    cpu_device *device = (cpu_device *)base;
    const map_loops *loops = device->loops.map;
    const dlp_dtype dtype = job->views[VIEW_LISTED].dtype;
    *made = (scatter_launch){.base = {.run = run, .destroy = destroy},
                             .device = device,
                             .job = *job,
                             .width = dlp_dtype_size(dtype),
                             .reduce = loops->operations[job->reduction][dlpi_arithmetic_dtype(dtype)]};
    if (dtype == DLP_FLOAT16 || dtype == DLP_BFLOAT16) {
        made->widen = loops->casts[dtype][DLP_FLOAT32];
        made->narrow = loops->casts[DLP_FLOAT32][dtype];
    }
    dlpi_strided_loops(&job->shape, 0, job->list_rank, job->views, INDEXING_VIEWS, false, &made->list);
    dlpi_strided_loops(&job->shape, job->list_rank, job->shape.rank, job->views, INDEXING_VIEWS, true,
                       &made->slice);
    const int64_t slice = dlpi_strided_count(&made->slice);
    made->lines = slice / made->slice.axes[0].size;
    const int64_t source_stride = made->list.axes[0].strides[VIEW_LISTED];
    prepare_locator(device, job, &made->locator);
    made->has_units = made->locator.loop && made->lines == 1 && slice <= PIECE &&
                      abs_i64(source_stride) <= INT32_MAX / INDEX_BATCH;
    for (int32_t i = 0; made->has_units && i < INDEX_BATCH; i++)
        made->sources[i] = i * (int32_t)source_stride;
    if (slice < MAP_GRANULE)
        made->reduce_elements = dtype == DLP_FLOAT16 && job->reduction == DLP_OP_ADD
                                    ? loops->indexing.add_halves
                                    : find_element_reduction(dtype, job->reduction);
    const int64_t bytes = slice * made->width * dlpi_strided_count(&made->list);
    made->tasks =
        slice * made->width < SHARED_SLICE_BYTES
            ? 1
            : clamp_i64(bytes / INDEXING_TASK_BYTES, 1, min_i64(device->threads, INDEXING_MAX_TASKS));
    *launch = &made->base;
    return DLP_OK;
}
