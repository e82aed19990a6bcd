/* An operator with its parameters, in the one form that the verbs and the benchmark both run and time. */
#ifndef TOOL_OPERATION_H
#define TOOL_OPERATION_H

#include "os/os.h"

#include <dlprim/dlprim.h>

typedef dlp_status operator_call(dlp_context *context, const dlp_tensor *input, const void *params,
                                 dlp_tensor *outputs);

typedef struct operation {
    operator_call *call;
    const void *params;
    int32_t output_count;
} operation;

/* Each takes the library's parameter struct of the same name; copy takes none. */
operator_call call_copy, call_crop, call_resize, call_slice, call_split;

/* Runs the operation once and waits for it. Outputs that are zeroed are created. */
bool run_operation(dlp_context *context, const operation *op, const dlp_tensor *input, dlp_tensor *outputs);

typedef dlp_status timed_work(void *work);

/* Warms up, and then times `repeat` runs from enqueue to completion. */
bool time_work(dlp_context *context, timed_work *enqueue, void *work, double warm_up_ms, int32_t repeat,
               double *median_ms);

/* The same for an operation, which is recorded as a plan first. */
bool time_operation(dlp_context *context, const operation *op, const dlp_tensor *input, dlp_tensor *outputs,
                    double warm_up_ms, int32_t repeat, double *median_ms);

/* Releases each tensor and frees the array, which may be NULL. */
void free_tensors(dlp_tensor *tensors, int32_t count);

/* Reorders `values`. */
double median(double *values, int32_t count);

#endif
