/* Comparison with the reference for jobs whose inputs differ in type, or whose values matter. */
#ifndef SUPPORT_HOST_ARRAY_H
#define SUPPORT_HOST_ARRAY_H

#include "support/layout.h"

/* Dense and row-major. */
typedef struct host_array {
    dlp_dtype dtype;
    dlp_shape shape;
    uint8_t *data;
} host_array;

host_array new_array(dlp_dtype dtype, dlp_shape shape);

/* The values, cast by the reference. */
host_array array_of_doubles(dlp_dtype dtype, dlp_shape shape, const double *values);

/* Any bits for integers, often small ones; for floats, moderate values with a few zeros, infinities and NaNs.
 */
host_array random_array(random_source *random, dlp_dtype dtype, dlp_shape shape);

/* Takes over the tensor. */
host_array download_array(dlp_tensor *tensor);

bool is_float_dtype(dlp_dtype dtype);

/* How far a float may be from the wanted one, in units of its type's precision: `relative` to that value,
 * plus `absolute`. Any NaN matches any other. Zeros must have the same sign only if `signed_zeros`. */
typedef struct float_margin {
    double relative, absolute;
    bool signed_zeros;
} float_margin;

void expect_arrays_agree(const host_array *got, const host_array *wanted, float_margin margin);

typedef struct array_job {
    dlp_status (*run)(dlp_context *context, const dlp_tensor *inputs, const void *params, dlp_tensor *output);
    const void *params;
    const host_array *inputs;
    int32_t input_count;
} array_job;

/* The job's result on dense tensors. */
host_array run_dense(dlp_context *context, const array_job *job);

/* Runs the job on the target and on the reference. With `random`, the target gets random views, on the CPU
 * against an unreadable page, and the bytes around and between the output's elements must not change. */
void compare_arrays(int32_t target, random_source *random, const array_job *job, float_margin margin);

void free_arrays(host_array *arrays, int32_t count);

#endif
