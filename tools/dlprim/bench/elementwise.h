/* The bench's elementwise and gather jobs, which make all their operands from one input. */
#ifndef TOOL_BENCH_ELEMENTWISE_H
#define TOOL_BENCH_ELEMENTWISE_H

#include "operation.h"

typedef dlp_status bench_call(dlp_context *context, const dlp_tensor *input, const void *params,
                              dlp_tensor *output);

/* Their parameters are a dlp_op, a dlp_activation and a dlp_dtype. The binary one takes the batch's halves.
 */
bench_call call_unary, call_binary, call_activate, call_cast;

/* Multiply, add and ReLU, with a value per index of the axis that is the parameter. */
bench_call call_scale_and_shift;

/* Every row once, in a scrambled order. */
bench_call call_embedding;

#endif
