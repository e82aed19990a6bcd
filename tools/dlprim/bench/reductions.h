/* The benchmark's calls of the reductions, normalisations and pooling. */
#ifndef TOOL_BENCH_REDUCTIONS_H
#define TOOL_BENCH_REDUCTIONS_H

#include "operation.h"

/* Each takes the library's parameter struct of the same name. Top-k has two outputs. */
operator_call call_reduce, call_arg_max, call_cumsum, call_top_k, call_softmax, call_group_norm, call_pool;

/* The input's first row is also the scale and the bias. It takes no parameters. */
operator_call call_layer_norm;

/* The input and the output are NHWC. */
operator_call call_group_norm_nhwc, call_pool_nhwc;

#endif
