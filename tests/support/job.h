/* An operator call in a form that the shared checks can make, whatever the operator. */
#ifndef SUPPORT_JOB_H
#define SUPPORT_JOB_H

#include <dlprim/dlprim.h>

#define MAX_OPERANDS 16

typedef struct test_operator {
    dlp_status (*run)(dlp_context *context, const dlp_tensor *inputs, const void *params,
                      dlp_tensor *outputs);
    dlp_status (*shape)(const dlp_shape *inputs, const void *params, dlp_shape *outputs);
    dlp_status (*view)(const dlp_tensor *inputs, const void *params, dlp_tensor *views); /* may be NULL */
} test_operator;

typedef struct test_job {
    const test_operator *op;
    const void *params;
    int32_t input_count, output_count;
} test_job;

#endif
