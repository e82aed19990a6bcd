/* The CPU device, and the table of loops that a level fills. */
#ifndef DLPRIM_BACKEND_CPU_DEVICE_H
#define DLPRIM_BACKEND_CPU_DEVICE_H

#include "backend/cpu/gemm_loops.h"
#include "backend/cpu/map_loops.h"
#include "backend/cpu/reduce_loops.h"
#include "backend/cpu/remap_loops.h"
#include "backend/cpu/resample_loops.h"
#include "backend/cpu/store_race.h"
#include "backend/cpu/wide_gemm.h"
#include "base/thread_pool.h"
#include "primitive/host.h"

/* Portable C fills every slot first; each level then overwrites those that it does better. */
typedef struct cpu_loops {
    const map_loops *map;
    const reduce_loops *reduce;
    remap_loops remap;
    const resample_loops *resample;
    const gemm_loops *gemm;
    const wide_gemm_loop *wide_gemm;
    integer_multipliers integers;
    const gemm_loop *fp16_tiles; /* PATH_TILES in half arithmetic; NULL on most processors */
} cpu_loops;

void dlpi_install_portable(cpu_loops *loops);
void dlpi_install_neon(cpu_loops *loops);
void dlpi_install_avx2_half(cpu_loops *loops);
void dlpi_install_avx2(cpu_loops *loops);
void dlpi_install_avx512(cpu_loops *loops);

/* After a level's own loops, these add those for the extensions that this processor has. */
void dlpi_extend_neon(cpu_loops *loops);
void dlpi_extend_avx2(cpu_loops *loops);
void dlpi_extend_avx512(cpu_loops *loops);

typedef struct cpu_device {
    dlpi_device base;
    cpu_loops loops;
    int32_t threads;
    dlp_parallel_callback *parallel; /* the application's, or NULL */
    void *parallel_user;
    thread_pool *pool;     /* NULL until a job needs it */
    uint8_t *gemm_scratch; /* for all threads; NULL until the first GEMM */
    struct map_worker
        *map_workers; /* one for each thread, being too large for a stack; NULL until the first map */
    struct chain_worker *chain_workers; /* likewise, until the first chain */
    uint64_t chain_runs;
    recent_races races; /* of direct calls */
} cpu_device;

/* Calls body(user, task) for each task below `tasks`. A single task stays on the caller's thread. */
typedef void task_body(const void *user, int64_t task);
void dlpi_parallel_for(cpu_device *device, int64_t tasks, task_body *body, const void *user);
/* From 0 to below the device's threads, inside a task. */
int32_t dlpi_thread_number(void);

/* The first makes the scratch of the GEMM loops, unless memory is short. The second gives a task its part. */
bool dlpi_reserve_scratch(cpu_device *device);
void *dlpi_thread_scratch(const cpu_device *device);

void dlpi_cpu_transfer(dlpi_device *base, void *to, const void *from, int64_t bytes);

dlp_status dlpi_cpu_map(dlpi_device *base, const map_job *job, dlpi_launch **launch);
dlp_status dlpi_cpu_gather(dlpi_device *base, const indexing_job *job, dlpi_launch **launch);
dlp_status dlpi_cpu_scatter(dlpi_device *base, const indexing_job *job, dlpi_launch **launch);

dlp_status dlpi_cpu_reduce(dlpi_device *base, const reduce_job *job, dlpi_launch **launch);
dlp_status dlpi_cpu_pool(dlpi_device *base, const pool_job *job, dlpi_launch **launch);

dlp_status dlpi_cpu_remap(dlpi_device *device, const remap_job *jobs, int32_t count, dlpi_launch **launch);

dlp_status dlpi_cpu_pixel_split(cpu_device *device, const remap_job *jobs, const remap_layout *joined,
                                const walk_abilities *can, dlpi_launch **launch);
dlp_status dlpi_cpu_pixel_concat(cpu_device *device, const vector_loops *loops, const remap_job *jobs,
                                 const pixel_concat *concat, dlpi_launch **launch);

dlp_status dlpi_cpu_resample(dlpi_device *base, const resample_job *job, dlpi_launch **launch);

dlp_status dlpi_cpu_gemm(dlpi_device *base, const gemm_job *job, dlpi_launch **launch);
dlpi_launch *dlpi_cpu_chain(dlpi_device *base, dlpi_launch *first);
dlp_status dlpi_cpu_packing(dlpi_device *base, const packing_job *job, dlpi_launch **launch);
int32_t dlpi_cpu_gemm_variants(const dlpi_device *base, const gemm_job *job,
                               gemm_variant variants[GEMM_MAX_VARIANTS]);
dlp_status dlpi_cpu_attention(dlpi_device *base, const attention_job *job, dlpi_launch **launch);
dense_preparer dlpi_cpu_gather_sum, dlpi_cpu_suppression, dlpi_cpu_compaction, dlpi_cpu_wide_gemm,
    dlpi_cpu_recurrence;
dlp_status dlpi_cpu_ceiling(dlpi_device *base, const ceiling_job *job, int64_t *lanes, dlpi_launch **launch);

#endif
