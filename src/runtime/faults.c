#include "runtime/faults.h"

#include "base/footprint.h"
#include "base/integer.h"
#include "base/shape.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

#define WORD_BITS 64
/* Of one buffer. Further ones join the last, so that time stays in proportion to the work. */
#define MOST_RANGES 255
/* Of one context. Further ones go unnamed. */
#define MOST_NODES 4096

/* When the host has seen a batch with no fault, the next generation uses it. One with a fault is closed, and
 * lasts as long as any bytes refer to it. */
struct fault_batch {
    _Atomic int32_t holders;
    int32_t count;
    int64_t generation;
    bool is_closed;
    fault_record records[FAULT_RECORDS];
    bool *watchers[FAULT_RECORDS];
    bool is_reported[FAULT_RECORDS];
};

/* Some runs of one batch. */
typedef struct run_set {
    fault_batch *batch; /* NULL if there are none */
    int64_t generation;
    uint64_t bits[FAULT_RECORDS / WORD_BITS];
} run_set;

struct suspect_range {
    int64_t low, end;
    run_set runs;
};

static void drop(fault_batch *batch) {
    if (batch && --batch->holders == 0)
        free(batch);
}

static bool shows_fault(const fault_record *record) {
    return record->has_overflowed || record->index.found;
}

/* The first of the runs whose record, as last read, shows a fault; or -1. */
static int32_t first_fault(const run_set *runs) {
    for (int32_t i = 0; i < runs->batch->count; i++)
        if ((runs->bits[i / WORD_BITS] >> i % WORD_BITS & 1) && shows_fault(&runs->batch->records[i]))
            return i;
    return -1;
}

static bool is_cleared(const run_set *runs) {
    return runs->generation != runs->batch->generation || (runs->batch->is_closed && first_fault(runs) < 0);
}

/* One fault that is known is all that matters. */
static void add_runs(const run_set *more, run_set *runs) {
    if (runs->batch && runs->batch->is_closed)
        return;
    if (more->batch != runs->batch)
        *runs = *more;
    for (int32_t word = 0; word < COUNT_OF(runs->bits); word++)
        runs->bits[word] |= more->bits[word];
}

static void add_writers(const dlp_buffer *buffer, int64_t low, int64_t end, run_set *runs) {
    for (int32_t i = 0; i < buffer->suspects.count; i++) {
        const suspect_range *range = &buffer->suspects.ranges[i];
        if (max_i64(range->low, low) < min_i64(range->end, end) && !is_cleared(&range->runs))
            add_runs(&range->runs, runs);
    }
}

/* A view with gaps replaces only what the same view wrote. */
static void overwrite(const buffer_use *use) {
    suspect_list *list = &use->buffer->suspects;
    for (int32_t i = list->count - 1; i >= 0; i--) {
        suspect_range *range = &list->ranges[i];
        if (!use->has_gaps || (use->low == range->low && use->end == range->end)) {
            if (use->low <= range->low)
                range->low = max_i64(range->low, use->end);
            else if (use->end >= range->end)
                range->end = min_i64(range->end, use->low);
        }
        if (range->low >= range->end || is_cleared(&range->runs)) {
            drop(range->runs.batch);
            *range = list->ranges[--list->count];
        }
    }
}

static dlp_status suspect(const buffer_use *use, const run_set *runs) {
    suspect_list *list = &use->buffer->suspects;
    overwrite(use);
    if (list->count == MOST_RANGES) {
        suspect_range *last = &list->ranges[list->count - 1];
        fault_batch *earlier = last->runs.batch;
        last->low = min_i64(last->low, use->low);
        last->end = max_i64(last->end, use->end);
        add_runs(runs, &last->runs);
        last->runs.batch->holders++;
        drop(earlier);
        return DLP_OK;
    }
    if (list->count == list->capacity) {
        suspect_range *grown = realloc(list->ranges, (2 * (size_t)list->count + 1) * sizeof *grown);
        if (!grown)
            return NO_HOST_MEMORY("the record of a run");
        *list = (suspect_list){grown, list->count, 2 * list->count + 1};
    }
    runs->batch->holders++;
    list->ranges[list->count++] = (suspect_range){use->low, use->end, *runs};
    return DLP_OK;
}

static dlp_status read_records(dlp_context *context, void *mark) {
    dlpi_device *device = context->device;
    fault_batch *batch = context->faults.open;
    const int64_t bytes = batch->count * (int64_t)sizeof(fault_record);
    TRY(mark ? device->backend->fences->download(device, mark, &device->fault_records, 0, batch->records,
                                                 bytes)
             : device->backend->memory->download(device, &device->fault_records, 0, batch->records, bytes));
    for (int32_t i = 0; i < batch->count; i++)
        if (batch->records[i].has_overflowed && batch->watchers[i])
            *batch->watchers[i] = true;
    return DLP_OK;
}

static int32_t first_unreported(const fault_batch *batch) {
    for (int32_t i = 0; batch && i < batch->count; i++)
        if (shows_fault(&batch->records[i]) && !batch->is_reported[i])
            return i;
    return -1;
}

/* Waits for the open batch, and empties or closes it. */
static dlp_status settle(dlp_context *context) {
    fault_log *log = &context->faults;
    fault_batch *batch = log->open;
    if (!batch || batch->count == 0)
        return DLP_OK;
    TRY(read_records(context, NULL));
    dlpi_device *device = context->device;
    for (int32_t i = 0; i < batch->count; i++)
        batch->is_closed |= shows_fault(&batch->records[i]);
    if (!batch->is_closed) {
        batch->generation++;
        batch->count = 0;
        return DLP_OK;
    }
    dlp_status status = DLP_OK;
    for (int32_t i = 0; status == DLP_OK && i < batch->count; i++)
        if (shows_fault(&batch->records[i]))
            status = device->backend->memory->upload(device, &device->fault_records,
                                                     i * (int64_t)sizeof(fault_record), &(fault_record){0},
                                                     sizeof(fault_record));
    const bool keeps_older = first_unreported(log->unreported) >= 0;
    fault_batch *spare = keeps_older ? batch : log->unreported;
    log->open = NULL;
    log->unreported = keeps_older ? log->unreported : batch;
    log->has_found_any = true;
    drop(spare);
    return status;
}

static buffer_use use_of(const dlp_tensor *tensor, bool is_written) {
    if (!tensor->buffer->context->device->backend->fences)
        return (buffer_use){tensor->buffer, .is_written = is_written};
    footprint bytes = {0};
    const int32_t width = dlp_dtype_size(tensor->dtype);
    dlpi_footprint(&tensor->shape, tensor->strides, tensor->offset, width, &bytes);
    return (buffer_use){tensor->buffer, bytes.low, bytes.end, is_written,
                        (bytes.end - bytes.low) / width > dlpi_shape_elements(&tensor->shape)};
}

buffer_use dlpi_reading(const dlp_tensor *tensor) {
    return use_of(tensor, false);
}

buffer_use dlpi_writing(const dlp_tensor *tensor) {
    return use_of(tensor, true);
}

dlp_status dlpi_number_node(dlp_context *context, int32_t *number) {
    fault_log *log = &context->faults;
    *number = 0;
    if (!log->node || !context->device->backend->flush)
        return DLP_OK;
    for (int32_t i = 0; !*number && i < log->node_count; i++)
        *number = strcmp(log->nodes[i], log->node) == 0 ? i + 1 : 0;
    if (*number || log->node_count == MOST_NODES)
        return DLP_OK;
    char **grown = realloc(log->nodes, ((size_t)log->node_count + 1) * sizeof *grown);
    log->nodes = grown ? grown : log->nodes;
    const size_t bytes = strlen(log->node) + 1;
    char *copy = grown ? malloc(bytes) : NULL;
    if (!copy)
        return NO_HOST_MEMORY("a node's name");
    log->nodes[log->node_count++] = memcpy(copy, log->node, bytes);
    *number = log->node_count;
    return DLP_OK;
}

dlp_status dlpi_faults_before_run(dlp_context *context) {
    fault_log *log = &context->faults;
    dlpi_device *device = context->device;
    if (!device->fault_records.handle)
        return DLP_OK;
    if (log->open && log->open->count == FAULT_RECORDS)
        TRY(settle(context));
    if (!log->open) {
        if (!(log->open = calloc(1, sizeof *log->open)))
            return NO_HOST_MEMORY("the record of a run");
        log->open->holders = 1;
    }
    device->fault_records.handle_offset = log->open->count * (int64_t)sizeof(fault_record);
    return DLP_OK;
}

/* NULL for a window that is no placeholder. */
static const buffer_use *real_use(const buffer_use *use) {
    use = use->buffer->is_window ? &use->buffer->bound_to : use;
    return use->buffer ? use : NULL;
}

dlp_status dlpi_faults_after_run(dlp_context *context, const buffer_use *uses, size_t count) {
    fault_batch *open = context->faults.open;
    const bool may_have_faulted = context->device->may_have_faulted;
    context->device->may_have_faulted = false;
    if (!open || (!may_have_faulted && open->count == 0 && !context->faults.has_found_any))
        return DLP_OK;
    run_set runs = {0};
    if (may_have_faulted) {
        runs = (run_set){.batch = open, .generation = open->generation};
        runs.bits[open->count / WORD_BITS] = UINT64_C(1) << open->count % WORD_BITS;
        open->watchers[open->count++] = context->faults.overflow_watcher;
    }
    /* The run may overwrite the last bytes that hold the batch. */
    fault_batch *held = NULL;
    for (size_t i = 0; i < count; i++) {
        const buffer_use *use = real_use(&uses[i]);
        const buffer_use *extended = &uses[i].buffer->extends;
        if (extended->buffer)
            add_writers(extended->buffer, extended->low, extended->end, &runs);
        if (use && use->is_written)
            overwrite(use);
        else if (use)
            add_writers(use->buffer, use->low, use->end, &runs);
        if (!held && runs.batch && runs.batch->is_closed)
            (held = runs.batch)->holders++;
    }
    dlp_status status = DLP_OK;
    for (size_t i = 0; runs.batch && status == DLP_OK && i < count; i++) {
        const buffer_use *use = real_use(&uses[i]);
        if (use && use->is_written)
            status = suspect(use, &runs);
    }
    drop(held);
    return status;
}

static dlp_status report(const fault_log *log, fault_batch *batch, int32_t run) {
    if (run < 0)
        return DLP_OK;
    batch->is_reported[run] = true;
    /* A bad index may be only what came of an overflow. */
    TRY(dlpi_report_overflow(batch->records[run].has_overflowed != 0));
    const index_fault *fault = &batch->records[run].index;
    const int32_t node = fault->caller / INDEXING_OPERATORS;
    const dlp_status status = dlpi_report_fault(fault);
    return node > 0 && node <= log->node_count ? dlpi_within(log->nodes[node - 1], status) : status;
}

dlp_status dlpi_check_readable(dlp_buffer *buffer, int64_t offset, int64_t bytes, void *mark) {
    run_set runs = {0};
    add_writers(buffer, offset, offset + bytes, &runs);
    if (runs.batch && !runs.batch->is_closed)
        TRY(mark ? read_records(buffer->context, mark) : settle(buffer->context));
    return runs.batch ? dlpi_within("its contents come from a run that failed",
                                    report(&buffer->context->faults, runs.batch, first_fault(&runs)))
                      : DLP_OK;
}

dlp_status dlp_private_check_result(const dlp_tensor *tensor) {
    const buffer_use use = dlpi_reading(tensor);
    return dlpi_check_readable(use.buffer, use.low, use.end - use.low, NULL);
}

void dlp_private_forgive(const dlp_tensor *tensor) {
    dlpi_clear_suspects(tensor->buffer, 0, dlp_buffer_size(tensor->buffer));
}

void dlpi_clear_suspects(dlp_buffer *buffer, int64_t offset, int64_t bytes) {
    overwrite(&(buffer_use){buffer, offset, offset + bytes, .is_written = true});
}

dlp_status dlpi_report_new_fault(dlp_context *context) {
    TRY(settle(context));
    fault_batch *batch = context->faults.unreported;
    const dlp_status status = report(&context->faults, batch, first_unreported(batch));
    drop(batch);
    context->faults.unreported = NULL;
    return status;
}

void dlp_private_check_overflow(dlp_context *context, bool checks) {
    context->faults.checks_overflow = checks;
}

void dlp_private_name_calls(dlp_context *context, const char *node) {
    context->faults.node = node;
}

void dlp_private_watch_overflow(dlp_context *context, bool *has_overflowed) {
    context->faults.overflow_watcher = has_overflowed;
}

void dlp_private_forget_watcher(dlp_context *context, const bool *has_overflowed) {
    fault_batch *open = context->faults.open;
    for (int32_t i = 0; open && i < open->count; i++)
        if (open->watchers[i] == has_overflowed)
            open->watchers[i] = NULL;
}

void dlpi_suspects_free(suspect_list *suspects) {
    for (int32_t i = 0; i < suspects->count; i++)
        drop(suspects->ranges[i].runs.batch);
    free(suspects->ranges);
}

void dlpi_fault_log_free(fault_log *log) {
    drop(log->open);
    drop(log->unreported);
    for (int32_t i = 0; i < log->node_count; i++)
        free(log->nodes[i]);
    free(log->nodes);
}
