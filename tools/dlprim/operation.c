#include "operation.h"

#include "message.h"

#include <stdlib.h>

dlp_status call_copy(dlp_context *context, const dlp_tensor *input, const void *params, dlp_tensor *outputs) {
    (void)params;
    return dlp_copy(context, input, outputs);
}

dlp_status call_crop(dlp_context *context, const dlp_tensor *input, const void *params, dlp_tensor *outputs) {
    return dlp_crop(context, input, params, outputs);
}

dlp_status call_resize(dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *outputs) {
    return dlp_resize(context, input, params, outputs);
}

dlp_status call_slice(dlp_context *context, const dlp_tensor *input, const void *params,
                      dlp_tensor *outputs) {
    return dlp_slice(context, input, params, outputs);
}

dlp_status call_split(dlp_context *context, const dlp_tensor *input, const void *params,
                      dlp_tensor *outputs) {
    return dlp_split(context, input, params, outputs);
}

bool run_operation(dlp_context *context, const operation *op, const dlp_tensor *input, dlp_tensor *outputs) {
    return ok(op->call(context, input, op->params, outputs)) && ok(dlp_finish(context));
}

static bool record(dlp_context *context, const operation *op, const dlp_tensor *input, dlp_tensor *outputs,
                   dlp_plan **plan) {
    if (!ok(dlp_plan_begin(context)))
        return false;
    bool recorded = ok(op->call(context, input, op->params, outputs));
    dlp_status ended = dlp_plan_end(context, plan);
    return recorded && ok(ended);
}

static bool run_and_wait(dlp_context *context, timed_work *enqueue, void *work) {
    return ok(enqueue(work)) && ok(dlp_finish(context));
}

bool time_work(dlp_context *context, timed_work *enqueue, void *work, double warm_up_ms, int32_t repeat,
               double *median_ms) {
    double *times = allocate(repeat, sizeof *times);
    bool good = times != NULL;

    double warm_by = now_ms() + warm_up_ms;
    do
        good = good && run_and_wait(context, enqueue, work);
    while (good && now_ms() < warm_by);
    for (int32_t i = 0; good && i < repeat; i++) {
        double start = now_ms();
        good = run_and_wait(context, enqueue, work);
        times[i] = now_ms() - start;
    }
    if (good)
        *median_ms = median(times, repeat);
    free(times);
    return good;
}

static dlp_status enqueue_plan(void *plan) {
    return dlp_plan_run(plan);
}

bool time_operation(dlp_context *context, const operation *op, const dlp_tensor *input, dlp_tensor *outputs,
                    double warm_up_ms, int32_t repeat, double *median_ms) {
    dlp_plan *plan = NULL;
    bool good = record(context, op, input, outputs, &plan) &&
                time_work(context, enqueue_plan, plan, warm_up_ms, repeat, median_ms);
    dlp_plan_release(plan);
    return good;
}

void free_tensors(dlp_tensor *tensors, int32_t count) {
    for (int32_t i = 0; tensors && i < count; i++)
        dlp_tensor_release(&tensors[i]);
    free(tensors);
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, int32_t count) {
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
