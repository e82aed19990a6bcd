/* Runs a job on a target, through any views, and compares it bit for bit with the reference on dense tensors.
 * Bytes around and between the output's elements must not change. On the CPU the job runs twice, with its
 * inputs against an unreadable page at their start and then at their end. */
#ifndef SUPPORT_COMPARE_H
#define SUPPORT_COMPARE_H

#include "support/layout.h"
#include "support/operators.h"

/* The views of inputs and outputs are random. */
void compare_random_views(random_case *drawn, const test_job *job, const dlp_shape *input_shapes);

/* The same for float32, float16 or uint8 results that may differ by `tolerance`. Float inputs are under 1 in
 * size. */
void compare_random_views_within(random_case *drawn, const test_job *job, const dlp_shape *input_shapes,
                                 double tolerance);

/* Gives the case one of those three types and a smaller size, since the reference sums many taps for each
 * element. Returns the tolerance of a result near 1, or of any level. */
double draw_filtered_type(random_case *drawn);

/* The inputs are laid out as given, and the outputs are dense. */
void compare_layouts(int32_t target, const test_job *job, const view_layout *inputs);

/* `got` and `wanted` are equal, or the test fails with the first difference. */
void expect_same_bytes(const char *name, const uint8_t *got, const uint8_t *wanted, int64_t bytes);

#endif
