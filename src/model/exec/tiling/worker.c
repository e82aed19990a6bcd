#include "model/exec/tiling/worker.h"

#include "base/integer.h"
#include "base/os/threads.h"

#include <stdio.h>
#include <stdlib.h>

static dlp_context *device_of(const tile_worker *worker) {
    return worker->model->session->devices.device;
}

/* A new tensor with the shape and the strides of `like`, which has no gaps. */
static dlp_status create_like(dlp_context *context, const dlp_tensor *like, bool keep_strides,
                              dlp_tensor *tensor) {
    TRY(dlp_tensor_create(context, like->dtype, like->shape, NULL, tensor));
    for (int32_t axis = 0; keep_strides && axis < like->shape.rank; axis++)
        tensor->strides[axis] = like->strides[axis];
    return DLP_OK;
}

/* The part of a port's whole tensor that a piece reads or owns, and where that lies in the piece's own
 * tensor. Both stay zeroed if it owns none. */
static dlp_status find_window(const tile_worker *worker, int64_t piece, int32_t port, dlp_tensor *whole,
                              dlp_tensor *part) {
    const job_cuts *cuts = worker->job->cuts;
    const int32_t output = port - worker->job->input_count;
    const int32_t rank = worker->whole[port].shape.rank;
    dlp_crop_params in_whole = {.shape.count = rank, .offsets.count = rank};
    dlp_crop_params in_part = in_whole;
    for (int32_t axis = 0; axis < rank; axis++)
        in_whole.shape.values[axis] = worker->whole[port].shape.dims[axis];
    for (int32_t axis = cuts->rank - 1; axis >= 0; piece /= cuts->axes[axis--].count) {
        const axis_cut *cut = &cuts->axes[axis];
        const int64_t place = piece % cut->count;
        const dlp_split_range *range = &cut->ranges[place];
        if (cut->count == 1 || (output < 0 && !cut->inputs[port]))
            continue;
        if (output < 0) {
            in_whole.offsets.values[axis] = range->begin;
            in_whole.shape.values[axis] = range->end - range->begin;
            continue;
        }
        const value_halo *halo = &cut->halo.values[cuts->whole.outputs[output]->number];
        /* Every piece has all of an output that this cut does not reach, and the first writes it. */
        if (!halo->is_cut && place > 0)
            return DLP_OK;
        if (!halo->is_cut)
            continue;
        const int64_t size = worker->whole[port].shape.dims[halo->axis];
        const int64_t begin = min_i64(range->own_begin / halo->down * halo->up, size);
        const int64_t end =
            place + 1 == cut->count ? size : min_i64(range->own_end / halo->down * halo->up, size);
        in_whole.offsets.values[halo->axis] = begin;
        in_whole.shape.values[halo->axis] = end - begin;
        in_part.offsets.values[halo->axis] = begin - range->begin / halo->down * halo->up;
    }
    in_part.shape = in_whole.shape;
    TRY(dlp_crop_view(&worker->whole[port], &in_whole, whole));
    return dlp_crop_view(&worker->stages[port], &in_part, part);
}

static dlp_status move_port(tile_worker *worker, const piece_slot *slot, int32_t port) {
    const bool is_input = port < worker->job->input_count;
    dlp_buffer *stage = worker->stages[port].buffer;
    dlp_tensor whole = {0};
    dlp_tensor part = {0};
    void *data = NULL;
    TRY(find_window(worker, slot->piece, port, &whole, &part));
    if (!whole.buffer)
        return DLP_OK;
    if (is_input)
        TRY(dlp_copy(worker->host, &whole, &part));
    TRY(dlp_buffer_map(stage, DLP_MAP_READ_WRITE, &data));
    const dlp_status status = is_input ? dlp_buffer_upload_after(slot->tensors[port].buffer, 0, data,
                                                                 dlp_buffer_size(stage), slot->fence)
                                       : dlp_buffer_download_after(slot->tensors[port].buffer, 0, data,
                                                                   dlp_buffer_size(stage), slot->fence);
    dlp_buffer_unmap(stage);
    TRY(status);
    return is_input ? DLP_OK : dlp_copy(worker->host, &part, &whole);
}

static dlp_status upload_piece(tile_worker *worker, piece_slot *slot, int64_t piece) {
    slot->piece = piece;
    for (int32_t port = 0; port < worker->job->input_count; port++)
        TRY(move_port(worker, slot, port));
    return DLP_OK;
}

static dlp_status execute_piece(const tile_worker *worker, const piece_slot *slot, execution_goal goal) {
    worker->model->session->runs_piece = true;
    const dlp_status status =
        dlpi_execute(&(execution){worker->model->session, slot->tensors + worker->job->input_count, goal,
                                  .is_piece = true},
                     slot->tensors);
    worker->model->session->runs_piece = false;
    return status;
}

static dlp_status open_slot(tile_worker *worker, piece_slot *slot) {
    const tiled_job *job = worker->job;
    slot->tensors = calloc((size_t)job->port_count, sizeof(dlp_tensor));
    if (!slot->tensors)
        return NO_HOST_MEMORY("a piece");
    for (int32_t port = 0; port < job->input_count; port++)
        TRY(create_like(device_of(worker), &worker->stages[port], true, &slot->tensors[port]));
    TRY(dlp_fence_create(device_of(worker), &slot->fence));
    /* Planning may need the values of an input. */
    TRY(upload_piece(worker, slot, 0));
    slot->piece = -1;
    return execute_piece(worker, slot, GOAL_RECORD);
}

dlp_status dlpi_worker_open(tile_worker *worker) {
    const tiled_job *job = worker->job;
    worker->whole = calloc((size_t)job->port_count, sizeof(dlp_tensor));
    worker->stages = calloc((size_t)job->port_count, sizeof(dlp_tensor));
    if (!worker->whole || !worker->stages)
        return NO_HOST_MEMORY("a piece");
    /* The cores are the devices' to use. */
    TRY(dlp_context_create(&(dlp_context_options){.device = "cpu", .threads = 1}, &worker->host));
    for (int32_t port = 0; port < job->port_count; port++) {
        dlp_buffer *buffer = NULL;
        TRY(dlp_buffer_wrap(worker->host, job->ports[port].data, job->ports[port].bytes, &buffer));
        worker->whole[port] = job->ports[port].tensor;
        worker->whole[port].buffer = buffer;
        worker->whole[port].owns_buffer = true;
    }
    for (int32_t port = 0; port < job->input_count; port++) {
        const dlp_tensor *piece = &job->cuts->piece_inputs[port];
        TRY(create_like(worker->host, piece, !piece->buffer, &worker->stages[port]));
    }
    for (int32_t i = 0; i < PIECES_IN_FLIGHT; i++) {
        worker->slots[i].piece = -1;
        if (i < job->cuts->pieces)
            TRY(open_slot(worker, &worker->slots[i]));
    }
    for (int32_t port = job->input_count; port < job->port_count; port++)
        TRY(create_like(worker->host, &worker->slots[0].tensors[port], false, &worker->stages[port]));
    return DLP_OK;
}

static void release_all(dlp_tensor *tensors, int32_t count) {
    for (int32_t i = 0; tensors && i < count; i++)
        dlp_tensor_release(&tensors[i]);
    free(tensors);
}

void dlpi_worker_close(tile_worker *worker) {
    for (int32_t i = 0; i < PIECES_IN_FLIGHT; i++) {
        release_all(worker->slots[i].tensors, worker->job->port_count);
        dlp_fence_release(worker->slots[i].fence);
    }
    release_all(worker->whole, worker->job->port_count);
    release_all(worker->stages, worker->job->port_count);
    dlp_context_release(worker->host);
    dlp_session_trim(worker->model->session);
}

/* Whether the others would finish all that is left before this device finished one more piece. Only faster
 * ones count, so the fastest never stands back. */
static bool would_hold_up(const tile_worker *worker, int64_t in_flight) {
    const tiled_job *job = worker->job;
    double others_rate = 0;
    for (const tile_worker *other = job->workers; other < job->workers + job->worker_count; other++) {
        const int64_t each = other->microseconds_each;
        others_rate += other != worker && each > 0 && each < worker->microseconds_each ? 1 / (double)each : 0;
    }
    const double left = (double)(job->cuts->pieces - job->claimed);
    return others_rate > 0 && left / others_rate < (double)((in_flight + 1) * worker->microseconds_each);
}

static dlp_status start_piece(tile_worker *worker, piece_slot *slot, int64_t piece) {
    TRY(upload_piece(worker, slot, piece));
    TRY(execute_piece(worker, slot, GOAL_RUN));
    dlp_fence_release(slot->fence);
    return dlp_fence_create(device_of(worker), &slot->fence);
}

static dlp_status finish_piece(tile_worker *worker, piece_slot *slot, double start) {
    tiled_job *job = worker->job;
    for (int32_t port = job->input_count; port < job->port_count; port++)
        TRY(move_port(worker, slot, port));
    slot->piece = -1;
    worker->done++;
    worker->microseconds_each = 1 + (int64_t)(1e6 * (dlpi_os_seconds() - start)) / worker->done;
    const int64_t done = ++job->done;
    const bool reports = worker == job->workers && job->params.progress && done < job->cuts->pieces;
    return reports && !job->params.progress(job->params.progress_user, done, job->cuts->pieces)
               ? FAIL(DLP_CANCELLED, "cancelled")
               : DLP_OK;
}

/* Each turn starts a piece and then collects the one before, whose transfer overlaps the new one's computing.
 */
static dlp_status work(tile_worker *worker) {
    tiled_job *job = worker->job;
    const double start = dlpi_os_seconds();
    for (int32_t turn = 0;; turn = !turn) {
        piece_slot *earlier = &worker->slots[!turn];
        const bool claims = !job->stopped && !would_hold_up(worker, earlier->piece >= 0);
        const int64_t piece = claims ? job->claimed++ : job->cuts->pieces;
        if (piece < job->cuts->pieces)
            TRY(start_piece(worker, &worker->slots[turn], piece));
        else if (earlier->piece < 0)
            return dlp_finish(device_of(worker));
        if (earlier->piece >= 0)
            TRY(finish_piece(worker, earlier, start));
    }
}

void dlpi_worker_run(void *untyped) {
    tile_worker *worker = untyped;
    worker->status = work(worker);
    worker->microseconds_each = 0;
    if (worker->status != DLP_OK) {
        worker->job->stopped = true;
        snprintf(worker->message, sizeof worker->message, "%s", dlp_last_error());
    }
}
