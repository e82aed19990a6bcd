/* Runs a job that computes on a target, and compares it with the reference on dense tensors: integers
 * exactly, and floats within a tolerance. The rest is as in compare.h. */
#ifndef SUPPORT_NEARLY_H
#define SUPPORT_NEARLY_H

#include "support/layout.h"
#include "support/operators.h"

#include <check.h>

/* Floats are uniform within `spread` of `centre`, and integers have any bits. */
typedef struct drawn_input {
    dlp_dtype dtype;
    dlp_shape shape;
    double centre, spread;
    bool ties;     /* only a few different values */
    bool specials; /* some NaNs, infinities and negative zeros */
} drawn_input;

/* A float may be off by the sum of these, and by the rounding to its type. */
typedef struct tolerance {
    double absolute, relative;
} tolerance;

typedef enum view_style {
    VIEWS_DENSE,
    VIEWS_CHANNELS_LAST, /* axis 1 is innermost, in pixels that may have gaps between them */
    VIEWS_RANDOM,
} view_style;

void compare_nearly(random_case *drawn, const test_job *job, const drawn_input *inputs, view_style style,
                    tolerance allowed);

/* Each new OpenCL variant is a program to compile, so only a scaled-up run draws them all. */
bool draws_everything(const random_case *drawn);
view_style random_style(random_case *drawn);
dlp_dtype random_float_type(random_case *drawn);

/* As add_target_test, but unless the run is scaled up, OpenCL takes only the schedules that the text names.
 */
void add_sampled_test(TCase *tests, const TTest *test, const char *schedules);

/* Fewer cases than for_each_random_case on the host, where the reference's arithmetic takes the time. */
void for_sampled_cases(int32_t target, const char *salt, void (*check)(random_case *));

/* A dense tensor of these values, which the caller releases. */
dlp_tensor tensor_of(dlp_context *context, dlp_dtype dtype, dlp_shape shape, const double *values);

/* Checks the tensor's elements in row-major order, and releases it. A NaN matches a NaN. */
void expect_numbers(source_line where, dlp_tensor *tensor, const double *wanted, int64_t count,
                    tolerance allowed);

#define NUMBERS(...) ((const double[]){__VA_ARGS__})
#define EXPECT_NUMBERS(tensor, ...)                                                                          \
    expect_numbers(HERE, tensor, NUMBERS(__VA_ARGS__), COUNT_OF(NUMBERS(__VA_ARGS__)), (tolerance){0, 1e-6})

#endif
