/* Each task counts the true flags of its share, and then lists them after those of the earlier shares. */
#include "backend/cpu/device.h"

#include "base/integer.h"

#include <string.h>

#define LEAST_TASK_FLAGS (1 << 17)
#define MOST_TASKS 64
#define GROUP 4
#define WORD_FLAGS 8

/* For each set of a group's flags, where its true ones are. */
static const int32_t positions[1 << GROUP][GROUP] = {
    {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
    {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};

typedef struct compaction {
    const uint8_t *flags;
    int32_t *output;
    compaction_shape shape;
    int64_t share;
    int64_t starts[MOST_TASKS + 1];
} compaction;

/* Eight flags, each as 0 or 1. */
static uint64_t read_word(const uint8_t *flags) {
    const uint64_t low_bits = UINT64_C(0x7F7F7F7F7F7F7F7F);
    uint64_t word = 0;
    memcpy(&word, flags, sizeof word);
    return ((((word & low_bits) + low_bits) | word) & ~low_bits) >> 7;
}

static void count_share(const void *user, int64_t task) {
    compaction *job = (compaction *)user;
    const uint8_t *flags = job->flags + task * job->share;
    const int64_t share = job->share;
    int32_t count = 0;
#pragma omp simd reduction(+ : count)
    for (int64_t i = 0; i < share; i++)
        count += flags[i] != 0;
    job->starts[task + 1] = count;
}

/* It writes a whole group's places, so that no branch depends on the flags. */
static int32_t *list_group(uint32_t flags, int32_t first, int32_t *output) {
    int32_t listed[GROUP];
    const int32_t *offsets = positions[flags * 0x01020408U >> 24];
#pragma omp simd
    for (int32_t i = 0; i < GROUP; i++)
        listed[i] = first + offsets[i];
    memcpy(output, listed, sizeof listed);
    return output + (flags * 0x01010101U >> 24);
}

static void list_share(const void *user, int64_t task) {
    const compaction *job = user;
    const uint8_t *flags = job->flags;
    const int32_t end = (int32_t)min_i64((task + 1) * job->share, job->shape.flags);
    int32_t *output = job->output + min_i64(job->starts[task], job->shape.places);
    const int32_t *limit = job->output + min_i64(job->starts[task + 1], job->shape.places);
    int32_t at = (int32_t)(task * job->share);
    for (; end - at >= WORD_FLAGS && limit - output >= WORD_FLAGS; at += WORD_FLAGS) {
        const uint64_t word = read_word(flags + at);
        output = list_group((uint32_t)word, at, output);
        output = list_group((uint32_t)(word >> 32), at + GROUP, output);
    }
    for (; at < end && output < limit; at++)
        if (flags[at])
            *output++ = at;
    while (output < limit)
        *output++ = -1;
}

static void compact(const dense_work *work) {
    cpu_device *device = (cpu_device *)work->device;
    compaction job = {work->operands[COMPACT_FLAGS], work->operands[COMPACT_OUTPUT],
                      .shape = work->job.compaction};
    const int64_t tasks =
        clamp_i64(job.shape.flags / LEAST_TASK_FLAGS, 1, min_i64(device->threads, MOST_TASKS));
    job.share = ceil_div(job.shape.flags, tasks);
    if (tasks > 1)
        dlpi_parallel_for(device, tasks - 1, count_share, &job);
    for (int64_t task = 1; task < tasks; task++)
        job.starts[task] += job.starts[task - 1];
    job.starts[tasks] = job.shape.places;
    dlpi_parallel_for(device, tasks, list_share, &job);
}

dlp_status dlpi_cpu_compaction(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_host_dense_launch(device, job, "compaction", compact, 0, launch);
}
