/* Runs the GEMMs of a chain as one launch. A task is a band. */
#include "backend/cpu/gemm_launch.h"

#include "base/os/os.h"
#include "schedule/gemm/chain.h"

#include <stdlib.h>
#include <string.h>

/* A thread that goes on to the next band keeps the rows that the two share. */
typedef struct chain_worker {
    _Alignas(CACHE_LINE_BYTES) uint8_t windows[CHAIN_WINDOW_BYTES];
    row_range held[CHAIN_MAX_STAGES];
    uint64_t run; /* in which the windows were filled */
} chain_worker;

typedef struct chain_launch {
    dlpi_launch base;
    cpu_device *device;
    dlpi_launch *calls; /* the list that holds the stages */
    chain_plan plan;
    gemm_launch *stages[CHAIN_MAX_STAGES];
} chain_launch;

typedef struct chain_run {
    const chain_launch *chain;
    uint64_t number;
} chain_run;

/* Where the whole tensor would start, if the window were a part of it. */
static uint8_t *window_origin(chain_worker *worker, const chain_plan *plan, int32_t stage) {
    const int64_t shift =
        plan->stages[stage].window_offset - worker->held[stage].first * plan->stages[stage].pitch;
    return (uint8_t *)((uintptr_t)worker->windows + (uintptr_t)shift); // NOLINT(performance-no-int-to-ptr)
}

/* Returns the rows that the window still lacks. */
static row_range slide_window(chain_worker *worker, const chain_plan *plan, int32_t stage, row_range wanted) {
    const row_range held = worker->held[stage];
    const int64_t pitch = plan->stages[stage].pitch;
    uint8_t *window = worker->windows + plan->stages[stage].window_offset;
    worker->held[stage] = wanted;
    if (wanted.first < held.first || wanted.first >= held.end || wanted.end < held.end)
        return wanted;
    memmove(window, window + (wanted.first - held.first) * pitch,
            (size_t)((held.end - wanted.first) * pitch));
    return (row_range){held.end, wanted.end};
}

static void run_band(const void *user, int64_t band) {
    const chain_run *run = user;
    const chain_launch *chain = run->chain;
    const chain_plan *plan = &chain->plan;
    chain_worker *worker = &chain->device->chain_workers[dlpi_thread_number()];
    void *scratch = dlpi_thread_scratch(chain->device);
    if (worker->run != run->number)
        memset(worker->held, 0, sizeof worker->held);
    worker->run = run->number;
    row_range rows[CHAIN_MAX_STAGES];
    dlpi_chain_locate(plan, band, rows);
    for (int32_t i = 0; i < plan->stage_count; i++) {
        gemm_launch *stage = chain->stages[i];
        gemm_work work = stage->work;
        if (i > 0)
            work.operands[GEMM_INPUT] = window_origin(worker, plan, i - 1);
        if (i + 1 < plan->stage_count) {
            rows[i] = slide_window(worker, plan, i, rows[i]);
            work.operands[GEMM_OUTPUT] = window_origin(worker, plan, i);
        }
        const int64_t blocks = dlpi_gemm_cut_band(stage->path, rows[i].first, rows[i].end, &work.plan.grid);
        for (int64_t block = 0; block < blocks; block++)
            if (stage->loop.run_block(&work, block, scratch))
                stage->has_overflowed = true;
    }
}

static dlp_status run(dlpi_launch *base) {
    const chain_launch *chain = (chain_launch *)base;
    for (dlpi_launch *step = chain->calls->steps; step->next; step = step->next)
        TRY(step->run(step));
    for (int32_t i = 0; i < chain->plan.stage_count; i++)
        dlpi_gemm_bind(chain->stages[i]);
    dlpi_parallel_for(chain->device, chain->plan.bands, run_band,
                      &(chain_run){chain, ++chain->device->chain_runs});
    dlpi_count_launch(&chain->device->base, "gemm chain");
    bool has_overflowed = false;
    for (int32_t i = 0; i < chain->plan.stage_count; i++)
        has_overflowed |= chain->stages[i]->checks_overflow && chain->stages[i]->has_overflowed;
    return dlpi_report_overflow(has_overflowed);
}

static void destroy(dlpi_launch *base) {
    dlpi_destroy_launches(((chain_launch *)base)->calls);
    free(base);
}

static bool reserve_workers(cpu_device *device) {
    if (device->chain_workers)
        return true;
    device->chain_workers = dlpi_os_allocate((size_t)device->threads * sizeof(chain_worker));
    for (int32_t i = 0; device->chain_workers && i < device->threads; i++)
        device->chain_workers[i].run = 0;
    return device->chain_workers != NULL;
}

/* The first call may copy its input before its GEMM. */
static gemm_launch *only_gemm(const dlpi_launch *call, bool is_first) {
    dlpi_launch *step = call->steps;
    while (is_first && step && step->next && !dlpi_as_gemm(step))
        step = step->next;
    return step && !step->next ? dlpi_as_gemm(step) : NULL;
}

/* The output of the stage before is then the whole of this one's input. */
static bool follows(const gemm_launch *stage, const gemm_launch *before) {
    return stage->operands[GEMM_INPUT].memory == before->operands[GEMM_OUTPUT].memory &&
           stage->operands[GEMM_INPUT].offset == before->operands[GEMM_OUTPUT].offset;
}

dlpi_launch *dlpi_cpu_chain(dlpi_device *base, dlpi_launch *first) {
    chain_launch chain = {
        .base = {.run = run, .destroy = destroy}, .device = (cpu_device *)base, .calls = first};
    chain_plan *plan = &chain.plan;
    for (dlpi_launch *launch = first; launch; launch = launch->next) {
        gemm_launch *stage = only_gemm(launch, launch == first);
        const int32_t place = plan->stage_count++;
        if (!stage || place == CHAIN_MAX_STAGES || (place > 0 && !follows(stage, chain.stages[place - 1])))
            return NULL;
        chain.stages[place] = stage;
        plan->stages[place] = (chain_stage){.grid = &stage->work.plan.grid, .path = stage->path};
    }
    if (!dlpi_chain_plan(chain.device->threads, plan) || !reserve_workers(chain.device))
        return NULL;
    chain_launch *made = malloc(sizeof *made);
    if (!made)
        return NULL;
    *made = chain;
    return &made->base;
}
