/* The reductions, normalisations and pooling as test operators, and their recorded cases. */
#ifndef SUPPORT_REDUCTIONS_H
#define SUPPORT_REDUCTIONS_H

#include "support/nearly.h"

/* Top-k has two outputs. */
extern const test_operator reduce_operator, arg_max_operator, cumsum_operator, top_k_operator,
    softmax_operator;

/* These take the input, a scale and a bias (the RMS ignores it), and batch normalisation then a mean and a
 * variance. Layer normalisation has three outputs. */
extern const test_operator layer_norm_operator, rms_norm_operator, group_norm_operator, batch_norm_operator;

/* The second also gives the indices. */
extern const test_operator pool_operator, pool_indices_operator;

/* Runs the job on the float32 inputs that cases/record_reductions.py makes for these shapes, and compares its
 * outputs with the lines that start with `name` in cases/reductions.txt. */
void expect_as_recorded(int32_t target, const char *name, const test_job *job, const dlp_shape *shapes);

#endif
