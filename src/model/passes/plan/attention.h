/* What rewrites.c puts in place of attention that is spelt out. */
#ifndef DLPRIM_MODEL_PASSES_PLAN_ATTENTION_H
#define DLPRIM_MODEL_PASSES_PLAN_ATTENTION_H

#include "model/passes/plan/pattern.h"

/* X is the scores, B or the number A any mask, Z their softmax, and Y its product with the values. Reshapes
 * may stand on both sides of the mask's sum, and a guard that turns NaNs into zeros after the softmax. */
graph_value *dlpi_rewrite_attention(graph *g, const match *found);

/* Y is an attention whose keys and values may repeat each head for a group of queries. */
graph_value *dlpi_rewrite_repeated_heads(graph *g, const match *found);

#endif
