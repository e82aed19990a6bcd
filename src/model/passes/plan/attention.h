/* What rewrites.c puts in place of attention that is spelt out. */
#ifndef DLPRIM_MODEL_PASSES_PLAN_ATTENTION_H
#define DLPRIM_MODEL_PASSES_PLAN_ATTENTION_H

#include "model/passes/plan/pattern.h"

/* X is the scores, Z their softmax, and Y its product with the values. Between X and Z, a mask C may replace
 * scores with the number C, and B or the number A may be added. Reshapes may stand on both sides of that sum,
 * casts on both sides of the softmax, and a guard that turns NaNs into zeros after it. */
graph_value *dlpi_rewrite_attention(graph *g, const match *found);

/* Y is an attention whose keys and values may repeat each head for a group of queries. */
graph_value *dlpi_rewrite_repeated_heads(graph *g, const match *found);

#endif
