#include "backend/cpu/indexing.h"

#include "backend/cpu/short_copy.h"
#include "base/error.h"
#include "base/integer.h"

#include <stdlib.h>

enum {
    STREAMED_ROW_BYTES = 256,
    BATCH_ROWS = 64,
    PREFETCH_BYTES = 1 << 10, /* of rows to come, since no hardware can guess where they are */
    PREFETCH_ROWS = 16,
};

typedef struct gather_launch {
    dlpi_launch base;
    cpu_device *device;
    indexing_job job;
    strided_loops loops;
    ptrdiff_t width, rows_ahead;
    int64_t count, tasks;
    bool runs, streams;
} gather_launch;

/* Part of a line. The indexed view is an offset, which means nothing until the indices have been added. */
typedef struct gather_line {
    uint8_t *to;
    const uint8_t *indices;
    int64_t from;
    ptrdiff_t count;
} gather_line;

static const uint8_t zeros[8];

static void stream_row(const stream_loops *stream, uint8_t *to, const uint8_t *from, const uint8_t *later,
                       ptrdiff_t bytes) {
    const ptrdiff_t head = (ptrdiff_t)(-(uintptr_t)to % CACHE_LINE_BYTES);
    const ptrdiff_t end = bytes - (bytes - head) % CACHE_LINE_BYTES;
    copy_short(to, from, head);
    for (ptrdiff_t at = head; at < end; at += STREAMED_ROW_BYTES) {
        const ptrdiff_t piece = (ptrdiff_t)min_i64(end - at, STREAMED_ROW_BYTES);
        for (ptrdiff_t i = 0; i < piece; i += CACHE_LINE_BYTES)
            __builtin_prefetch(later + at + i);
        stream->write(to + at, from + at, piece);
    }
    copy_short(to + end, from + end, bytes - end);
}

/* A line that one set of indices chooses. */
static void copy_row(const gather_launch *launch, gather_line line, index_fault *fault) {
    const int64_t *strides = launch->loops.axes[0].strides;
    const int64_t chosen = chosen_offset(&launch->job, line.indices, fault);
    if (chosen == OUT_OF_RANGE) {
        copy_strided(line.to, (ptrdiff_t)strides[VIEW_LISTED], zeros, 0, line.count, launch->width);
        return;
    }
    const uint8_t *from = view_origin(&launch->job, VIEW_INDEXED) + (line.from + chosen);
    copy_strided(line.to, (ptrdiff_t)strides[VIEW_LISTED], from, (ptrdiff_t)strides[VIEW_INDEXED], line.count,
                 launch->width);
}

/* Up to `count` whole, dense rows, stopping at an index that is out of range. Returns how many it moved. */
static ptrdiff_t copy_runs(const gather_launch *launch, gather_line line, int64_t count) {
    const int64_t *strides = launch->loops.axes[1].strides;
    const uint8_t *origin = view_origin(&launch->job, VIEW_INDEXED);
    const uint8_t *rows[BATCH_ROWS + 2 * PREFETCH_ROWS] = {NULL};
    index_fault ignored = {.found = true};
    ptrdiff_t found = 0;
    for (count = min_i64(count, BATCH_ROWS + launch->rows_ahead); found < count; found++) {
        const int64_t chosen =
            chosen_offset(&launch->job, line.indices + found * strides[VIEW_INDICES], &ignored);
        if (chosen == OUT_OF_RANGE)
            break;
        rows[found] = origin + (line.from + found * strides[VIEW_INDEXED] + chosen);
    }
    for (ptrdiff_t i = 0; found > 0 && i < launch->rows_ahead; i++)
        rows[found + i] = rows[found - 1];
    const ptrdiff_t moved = (ptrdiff_t)min_i64(found, BATCH_ROWS);
    const ptrdiff_t bytes = line.count * launch->width;
    for (ptrdiff_t i = 0; launch->streams && i < moved; i++)
        stream_row(&launch->device->loops.remap.stream, line.to + i * strides[VIEW_LISTED], rows[i],
                   rows[i + launch->rows_ahead], bytes);
    if (!launch->streams)
        launch->device->loops.map->copy_rows(line.to, (ptrdiff_t)strides[VIEW_LISTED], rows,
                                             rows + launch->rows_ahead, moved, bytes);
    return moved;
}

/* Elements with one index each, up to the first that is out of range. Returns how many it moved. */
static inline __attribute__((always_inline)) ptrdiff_t pick_valid(const gather_launch *launch,
                                                                  gather_line line, size_t width, bool wide) {
    const int64_t *strides = launch->loops.axes[0].strides;
    const ptrdiff_t to_stride = (ptrdiff_t)strides[VIEW_LISTED];
    const ptrdiff_t from_stride = (ptrdiff_t)strides[VIEW_INDEXED];
    const ptrdiff_t index_stride = (ptrdiff_t)strides[VIEW_INDICES];
    const ptrdiff_t step = (ptrdiff_t)launch->job.steps[0];
    const int64_t limit = launch->job.limits[0];
    const uint8_t *from = view_origin(&launch->job, VIEW_INDEXED) + line.from;
    for (ptrdiff_t i = 0; i < line.count; i++) {
        const uint64_t place = from_start(read_index(line.indices + i * index_stride, wide), limit);
        if (place >= (uint64_t)limit)
            return i;
        memcpy(line.to + i * to_stride, from + (i * from_stride + (ptrdiff_t)place * step), width);
    }
    return line.count;
}

static void pick_elements(const gather_launch *launch, gather_line line, index_fault *fault) {
    const bool wide = launch->job.views[VIEW_INDICES].dtype == DLP_INT64;
    ptrdiff_t done = 0;
#define PICK(bytes) (wide ? pick_valid(launch, line, bytes, true) : pick_valid(launch, line, bytes, false))
    if (launch->job.depth == 1)
        done = launch->width == 4   ? PICK(4)
               : launch->width == 8 ? PICK(8)
               : launch->width == 2 ? PICK(2)
                                    : PICK(1);
#undef PICK
    const int64_t *strides = launch->loops.axes[0].strides;
    const uint8_t *origin = view_origin(&launch->job, VIEW_INDEXED);
    for (ptrdiff_t i = done; i < line.count; i++) {
        const int64_t chosen = chosen_offset(&launch->job, line.indices + i * strides[VIEW_INDICES], fault);
        copy_short(line.to + i * strides[VIEW_LISTED],
                   chosen == OUT_OF_RANGE ? zeros : origin + (line.from + i * strides[VIEW_INDEXED] + chosen),
                   launch->width);
    }
}

static void run_task(const void *user, int64_t task) {
    const indexing_run *run = user;
    const gather_launch *launch = run->launch;
    const strided_axis *axes = launch->loops.axes;
    const int64_t first = share_start(launch->count, task, launch->tasks);
    int64_t left = share_start(launch->count, task + 1, launch->tasks) - first;
    int64_t column = first % axes[0].size;
    int64_t row = first / axes[0].size % axes[1].size;
    for (int64_t plane = first / axes[0].size / axes[1].size; left > 0; plane++, row = 0) {
        int64_t offsets[INDEXING_VIEWS] = {0};
        dlpi_strided_locate(&launch->loops, 2, plane, offsets);
        for (; left > 0 && row < axes[1].size; column = 0) {
            int64_t at[INDEXING_VIEWS];
            for (int32_t i = 0; i < INDEXING_VIEWS; i++)
                at[i] = offsets[i] + row * axes[1].strides[i] + column * axes[0].strides[i];
            const gather_line line = {view_origin(&launch->job, VIEW_LISTED) + at[VIEW_LISTED],
                                      view_origin(&launch->job, VIEW_INDICES) + at[VIEW_INDICES],
                                      at[VIEW_INDEXED], (ptrdiff_t)min_i64(axes[0].size - column, left)};
            const ptrdiff_t runs =
                launch->runs && column == 0
                    ? copy_runs(launch, line, min_i64(axes[1].size - row, left / axes[0].size))
                    : 0;
            if (runs == 0)
                (axes[0].strides[VIEW_INDICES] == 0 ? copy_row : pick_elements)(launch, line,
                                                                                &run->faults[task]);
            row += max_i64(runs, 1);
            left -= line.count * max_i64(runs, 1);
        }
    }
    if (launch->streams)
        launch->device->loops.remap.stream.fence();
}

static dlp_status run(dlpi_launch *base) {
    const gather_launch *launch = (gather_launch *)base;
    dlpi_count_launch(&launch->device->base,
                      launch->loops.axes[0].strides[VIEW_INDICES] == 0 ? "gather rows" : "gather elements");
    return run_indexing_tasks(launch->device, launch->tasks, run_task, launch);
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_cpu_gather(dlpi_device *base, const indexing_job *job, dlpi_launch **launch) {
    gather_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (gather_launch){.base = {.run = run, .destroy = destroy},
                            .device = (cpu_device *)base,
                            .job = *job,
                            .width = dlp_dtype_size(job->views[VIEW_LISTED].dtype)};
    dlpi_strided_loops(&job->shape, 0, job->shape.rank, job->views, INDEXING_VIEWS, true, &made->loops);
    made->count = dlpi_strided_count(&made->loops);
    const strided_axis *line = &made->loops.axes[0];
    const int64_t bytes = made->count * made->width;
    const int64_t row_bytes = line->size * made->width;
    const bool runs = dlpi_gathers_runs(&made->loops, made->width);
    made->tasks =
        clamp_i64(bytes / (runs ? INDEXING_TASK_BYTES : INDEXING_TASK_BYTES / 4), 1, INDEXING_MAX_TASKS);
    made->streams = runs && made->device->loops.remap.stream.write && row_bytes >= STREAMED_ROW_BYTES &&
                    bytes >= UNCACHED_JOB_BYTES / 2;
    made->runs = runs;
    made->rows_ahead = (ptrdiff_t)min_i64(ceil_div(PREFETCH_BYTES, row_bytes), PREFETCH_ROWS);
    *launch = &made->base;
    return DLP_OK;
}
