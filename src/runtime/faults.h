/* A kernel may meet a bad index or an overflow long after its call has returned. Each run that could do so
 * gets a record on the device, and the bytes that it writes are suspect until the host has seen that record.
 * So is what is computed from them. The host looks only when it has to wait anyway. */
#ifndef DLPRIM_RUNTIME_FAULTS_H
#define DLPRIM_RUNTIME_FAULTS_H

#include <dlprim/tensor.h>

typedef struct fault_batch fault_batch;
typedef struct suspect_range suspect_range;

typedef struct fault_log {
    fault_batch *open;       /* the runs whose records have not been seen; NULL until there is one */
    fault_batch *unreported; /* may have a fault that no call has reported */
    bool has_found_any;
    /* See sharing.h. */
    bool checks_overflow;
    bool *overflow_watcher;
    const char *node; /* that the calls now being made stand for, or NULL */
    /* Copies of the names of the nodes that may fault, since a fault can outlast its model. */
    char **nodes;
    int32_t node_count;
} fault_log;

typedef struct suspect_list {
    suspect_range *ranges;
    int32_t count, capacity;
} suspect_list;

/* The bytes of a buffer that a launch reads or writes. */
typedef struct buffer_use {
    dlp_buffer *buffer;
    int64_t low, end;
    bool is_written, has_gaps;
} buffer_use;

/* For a checked tensor. */
buffer_use dlpi_reading(const dlp_tensor *tensor);
buffer_use dlpi_writing(const dlp_tensor *tensor);

/* The number by which a late fault will name the present node. It is 0 for none. */
dlp_status dlpi_number_node(dlp_context *context, int32_t *number);

/* These two go around a run, which is an operator or a plan. `uses` are in the order in which they happen. */
dlp_status dlpi_faults_before_run(dlp_context *context);
dlp_status dlpi_faults_after_run(dlp_context *context, const buffer_use *uses, size_t count);

/* Fails if those bytes come from a fault. If that is not known yet, it waits: for `mark`, or for all work if
 * that is NULL. */
dlp_status dlpi_check_readable(dlp_buffer *buffer, int64_t offset, int64_t bytes, void *mark);

/* After the host has written those bytes. */
void dlpi_clear_suspects(dlp_buffer *buffer, int64_t offset, int64_t bytes);

/* Waits, and fails if a run has met a fault that no call has reported. */
dlp_status dlpi_report_new_fault(dlp_context *context);

void dlpi_suspects_free(suspect_list *suspects);
void dlpi_fault_log_free(fault_log *log);

#endif
