#include "backend/cpu/device.h"

#include "backend/cpu/stream.h"
#include "base/error.h"
#include "base/integer.h"
#include "base/os/threads.h"
#include "simd/common/prefetch.h"

#include <stdlib.h>

enum {
    JOBS_IN_STEP = 16, /* they advance together, so that pieces of one tensor share its cache lines */
    LONGEST_RACED_TABLE = 1 << 14,
};

typedef struct planned_job {
    walk_plan plan;
    const line_loop *loop;
    const dlpi_memory *src, *dst;
    int64_t src_offset, dst_offset;
} planned_job;

typedef struct remap_launch {
    dlpi_launch base;
    cpu_device *device;
    int32_t count;
    bool has_rival; /* `count` more jobs follow, which are the same with ordinary stores */
    bool has_run;
    store_race race;
    planned_job jobs[];
} remap_launch;

typedef struct job_group {
    const planned_job *jobs;
    int32_t count;
    int32_t largest; /* it goes first, and brings in the source for the thinner ones */
    int64_t tasks, source_shift;
    const stream_loops *stream;
} job_group;

static void fill_line(const remap_line *line) {
    const remap_walk *walk = line->walk;
    const bool dense = walk->line.along.dst_stride == walk->item_bytes;
    const ptrdiff_t runs = dense ? 1 : line->count;
    for (ptrdiff_t row = 0; row < line->cross_count * walk->repeats; row++)
        for (ptrdiff_t i = 0; i < runs; i++)
            dlpi_fill_bytes(line->dst + row * walk->cross.along.dst_stride + i * walk->line.along.dst_stride,
                            walk->fill, (size_t)(dense ? line->count * walk->item_bytes : walk->item_bytes));
}

static ptrdiff_t stretch_size(const remap_walk *walk, const walk_cut *cut, const int64_t *index) {
    const bool last = cut->counter < 0 || index[cut->counter] == walk->axes[cut->counter].size - 1;
    return (ptrdiff_t)(last ? cut->last_size : cut->along.size);
}

static int64_t source_offset(const walk_axis *axis, const int64_t *data, int64_t index) {
    return axis->table < 0 ? index * axis->src_stride : data[axis->table + index];
}

static void size_line(const int64_t *index, remap_line *line) {
    const remap_walk *walk = line->walk;
    line->count = stretch_size(walk, &walk->line, index);
    line->cross_count = stretch_size(walk, &walk->cross, index);
    if (walk->line.along.table >= 0)
        line->table = line->data + walk->line.along.table +
                      (walk->line.counter < 0 ? 0 : index[walk->line.counter] * walk->line.along.size);
}

/* `stream` may be NULL. */
static void move_lines(const planned_job *job, int64_t source_shift, int64_t first, int64_t end,
                       output_stream *stream) {
    const remap_walk *walk = &job->plan.walk;
    const int64_t *data = job->plan.data;
    int64_t index[WALK_MAX_RANK] = {0};
    for (int64_t axis = walk->rank - 1, rest = first; rest > 0; rest /= walk->axes[axis--].size)
        index[axis] = rest % walk->axes[axis].size;

    /* Entry i sums the axes before axis i. Only those after `changed` are summed again for a line. */
    int64_t src[WALK_MAX_RANK + 1] = {job->src_offset + source_shift};
    int64_t dst[WALK_MAX_RANK + 1] = {job->dst_offset};
    int64_t changed = 0;
    const bool is_cut = walk->line.counter >= 0 || walk->cross.counter >= 0;
    remap_line line = {.walk = walk, .data = data, .cross_stride = (ptrdiff_t)walk->cross.along.dst_stride};
    size_line(index, &line);
    for (int64_t done = first; done < end; done++) {
        for (int64_t i = changed; i < walk->rank; i++) {
            src[i + 1] = dlpi_remap_add(src[i], source_offset(&walk->axes[i], data, index[i]));
            dst[i + 1] = dst[i] + index[i] * walk->axes[i].dst_stride;
        }
        if (is_cut)
            size_line(index, &line);
        line.dst = job->dst->host + dst[walk->rank];
        if (src[walk->rank] == REMAP_FILL) {
            fill_line(&line);
        } else {
            line.src = job->src->host + src[walk->rank];
            if (stream)
                dlpi_stream_line(stream, job->loop, &line);
            else
                job->loop->move(&line);
        }
        for (changed = walk->rank - 1; changed >= 0 && ++index[changed] == walk->axes[changed].size;
             changed--)
            index[changed] = 0;
    }
}

/* Kept apart, so that only streamed jobs have a stage on the stack. */
__attribute__((noinline)) static void stream_lines(const job_group *group, const planned_job *job,
                                                   int64_t first, int64_t end) {
    output_stream stream;
    dlpi_stream_open(&stream, group->stream);
    move_lines(job, group->source_shift, first, end, &stream);
    dlpi_stream_close(&stream);
}

static void run_task(const void *user, int64_t task) {
    const job_group *group = user;
    for (int32_t i = 0; i < group->count; i++) {
        const planned_job *job = group->jobs + (group->largest + i) % group->count;
        const int64_t first = share_start(job->plan.walk.lines, task, group->tasks);
        const int64_t end = share_start(job->plan.walk.lines, task + 1, group->tasks);
        if (job->plan.walk.stream_items > 0 && group->stream->write)
            stream_lines(group, job, first, end);
        else
            move_lines(job, group->source_shift, first, end, NULL);
    }
}

static void run_jobs(const remap_launch *launch, const planned_job *jobs) {
    for (int32_t first = 0; first < launch->count; first += JOBS_IN_STEP) {
        job_group group = {jobs + first,
                           (int32_t)min_i64(launch->count - first, JOBS_IN_STEP),
                           0,
                           1,
                           launch->base.source_shift,
                           &launch->device->loops.remap.stream};
        for (int32_t i = 0; i < group.count; i++) {
            const int64_t tasks = group.jobs[i].plan.walk.tasks;
            group.largest = tasks > group.jobs[group.largest].plan.walk.tasks ? i : group.largest;
            group.tasks += tasks - 1;
        }
        dlpi_parallel_for(launch->device, group.tasks, run_task, &group);
    }
    dlpi_count_launch(&launch->device->base, jobs[launch->count - 1].loop->name);
}

static dlp_status run(dlpi_launch *base) {
    remap_launch *launch = (remap_launch *)base;
    if (!launch->has_rival) {
        run_jobs(launch, launch->jobs);
        return DLP_OK;
    }
    /* A direct call's launch runs only once, so it takes part in the race of the calls that were like it. */
    const remap_walk *walk = &launch->jobs->plan.walk;
    const int64_t kind[] = {launch->count, walk->method, walk->item_bytes, walk->line.along.size,
                            walk->lines};
    store_race *race = launch->has_run ? &launch->race
                                       : dlpi_race_find(&launch->device->races, dlpi_hash(kind, sizeof kind));
    launch->has_run = true;
    const double start = dlpi_os_seconds();
    run_jobs(launch, launch->jobs + (race->is_cached ? launch->count : 0));
    dlpi_race_record(race, dlpi_os_seconds() - start);
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    remap_launch *launch = (remap_launch *)base;
    for (int32_t i = 0; i < launch->count * (launch->has_rival ? 2 : 1); i++)
        free(launch->jobs[i].plan.data);
    free(launch);
}

static const line_loop *find_pixel_loop(const remap_loops *loops, const remap_layout *layout,
                                        remap_pixel *pixel) {
    if (loops->pixel_count == 0 || layout->pattern != PATTERN_PIXELS)
        return NULL;
    *pixel = dlpi_remap_pixel(layout);
    const remap_axis *line = &layout->axes[pixel->line];
    if (line->table || line->size < PIXEL_LOOP_LEAST)
        return NULL;
    for (const pixel_loop *loop = loops->pixels; loop < loops->pixels + loops->pixel_count; loop++)
        if (loop->item_bytes == layout->item_bytes && loop->items == pixel->items &&
            loop->step == line->src_stride &&
            (loop->item_stride == ANY_STRIDE || loop->item_stride == pixel->item_stride))
            return &loop->loop;
    return NULL;
}

/* The widest loops whose vectors fit in `bytes`, or NULL. */
static const vector_loops *widest(const remap_loops *loops, int64_t bytes) {
    const int64_t lanes = min_i64(bytes, loops->vector_bytes) / LANE_BYTES;
    return lanes == 0 ? NULL : &loops->vectors[lanes / 2];
}

static const line_loop *choose_loop(const remap_loops *loops, const remap_walk *walk) {
    const vector_loops *along_line = widest(loops, walk->line.along.size * walk->item_bytes);
    const vector_loops *along_item = widest(loops, walk->item_bytes);
    switch (walk->method) {
    case WALK_COPY:
        return along_line ? &along_line->copy : &loops->copy;
    case WALK_SHUFFLE:
        return &widest(loops, walk->shuffle.vector_bytes)->shuffle;
    case WALK_PERIODIC:
        return &loops->periodic;
    case WALK_PADDED:
        return &widest(loops, (walk->padding.core_end - walk->padding.core_begin) * walk->padding.item_bytes)
                    ->padded;
    case WALK_BORDERED:
        return &loops->bordered;
    case WALK_INTERLEAVE:
        return &loops->interleave;
    case WALK_TRANSPOSE:
        return &along_line->transpose;
    default:
        return along_item ? &along_item->runs : &loops->items;
    }
}

static dlp_status plan_job(const remap_loops *loops, const remap_job *job, const walk_abilities *can,
                           planned_job *planned) {
    remap_layout layout;
    dlpi_remap_normalise(job, &layout);
    planned->src = job->src;
    planned->dst = job->dst;
    planned->src_offset = layout.src_offset;
    planned->dst_offset = layout.dst_offset;
    remap_pixel pixel;
    planned->loop = find_pixel_loop(loops, &layout, &pixel);
    if (planned->loop)
        return dlpi_walk_plan_pixels(job, &layout, &pixel, &planned->plan);
    TRY(dlpi_walk_plan(job, &layout, can, &planned->plan));
    planned->loop = choose_loop(loops, &planned->plan.walk);
    return DLP_OK;
}

/* A table that is long beside the job is not worth having twice. */
static bool has_long_table(const remap_job *jobs, int32_t count) {
    for (const remap_job *job = jobs; job < jobs + count; job++)
        for (int32_t i = 0; i < job->rank; i++)
            if (job->axes[i].table && job->axes[i].size > LONGEST_RACED_TABLE)
                return true;
    return false;
}

static dlp_status walk_jobs(cpu_device *device, const remap_job *jobs, int32_t count, walk_abilities can,
                            dlpi_launch **launch) {
    const remap_loops *loops = &device->loops.remap;
    const bool streams = dlpi_walk_outgrows_caches(jobs, count);
    const bool has_rival = loops->stream.write && streams && !has_long_table(jobs, count);
    const int32_t plans = has_rival ? 2 * count : count;
    remap_launch *made = malloc(sizeof *made + (size_t)plans * sizeof made->jobs[0]);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (remap_launch){
        .base = {.run = run, .destroy = destroy}, .device = device, .count = count, .has_rival = has_rival};
    for (int32_t i = 0; i < plans; i++)
        made->jobs[i].plan.data = NULL;
    dlp_status status = DLP_OK;
    for (int32_t i = 0; status == DLP_OK && i < plans; i++) {
        can.bypasses_caches = streams && i < count;
        status = plan_job(loops, &jobs[i % count], &can, &made->jobs[i]);
        made->base.table_bytes += made->jobs[i].plan.data_count * (int64_t)sizeof(int64_t);
    }
    return dlpi_launch_settle(&made->base, status, launch);
}

dlp_status dlpi_cpu_remap(dlpi_device *device, const remap_job *jobs, int32_t count, dlpi_launch **launch) {
    cpu_device *cpu = (cpu_device *)device;
    const vector_loops *vectors = widest(&cpu->loops.remap, INT64_MAX);
    const walk_abilities can = {.vector_bytes = cpu->loops.remap.vector_bytes,
                                .narrowest = LANE_BYTES,
                                .is_native = true,
                                .write_prefetch = FETCHES_TO_WRITE ? WRITE_PREFETCH_BYTES : 0};
    pixel_concat concat;
    if (vectors && dlpi_pixel_concat_find(jobs, count, &concat))
        return dlpi_cpu_pixel_concat(cpu, vectors, jobs, &concat, launch);
    remap_layout joined;
    if (vectors && count > 1 && count <= INTERLEAVE_MAX_WAYS && dlpi_remap_join_split(jobs, count, &joined) &&
        joined.axes[1].size >= CACHE_LINE_BYTES)
        return dlpi_cpu_pixel_split(cpu, jobs, &joined, &can, launch);
    return walk_jobs(cpu, jobs, count, can, launch);
}
