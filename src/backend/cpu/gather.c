#include "backend/cpu/indexing.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    STREAMED_ROW_BYTES = 256,
    SHORT_ROW_BYTES = 192, /* up to this, a row is moved as one unit */
    TASK_UNITS = 4 << 10,
    TASKS_PER_THREAD = 4,
    LOOK_UP_RUN = 4,
    SHORT_LINE = 24,
    BAND_ROWS = 256,
    BATCH_ROWS = 64,
    PREFETCH_BYTES = 1 << 10, /* of rows to come, since no hardware can guess where they are */
    PREFETCH_ROWS = 16,
};

typedef struct gather_launch {
    dlpi_launch base;
    cpu_device *device;
    indexing_job job;
    strided_loops loops;
    strided_axis across; /* a short axis that was taken out of the loops, or of size 0 */
    index_locator locator;
    ptrdiff_t width; /* of a unit */
    ptrdiff_t rows_ahead;
    int64_t count, tasks;
    bool runs, streams, looks_up;
    const char *name;
} gather_launch;

/* Part of a line. The indexed view is an offset, which means nothing until the indices have been added. */
typedef struct gather_line {
    uint8_t *to;
    const uint8_t *indices;
    int64_t from;
    ptrdiff_t count;
} gather_line;

/* The `count` places that start `steps` further along an axis. */
static gather_line advance(gather_line line, const int64_t *strides, ptrdiff_t steps, ptrdiff_t count) {
    return (gather_line){line.to + steps * strides[VIEW_LISTED], line.indices + steps * strides[VIEW_INDICES],
                         line.from + steps * strides[VIEW_INDEXED], count};
}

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
        launch->device->loops.map->indexing.copy_rows(line.to, (ptrdiff_t)strides[VIEW_LISTED], rows,
                                                      rows + launch->rows_ahead, moved, bytes);
    return moved;
}

static void pick_one_by_one(const gather_launch *launch, gather_line line, index_fault *fault) {
    const int64_t *strides = launch->loops.axes[0].strides;
    const uint8_t *origin = view_origin(&launch->job, VIEW_INDEXED);
    for (ptrdiff_t i = 0; i < line.count; i++) {
        const int64_t chosen = chosen_offset(&launch->job, line.indices + i * strides[VIEW_INDICES], fault);
        uint8_t *to = line.to + i * strides[VIEW_LISTED];
        if (chosen == OUT_OF_RANGE)
            memset(to, 0, (size_t)launch->width);
        else
            copy_short(to, origin + (line.from + i * strides[VIEW_INDEXED] + chosen), launch->width);
    }
}

/* The commonest line of elements, for which one scalar pass beats two: all is dense, and the last of one or
 * two indices steps by an element. It stops at an index that is negative or out of range, and returns how
 * many it moved. */
static inline __attribute__((always_inline)) ptrdiff_t look_up(const gather_launch *launch, gather_line line,
                                                               size_t width, bool wide, bool has_rows) {
    const ptrdiff_t index_bytes = wide ? 8 : 4;
    const uint64_t rows = (uint64_t)launch->job.limits[0];
    const uint64_t columns = (uint64_t)launch->job.limits[has_rows];
    const ptrdiff_t row_step = (ptrdiff_t)launch->job.steps[0];
    const uint8_t *from = view_origin(&launch->job, VIEW_INDEXED) + line.from;
    ptrdiff_t done = 0;
    for (; done + LOOK_UP_RUN <= line.count; done += LOOK_UP_RUN) {
#pragma GCC unroll 4
        for (ptrdiff_t k = 0; k < LOOK_UP_RUN; k++) {
            const uint8_t *indices = line.indices + (done + k) * index_bytes * (1 + has_rows);
            const uint64_t row = has_rows ? (uint64_t)read_index(indices, wide) : 0;
            const uint64_t column = (uint64_t)read_index(indices + has_rows * index_bytes, wide);
            if (column >= columns || (has_rows && row >= rows))
                return done;
            memcpy(line.to + (size_t)(done + k) * width, from + (ptrdiff_t)row * row_step + column * width,
                   width);
        }
    }
    return done;
}

static __attribute__((noinline)) ptrdiff_t look_up_line(const gather_launch *launch, gather_line line) {
    const bool wide = launch->job.views[VIEW_INDICES].dtype == DLP_INT64;
#define LOOK_UP(bytes, has_rows)                                                                             \
    (wide ? look_up(launch, line, bytes, true, has_rows) : look_up(launch, line, bytes, false, has_rows))
    return launch->job.depth == 2 ? LOOK_UP(4, true)
           : launch->width == 4   ? LOOK_UP(4, false)
           : launch->width == 8   ? LOOK_UP(8, false)
           : launch->width == 2   ? LOOK_UP(2, false)
                                  : LOOK_UP(1, false);
#undef LOOK_UP
}

static bool can_look_up(const gather_launch *launch) {
    const indexing_job *job = &launch->job;
    const int64_t *strides = launch->loops.axes[0].strides;
    const int64_t index_bytes = dlp_dtype_size(job->views[VIEW_INDICES].dtype);
    const ptrdiff_t width = launch->width;
    const bool has_loop = job->depth == 1 ? width <= 2 || width == 4 || width == 8
                                          : job->depth == 2 && width == 4 && job->index_stride == index_bytes;
    return has_loop && job->steps[job->depth - 1] == width && strides[VIEW_LISTED] == width &&
           strides[VIEW_INDEXED] == 0 && strides[VIEW_INDICES] == job->depth * index_bytes;
}

/* A line of units with a set of indices each. */
static void pick_units(const gather_launch *launch, gather_line line, index_fault *fault) {
    const int64_t *strides = launch->loops.axes[0].strides;
    _Alignas(CACHE_LINE_BYTES) int32_t offsets[INDEX_BATCH];
    for (ptrdiff_t done = launch->looks_up ? look_up_line(launch, line) : 0; done < line.count;
         done += launch->locator.batch) {
        const gather_line batch =
            advance(line, strides, done, (ptrdiff_t)min_i64(launch->locator.batch, line.count - done));
        if (locate_batch(&launch->locator, &launch->job, batch.indices, (ptrdiff_t)strides[VIEW_INDICES],
                         batch.count, offsets))
            launch->device->loops.map->indexing.gather_units(
                batch.to, (ptrdiff_t)strides[VIEW_LISTED],
                view_origin(&launch->job, VIEW_INDEXED) + batch.from, (ptrdiff_t)strides[VIEW_INDEXED],
                offsets, batch.count, launch->width);
        else
            pick_one_by_one(launch, batch, fault);
    }
}

/* The line at each place of the short axis, in bands that stay in the cache. */
static void pick_across(const gather_launch *launch, gather_line line, index_fault *fault) {
    const int64_t *strides = launch->loops.axes[0].strides;
    const bool is_element = launch->width == dlp_dtype_size(launch->job.views[VIEW_LISTED].dtype);
    for (ptrdiff_t done = 0; done < line.count; done += BAND_ROWS) {
        const gather_line band =
            advance(line, strides, done, (ptrdiff_t)min_i64(BAND_ROWS, line.count - done));
        for (ptrdiff_t k = 0; k < launch->across.size; k++)
            (is_element && strides[VIEW_INDICES] == 0 ? copy_row : pick_units)(
                launch, advance(band, launch->across.strides, k, band.count), fault);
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
            if (launch->across.size > 0)
                pick_across(launch, line, &run->faults[task]);
            else if (axes[0].strides[VIEW_INDICES] != 0)
                pick_units(launch, line, &run->faults[task]);
            else if (runs == 0)
                copy_row(launch, line, &run->faults[task]);
            row += max_i64(runs, 1);
            left -= line.count * max_i64(runs, 1);
        }
    }
    if (launch->streams)
        launch->device->loops.remap.stream.fence();
}

static dlp_status run(dlpi_launch *base) {
    const gather_launch *launch = (gather_launch *)base;
    dlpi_count_launch(&launch->device->base, launch->name);
    return run_indexing_tasks(launch->device, launch->tasks, run_task, launch);
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

/* The next axis takes the line's place. */
static strided_axis take_line(strided_loops *loops) {
    const strided_axis line = loops->axes[0];
    loops->rank--;
    memmove(loops->axes, loops->axes + 1, (size_t)loops->rank * sizeof *loops->axes);
    loops->axes[loops->rank] = (strided_axis){.size = 1};
    return line;
}

/* Each line has a cost of its own, so a short one becomes a unit if it is a dense row, or is walked across.
 */
static void lengthen_lines(gather_launch *launch) {
    const strided_axis *axes = launch->loops.axes;
    if (launch->locator.loop && dlpi_gathers_runs(&launch->loops, launch->width) &&
        axes[0].size * launch->width <= SHORT_ROW_BYTES && axes[1].strides[VIEW_INDICES] != 0)
        launch->width *= (ptrdiff_t)take_line(&launch->loops).size;
    if (axes[0].strides[VIEW_INDICES] != 0 && axes[0].size <= SHORT_LINE && axes[1].size > 2 * axes[0].size)
        launch->across = take_line(&launch->loops);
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
    made->name = made->loops.axes[0].strides[VIEW_INDICES] == 0 ? "gather rows" : "gather elements";
    prepare_locator(made->device, job, &made->locator);
    lengthen_lines(made);
    made->looks_up = can_look_up(made);
    made->count = dlpi_strided_count(&made->loops);
    const strided_axis *line = &made->loops.axes[0];
    const int64_t units = made->count * max_i64(made->across.size, 1);
    const int64_t bytes = units * made->width;
    const int64_t row_bytes = line->size * made->width;
    const bool runs = made->across.size == 0 && dlpi_gathers_runs(&made->loops, made->width);
    made->tasks = clamp_i64(max_i64(bytes / INDEXING_TASK_BYTES, runs ? 0 : units / TASK_UNITS), 1,
                            min_i64((int64_t)made->device->threads * TASKS_PER_THREAD, INDEXING_MAX_TASKS));
    made->streams = runs && made->device->loops.remap.stream.write && row_bytes >= STREAMED_ROW_BYTES &&
                    bytes >= UNCACHED_JOB_BYTES / 2;
    made->runs = runs;
    made->rows_ahead = (ptrdiff_t)min_i64(ceil_div(PREFETCH_BYTES, row_bytes), PREFETCH_ROWS);
    *launch = &made->base;
    return DLP_OK;
}
