/* One device's part of a tiled job. */
#ifndef DLPRIM_MODEL_EXEC_TILING_WORKER_H
#define DLPRIM_MODEL_EXEC_TILING_WORKER_H

#include "model/exec/tiling/cuts.h"

#include <stdatomic.h>

typedef struct tile_worker tile_worker;

/* A tensor of the caller's, as memory that any thread can wrap for itself. */
typedef struct host_view {
    dlp_tensor tensor;
    void *data;
    int64_t bytes;
    bool owns_mapping; /* ports may share a buffer, which is mapped once */
} host_view;

typedef struct tiled_job {
    const job_cuts *cuts;
    dlp_tiling_params params;
    int32_t input_count, port_count;
    const host_view *ports; /* the inputs, then the outputs */
    tile_worker *workers;
    int32_t worker_count;
    _Atomic int64_t claimed, done;
    _Atomic bool stopped;
} tiled_job;

/* A piece's tensors on the device, and the fence after the work on them. */
typedef struct piece_slot {
    dlp_tensor *tensors;
    dlp_fence *fence;
    int64_t piece; /* or -1 */
} piece_slot;

struct tile_worker {
    tiled_job *job;
    dlp_model *model;
    dlp_context *host; /* its own, for copies between the whole tensors and the stages */
    dlp_tensor *whole, *stages;
    piece_slot slots[PIECES_IN_FLIGHT];
    int64_t done;
    _Atomic int64_t microseconds_each; /* 0 until it has been measured, and again once it has stopped */
    dlp_status status;
    char message[DLPI_MESSAGE_BYTES];
};

/* Allocates, plans and compiles for a worker that has its job and its model. Close it even after a failure.
 */
dlp_status dlpi_worker_open(tile_worker *worker);
void dlpi_worker_close(tile_worker *worker);

/* Takes pieces until none is left for it. A thread's body. */
void dlpi_worker_run(void *untyped);

#endif
