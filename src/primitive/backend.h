/* What a back end provides. It trusts its arguments: the layers above have validated them. */
#ifndef DLPRIM_PRIMITIVE_BACKEND_H
#define DLPRIM_PRIMITIVE_BACKEND_H

#include "base/block_cache.h"
#include "base/build_policy.h"
#include "base/disk_cache.h"
#include "base/error.h"
#include "base/os/external.h"
#include "primitive/attention.h"
#include "primitive/ceiling.h"
#include "primitive/dense.h"
#include "primitive/gather.h"
#include "primitive/gemm.h"
#include "primitive/map.h"
#include "primitive/overflow.h"
#include "primitive/pool.h"
#include "primitive/reduce.h"
#include "primitive/remap.h"
#include "primitive/resample.h"

#include <dlprim/camera.h>

#include <stdatomic.h>

/* A back end's refusal has these words when the device lacks the type, which the self-test excuses. */
#define NEEDS_INT64 "needs 64-bit integers"

typedef struct dlpi_device dlpi_device;

/* A kernel indexes a buffer of more than this with 64 bits. The margin lets it step a little past the end
 * before it compares. */
#define LARGE_MEMORY_BYTES (INT32_MAX - (1 << 20))

#define NEAR_OFFSET_BYTES (1 << 24)

/* An allocation, or a window into one. Two with the same `space` overlap if their ranges from `origin` do.
 *
 * A placeholder's `host`, `handle`, `handle_offset` and `whole` change between runs, so a launch reads them
 * only as it runs. */
struct dlpi_memory {
    int64_t bytes;
    uint8_t *host; /* the bytes, on back ends that compute on the host */
    void *handle;  /* on the others, the driver's buffer */
    int64_t handle_offset;
    dlpi_memory *whole; /* on those, the allocation, unless it is the caller's */
    const void *space;
    int64_t origin;
    bool borrowed;              /* the caller's: neither counted nor freed */
    bool read_only, write_only; /* to kernels */
    bool lies_in_large;         /* it is a window into a large buffer */
    bool lies_far;              /* its handle_offset may be NEAR_OFFSET_BYTES or more */
};

/* The start of work that is ready to run any number of times. It keeps its own copy of any tables, but only
 * borrows the memory that it reads and writes. */
typedef struct dlpi_launch dlpi_launch;
struct dlpi_launch {
    dlp_status (*run)(dlpi_launch *launch);
    void (*destroy)(dlpi_launch *launch);
    int64_t source_shift; /* bytes added to the source offset, so that a window can move between runs */
    int64_t table_bytes;  /* what it holds for its tables, where the back end says */
    dlpi_launch *steps;   /* the first, if it does nothing but run a list of others */
    dlpi_launch *next;    /* for the plan that holds it */
};

static inline void dlpi_destroy_launches(dlpi_launch *first) {
    while (first) {
        dlpi_launch *next = first->next;
        first->destroy(first);
        first = next;
    }
}

/* Ends the making of a launch: hands it over after a success, and destroys it after a failure. */
static inline dlp_status dlpi_launch_settle(dlpi_launch *made, dlp_status status, dlpi_launch **launch) {
    if (status == DLP_OK)
        *launch = made;
    else
        made->destroy(made);
    return status;
}

typedef struct memory_table {
    /* Any memory can be mapped, but only what is `for_mapping` need be so without a copy. */
    dlp_status (*allocate)(dlpi_device *device, int64_t bytes, bool for_mapping, dlpi_memory **memory);
    dlp_status (*wrap_host)(dlpi_device *device, void *host, int64_t bytes, dlpi_memory **memory);
    void (*release)(dlpi_device *device, dlpi_memory *memory); /* on any thread */
    /* These four are never given zero bytes. */
    dlp_status (*upload)(dlpi_device *device, dlpi_memory *memory, int64_t offset, const void *data,
                         int64_t bytes);
    dlp_status (*download)(dlpi_device *device, dlpi_memory *memory, int64_t offset, void *data,
                           int64_t bytes);
    dlp_status (*map)(dlpi_device *device, dlpi_memory *memory, dlp_map_access access, void **data);
    dlp_status (*unmap)(dlpi_device *device, dlpi_memory *memory, void *data);
    /* What the back end has worked out from packed weights, and keeps with them. It may be NULL. */
    int64_t (*kept_bytes)(const dlpi_memory *memory);
    /* Borrowed memory over all that the device can use of `external`, which must outlast the work on it. */
    dlp_status (*import)(dlpi_device *device, os_external *external, const dlp_import_params *params,
                         dlpi_memory **memory);
    /* Acquires such memory or hands it back, in order with the queued work, on any thread. */
    dlp_status (*take_turn)(dlpi_device *device, dlpi_memory *memory, os_external *external, bool acquires);
} memory_table;

/* A mark stands for the work queued so far. The transfers wait for that alone. */
typedef struct fence_table {
    dlp_status (*mark)(dlpi_device *device, void **mark);
    dlp_status (*wait)(dlpi_device *device, void *mark);
    /* Any thread may call these three. The first gives NULL if it could only wait for the work instead. */
    void *(*mark_for_asking)(dlpi_device *device);
    bool (*is_done)(dlpi_device *device, void *mark, bool waits);
    void (*release)(dlpi_device *device, void *mark);
    dlp_status (*upload)(dlpi_device *device, void *mark, dlpi_memory *memory, int64_t offset,
                         const void *data, int64_t bytes);
    dlp_status (*download)(dlpi_device *device, void *mark, dlpi_memory *memory, int64_t offset, void *data,
                           int64_t bytes);
} fence_table;

/* A launch whose work-groups may have any size. Those with the same signature want the same one. */
typedef struct group_facts {
    uint64_t signature;
    const char *kernel;
    int64_t items;
    double work; /* in multiply-adds or their like */
} group_facts;

/* A size of 0 is the usual one. */
typedef struct group_table {
    bool (*describe)(const dlpi_launch *launch, group_facts *facts); /* false for any other launch */
    void (*set)(dlpi_launch *launch, int32_t group_size);
    /* The same work on made-up memory. The launch must outlast it. */
    dlp_status (*make_trial)(const dlpi_launch *launch, int32_t group_size, dlpi_launch **trial);
} group_table;

/* A quicker way to run a plan's list of launches again, where the device has one. The state starts NULL. */
typedef struct replay_table {
    dlp_status (*run)(dlpi_device *device, dlpi_launch *first, void **state, bool *has_run);
    void (*release)(dlpi_device *device, void *state);
} replay_table;

typedef dlp_status dense_preparer(dlpi_device *device, const dense_job *job, dlpi_launch **launch);

typedef struct backend_table {
    const memory_table *memory;
    const fence_table *fences;   /* NULL where a launch is done when it returns */
    const group_table *groups;   /* NULL without work-groups */
    const replay_table *replays; /* NULL where a launch is done when it returns */
    /* A device for another thread, with its own queue and scratch, whose launches may use the original's
     * memory and programs. It reads only what never changes in the original. `threads` is 0 for as many as
     * that has. */
    dlp_status (*fork)(const dlpi_device *original, int32_t threads, dlpi_device **device);
    void (*destroy)(dlpi_device *device);
    /* A faster memmove for a host device's uploads and downloads. It may be NULL. */
    void (*transfer)(dlpi_device *device, void *to, const void *from, int64_t bytes);
    /* Start, and wait for, queued work. NULL where a launch is done when it returns. */
    dlp_status (*flush)(dlpi_device *device);
    dlp_status (*finish)(dlpi_device *device);
    dlp_status (*prepare_map)(dlpi_device *device, const map_job *job, dlpi_launch **launch);
    dlp_status (*prepare_gather)(dlpi_device *device, const indexing_job *job, dlpi_launch **launch);
    dlp_status (*prepare_scatter)(dlpi_device *device, const indexing_job *job, dlpi_launch **launch);
    /* The jobs, one or more, are independent of each other and may run in any order. */
    dlp_status (*prepare_remap)(dlpi_device *device, const remap_job *jobs, int32_t count,
                                dlpi_launch **launch);
    dlp_status (*prepare_reduce)(dlpi_device *device, const reduce_job *job, dlpi_launch **launch);
    dlp_status (*prepare_pool)(dlpi_device *device, const pool_job *job, dlpi_launch **launch);
    dlp_status (*prepare_resample)(dlpi_device *device, const resample_job *job, dlpi_launch **launch);
    dlp_status (*prepare_gemm)(dlpi_device *device, const gemm_job *job, dlpi_launch **launch);
    dlp_status (*prepare_packing)(dlpi_device *device, const packing_job *job, dlpi_launch **launch);
    dlp_status (*prepare_attention)(dlpi_device *device, const attention_job *job, dlpi_launch **launch);
    dense_preparer *prepare_gather_sum, *prepare_suppression, *prepare_compaction, *prepare_wide_gemm,
        *prepare_recurrence;
    /* One launch that takes over this list of them, or NULL if they are better apart. Each reads the output
     * of the one before, which nothing else needs, and the last output overlaps no input. The slot may be
     * NULL. */
    dlpi_launch *(*chain)(dlpi_device *device, dlpi_launch *first);
    /* The ways to run a GEMM that are worth trying; returns how many. NULL where there is one way. */
    int32_t (*gemm_variants)(const dlpi_device *device, const gemm_job *job,
                             gemm_variant variants[GEMM_MAX_VARIANTS]);
    /* Between these two, programs that would be compiled are only listed, so launches must not run. The
     * second returns how many were listed, and `build_deferred` then compiles them side by side. NULL without
     * programs.
     */
    void (*defer_builds)(dlpi_device *device);
    int32_t (*stop_deferring)(dlpi_device *device);
    void (*build_deferred)(dlpi_device *device);
    /* Each of the chains runs on *lanes floats. */
    dlp_status (*prepare_ceiling)(dlpi_device *device, const ceiling_job *job, int64_t *lanes,
                                  dlpi_launch **launch);
} backend_table;

#define FAULT_RECORDS 1024

/* What went wrong in one run. The kernels write it. */
typedef struct fault_record {
    int64_t has_overflowed;
    index_fault index;
} fault_record;

/* The start of a back end's device. */
struct dlpi_device {
    const backend_table *backend;
    dlp_device_info info;
    dlp_stats stats; /* but for these two: */
    _Atomic int64_t bytes, peak_bytes;
    int64_t max_bytes; /* 0 for no budget */
    block_cache freed; /* on the host; the context closes it */
    build_policy policy;
    disk_cache cache; /* the context opens and closes it */
    /* Where launches are only queued: FAULT_RECORDS of fault_record, made with the first launch that may
     * fail. Such a launch sets the flag as it runs, and writes the record at `handle_offset`, which the
     * context moves on. */
    dlpi_memory fault_records;
    bool may_have_faulted;
};

static inline dlp_status dlpi_check_budget(const dlpi_device *device, int64_t bytes) {
    const int64_t held = device->bytes;
    return device->max_bytes > 0 && bytes > device->max_bytes - held
               ? FAIL(DLP_OUT_OF_MEMORY,
                      "%" PRId64 " bytes do not fit in the budget of %" PRId64 ", of which %" PRId64
                      " are taken",
                      bytes, device->max_bytes, held)
               : DLP_OK;
}

static inline void dlpi_count_bytes(dlpi_device *device, int64_t change) {
    const int64_t bytes = atomic_fetch_add(&device->bytes, change) + change;
    for (int64_t peak = device->peak_bytes;
         peak < bytes && !atomic_compare_exchange_weak(&device->peak_bytes, &peak, bytes);)
        continue;
}

static inline void dlpi_count_launch(dlpi_device *device, const char *kernel) {
    device->stats.launches++;
    device->stats.last_kernel = kernel;
}

#endif
