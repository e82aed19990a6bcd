/* What the attention operators share. Queries, keys and values are (batch, heads, tokens, features). */
#ifndef DLPRIM_MODEL_LOWER_ATTEND_H
#define DLPRIM_MODEL_LOWER_ATTEND_H

#include "model/lower/call.h"

/* Which of the scores are also wanted, by ONNX's numbers. */
typedef enum score_stage {
    SCORES_SCALED,
    SCORES_MASKED,
    SCORES_CAPPED,
    SCORES_SOFTMAX
} score_stage;

typedef struct attention_call {
    graph_value *query, *key, *value;
    graph_value *mask; /* NULL, or as dlp_attention takes it */
    bool is_causal;
    int64_t past;
    graph_value **scores; /* NULL, or where to put them */
    score_stage stage;
    bool caps_before_mask;
    graph_value *sink; /* NULL, or the score of one more key, whose value is 0 */
} attention_call;

/* With the node's scale and softcap. */
graph_value *dlpi_attend(const operator_call *call, attention_call attention);

/* Adds a mask to another, which may be NULL. */
graph_value *dlpi_add_mask(graph *g, graph_value *mask, graph_value *added);

/* From (batch, tokens, heads * features), and back. */
graph_value *dlpi_split_heads(graph *g, graph_value *x, int64_t heads);
graph_value *dlpi_join_heads(graph *g, graph_value *x);

/* Turns the first features of each head by its token's angles. The tables are (batch, tokens, pairs), or with
 * `positions`, which is (batch, tokens), they are (positions, pairs). A batch of 1 broadcasts. */
typedef struct rotary_tables {
    graph_value *cosines, *sines, *positions;
    int64_t features; /* 0 for two to each pair */
    bool is_interleaved;
} rotary_tables;

graph_value *dlpi_rotate_heads(graph *g, graph_value *x, rotary_tables tables);

#endif
