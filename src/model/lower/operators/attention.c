/* Attention and rotary embeddings, as ONNX and ONNX Runtime define them. */
#include "model/lower/attend.h"

#include "base/integer.h"
#include "model/lower/shared.h"

#include <math.h>

static graph_value *after_past(graph *g, graph_value *past, graph_value *now) {
    return past ? dlpi_graph_join(g, past, now, 2) : now;
}

static graph_value *by_item(graph *g, graph_value *list) {
    return dlpi_graph_reshape(g, list, dlpi_line_shape(4, 0, value_elements(list)));
}

static graph_value *lower_attention(const operator_call *call) {
    graph *g = call->g;
    const bool is_joined = input_shape(call, 0).rank == 3;
    const int64_t batch = input_shape(call, 0).dims[0];
    for (int32_t i = 0; i < 3; i++)
        dlpi_call_expect(call, i, is_joined ? DLP_SHAPE(batch, -1, -1) : DLP_SHAPE(batch, -1, -1, -1));
    dlpi_call_expect(call, 6, DLP_SHAPE(batch));
    graph_value *heads[3];
    for (int32_t i = 0; i < 3; i++)
        heads[i] = is_joined
                       ? dlpi_split_heads(g, call->inputs[i],
                                          dlpi_call_int(call, i == 0 ? "q_num_heads" : "kv_num_heads", 0))
                       : call->inputs[i];
    attention_call a = {heads[0],
                        after_past(g, call->inputs[4], heads[1]),
                        after_past(g, call->inputs[5], heads[2]),
                        call->inputs[3],
                        dlpi_call_int(call, "is_causal", 0),
                        call->inputs[4] ? input_shape(call, 4).dims[2] : 0,
                        dlpi_call_wants(call, 3) ? &call->outputs[3] : NULL,
                        .stage = (score_stage)dlpi_call_int(call, "qk_matmul_output_mode", 0)};
    const int64_t keys = shape_of(a.key).dims[2];
    /* A mask that is too short hides the keys past its end. */
    const int32_t last = a.mask ? shape_of(a.mask).rank - 1 : -1;
    if (last >= 0 && shape_of(a.mask).dims[last] < keys &&
        (call->model->opset >= 24 || shape_of(a.mask).dims[last] != 1))
        a.mask = dlpi_graph_pad_axis(g, type_of(a.mask) == DLP_BOOL ? a.mask : as_real(g, a.mask), last, 0,
                                     keys - shape_of(a.mask).dims[last],
                                     type_of(a.mask) == DLP_BOOL ? 0 : -INFINITY);
    if (call->inputs[6]) {
        graph_value *length = by_item(g, call->inputs[6]);
        a.mask = dlpi_add_mask(
            g, a.mask, FORMULA(g, "index(3) < length", TENSOR(length), SHAPED(dlpi_line_shape(4, 3, keys))));
    }
    call->outputs[1] = a.key;
    call->outputs[2] = a.value;
    graph_value *result = dlpi_attend(call, a);
    return is_joined ? dlpi_join_heads(g, result) : result;
}

/* ONNX Runtime's form is the variant. Its positions come first, and may be only the first one. */
static graph_value *lower_rotary(const operator_call *call) {
    graph *g = call->g;
    const int32_t late = call->node->op->variant;
    graph_value *x = call->inputs[0];
    rotary_tables tables = {call->inputs[1 + late], call->inputs[2 + late], call->inputs[late ? 1 : 3],
                            dlpi_call_int(call, "rotary_embedding_dim", 0),
                            dlpi_call_int(call, "interleaved", 0)};
    const bool is_joined = shape_of(x).rank == 3;
    const int64_t heads = dlpi_call_int(call, "num_heads", 0);
    if (is_joined)
        x = dlpi_split_heads(
            g, x,
            heads || !late ? heads : shape_of(x).dims[2] / 2 / max_i64(shape_of(tables.cosines).dims[1], 1));
    tables.features = tables.features || late ? tables.features : shape_of(x).dims[3];
    graph_value *first = tables.positions;
    if (late && shape_of(first).rank < 2 && value_elements(first) == 1)
        tables.positions =
            FORMULA(g, "first + index(1)", TENSOR(first), SHAPED(DLP_SHAPE(1, shape_of(x).dims[2])));
    x = dlpi_rotate_heads(g, x, tables);
    return is_joined ? dlpi_join_heads(g, x) : x;
}

/* ONNX Runtime's masks: the keys' ends, their ends and then their starts, or 0 for each key that is hidden.
 */
static graph_value *padding_mask(const operator_call *call, graph_value *given, const attention_call *a) {
    graph *g = call->g;
    if (!given)
        return NULL;
    const float filter = dlpi_call_float(call, "mask_filter_value", -10000);
    const int64_t batch = shape_of(a->query).dims[0];
    const int64_t keys = shape_of(a->key).dims[2];
    const dlp_shape shape = shape_of(given);
    if (shape.rank == 2 || shape.rank == 3) {
        given = dlpi_graph_reshape(
            g, given,
            DLP_SHAPE(shape.dims[0], 1, shape.rank == 3 ? shape.dims[1] : 1, shape.dims[shape.rank - 1]));
        return FORMULA(g, "given > 0 ? 0 : filter", TENSOR(given), REAL(filter));
    }
    if (shape.rank != 1 || (shape.dims[0] != batch && shape.dims[0] != 2 * batch))
        return REFUSE(call, "a mask of %s is not supported for a batch of %" PRId64,
                      dlp_shape_print(shape).text, batch);
    graph_value *end = by_item(g, dlpi_graph_slice_axis(g, given, 0, 0, batch));
    graph_value *start =
        shape.dims[0] > batch ? by_item(g, dlpi_graph_slice_axis(g, given, 0, batch, batch)) : NULL;
    return FORMULA(g, "index(3) < end & index(3) >= start ? 0 : filter", TENSOR(end), TENSOR(start),
                   REAL(filter), SHAPED(dlpi_line_shape(4, 3, keys)));
}

/* It projects its input itself. */
static graph_value *lower_self_attention(const operator_call *call) {
    graph *g = call->g;
    graph_value *past = call->inputs[4];
    dlpi_call_expect(call, 0, DLP_SHAPE(-1, -1, -1));
    dlpi_call_expect(call, 4, DLP_SHAPE(2, -1, -1, -1, -1));
    graph_value *all = dlpi_call_matmul(call, call->inputs[0], call->inputs[2]);
    const int64_t width = shape_of(all).dims[2];
    const dlp_ints given = dlpi_call_short(call, "qkv_hidden_sizes", ABSENT);
    const dlp_ints sizes = given.count > 0 ? given : DLP_INTS(width / 3, width / 3, width / 3);
    graph_value *heads[3];
    for (int64_t i = 0, start = 0; i < 3; start += sizes.values[i++]) {
        if (sizes.count != 3 || sizes.values[i] < 0 || sizes.values[i] > width - start ||
            (i == 2 && sizes.values[i] != width - start))
            return REFUSE(
                call, "its weights' %" PRId64 " columns do not split into a query, a key and a value", width);
        heads[i] = dlpi_split_heads(g, dlpi_graph_slice_axis(g, all, 2, start, sizes.values[i]),
                                    dlpi_call_int(call, "num_heads", 0));
        heads[i] = i > 0 && past ? after_past(g, dlpi_graph_pick(g, past, 0, i - 1), heads[i]) : heads[i];
    }
    attention_call a = {heads[0], heads[1], heads[2], .is_causal = dlpi_call_int(call, "unidirectional", 0),
                        .past = past ? shape_of(past).dims[3] : 0};
    a.mask = dlpi_add_mask(g, padding_mask(call, call->inputs[3], &a), call->inputs[5]);
    if (dlpi_call_wants(call, 1))
        call->outputs[1] =
            dlpi_graph_join(g, dlpi_graph_unsqueeze(g, a.key, 0), dlpi_graph_unsqueeze(g, a.value, 0), 0);
    return dlpi_join_heads(g, dlpi_attend(call, a));
}

/* The query, key or value of MultiHeadAttention, which may be packed with the others, or be split already. */
static graph_value *read_heads(const operator_call *call, int32_t which, int64_t *bias_start) {
    graph *g = call->g;
    const int32_t holder = which == 0 || call->inputs[which] ? which : call->inputs[1] ? 1 : 0;
    graph_value *x = call->inputs[holder];
    const dlp_shape shape = shape_of(x);
    if (shape.rank == 4 && which > 0 && holder == which)
        return x;
    if ((holder != which || shape.rank == 5) &&
        !dlpi_call_expect(call, holder, DLP_SHAPE(-1, -1, -1, 3 - holder, -1)))
        return x;
    x = shape.rank == 5 ? dlpi_graph_move_axis(g, dlpi_graph_pick(g, x, 3, which - holder), 2, 1)
                        : dlpi_split_heads(g, x, dlpi_call_int(call, "num_heads", 0));
    const dlp_shape each = DLP_SHAPE(shape_of(x).dims[1], 1, shape_of(x).dims[3]);
    const int64_t count = dlp_shape_total_size(each);
    if (!call->inputs[3] || !dlpi_call_expect(call, 3, DLP_SHAPE(-1)))
        return x;
    if (value_elements(call->inputs[3]) - *bias_start < count)
        return REFUSE(call, "its bias is too short");
    graph_value *bias =
        dlpi_graph_reshape(g, dlpi_graph_slice_axis(g, call->inputs[3], 0, *bias_start, count), each);
    *bias_start += count;
    return dlpi_graph_binary(g, DLP_OP_ADD, x, bias);
}

static graph_value *lower_multi_head(const operator_call *call) {
    graph *g = call->g;
    int64_t bias_start = 0;
    attention_call a = {.scores = dlpi_call_wants(call, 3) ? &call->outputs[3] : NULL,
                        .stage = SCORES_MASKED};
    if (call->inputs[8] || call->inputs[9])
        dlpi_graph_check(
            g, FAIL(DLP_UNSUPPORTED, "past_sequence_length and cache_indirection are not supported"));
    a.query = read_heads(call, 0, &bias_start);
    a.key = call->outputs[1] = after_past(g, call->inputs[6], read_heads(call, 1, &bias_start));
    a.value = call->outputs[2] = after_past(g, call->inputs[7], read_heads(call, 2, &bias_start));
    a.past = call->inputs[6] ? input_shape(call, 6).dims[2] : 0;
    /* One query is the newest token, even if its keys came with their past already joined. */
    const int64_t queries = shape_of(a.query).dims[2];
    a.is_causal = dlpi_call_int(call, "unidirectional", 0) && queries > 1;
    if (a.is_causal && shape_of(a.key).dims[2] != a.past + queries)
        dlpi_graph_check(g, FAIL(DLP_UNSUPPORTED, "unidirectional needs a new key for each query"));
    a.mask = dlpi_add_mask(g, padding_mask(call, call->inputs[4], &a), call->inputs[5]);
    return dlpi_join_heads(g, dlpi_attend(call, a));
}

enum {
    GROUPED_PAST = 3,
    GROUPED_LAST = 5,
    GROUPED_TOTAL,
    GROUPED_COSINES,
    GROUPED_SINES,
    GROUPED_POSITIONS,
    GROUPED_BIAS,
    GROUPED_SINK
};

static void read_grouped_heads(const operator_call *call, graph_value *heads[3]) {
    graph *g = call->g;
    const int64_t queries = clamp_i64(dlpi_call_int(call, "num_heads", 0), 0, INT32_MAX);
    const int64_t keys = clamp_i64(dlpi_call_int(call, "kv_num_heads", 0), 0, INT32_MAX);
    const dlp_shape query = input_shape(call, 0);
    if (!call->inputs[1] != !call->inputs[2])
        dlpi_graph_check(g, INVALID("it has only one of a key and a value"));
    for (int32_t i = 0; i < 3; i++)
        dlpi_call_expect(call, i, DLP_SHAPE(query.dims[0], query.dims[1], -1));
    graph_value *packed =
        call->inputs[1] && call->inputs[2] ? NULL : dlpi_split_heads(g, call->inputs[0], queries + 2 * keys);
    for (int32_t i = 0; i < 3; i++)
        heads[i] = packed ? dlpi_graph_slice_axis(g, packed, 1, i == 0 ? 0 : queries + (i - 1) * keys,
                                                  i == 0 ? queries : keys)
                          : dlpi_split_heads(g, call->inputs[i], i == 0 ? queries : keys);
}

/* Of a first prompt's position_ids, only the first counts. */
static void rotate_grouped(const operator_call *call, graph_value *heads[2], graph_value *places,
                           bool is_first_prompt) {
    graph *g = call->g;
    graph_value *given = call->inputs[GROUPED_POSITIONS];
    if (!call->inputs[GROUPED_COSINES] || !call->inputs[GROUPED_SINES]) {
        dlpi_graph_check(g, INVALID("do_rotary needs cos_cache and sin_cache"));
        return;
    }
    if (given && is_first_prompt && value_elements(given) > 0) {
        graph_value *first =
            dlpi_graph_pick(g, dlpi_graph_reshape(g, given, DLP_SHAPE(value_elements(given))), 0, 0);
        given = FORMULA(g, "first + places", TENSOR(first), TENSOR(places));
    }
    const rotary_tables tables = {call->inputs[GROUPED_COSINES], call->inputs[GROUPED_SINES],
                                  given ? given : places,
                                  .is_interleaved = dlpi_call_int(call, "rotary_interleaved", 0)};
    for (int32_t i = 0; i < 2; i++)
        heads[i] = dlpi_rotate_heads(g, heads[i], tables);
}

/* A smooth softmax is one with a sink of 0. */
static graph_value *read_sink(const operator_call *call, int64_t heads) {
    graph_value *given = call->inputs[GROUPED_SINK];
    if (given && dlpi_call_expect(call, GROUPED_SINK, DLP_SHAPE(heads)))
        return dlpi_graph_reshape(call->g, given, DLP_SHAPE(heads, 1, 1));
    return dlpi_call_int(call, "smooth_softmax", 0) == 1 ? dlpi_graph_scalar(call->g, DLP_FLOAT32, 0) : NULL;
}

/* Each item's new tokens go into the cache after its own past, so a cache with room to spare keeps its size.
 */
static graph_value *lower_grouped(const operator_call *call) {
    graph *g = call->g;
    graph_value *heads[3];
    read_grouped_heads(call, heads);
    const int64_t total = dlpi_call_int_input(call, GROUPED_TOTAL, 0);
    const int64_t tokens = shape_of(heads[0]).dims[2];
    const int64_t batch = shape_of(heads[0]).dims[0];
    if (!call->inputs[GROUPED_LAST] || value_elements(call->inputs[GROUPED_LAST]) != batch || total < tokens)
        return REFUSE(call,
                      "it needs a length for each of %" PRId64 " items, and a total of at least %" PRId64,
                      batch, tokens);
    graph_value *last = by_item(g, call->inputs[GROUPED_LAST]);
    graph_value *past = total == tokens ? NULL : FORMULA(g, "last + 1 - tokens", TENSOR(last), WHOLE(tokens));
    graph_value *place = FORMULA(g, "past + index(2)", TENSOR(past), SHAPED(DLP_SHAPE(batch, 1, tokens, 1)));
    if (dlpi_call_int(call, "do_rotary", 0))
        rotate_grouped(call, heads, dlpi_graph_reshape(g, place, DLP_SHAPE(batch, tokens)), total == tokens);
    for (int32_t i = 1; i < 3; i++) {
        dlp_shape shape = shape_of(heads[i]);
        shape.dims[2] = -1;
        graph_value *cache = call->inputs[GROUPED_PAST + i - 1];
        dlpi_call_expect(call, GROUPED_PAST + i - 1, shape);
        shape.dims[2] = total - (cache ? shape_of(cache).dims[2] : 0);
        if (!cache || shape.dims[2] > 0)
            cache = after_past(g, cache, dlpi_graph_filled(g, type_of(heads[i]), shape, 0));
        call->outputs[i] = dlpi_write_cache(g, cache, heads[i], past, 2, false);
        heads[i] = dlpi_graph_slice_axis(g, call->outputs[i], 2, 0, total);
    }
    const int64_t window = dlpi_call_int(call, "local_window_size", -1);
    graph_value *mask =
        FORMULA(g,
                window < 0 ? "index(3) <= min(place, last)"
                           : "index(3) <= min(place, last) & index(3) > place - window",
                TENSOR(place), TENSOR(last), WHOLE(window), SHAPED(dlpi_line_shape(4, 3, total)));
    const attention_call a = {heads[0],
                              heads[1],
                              heads[2],
                              dlpi_add_mask(g, mask, call->inputs[GROUPED_BIAS]),
                              .is_causal = true,
                              .past = total - tokens,
                              .caps_before_mask = true,
                              .sink = read_sink(call, shape_of(heads[0]).dims[1])};
    return dlpi_join_heads(g, dlpi_attend(call, a));
}

#define ROTARY "interleaved:i=0|1 num_heads:i rotary_embedding_dim:i"
#define MULTI_HEAD "mask_filter_value:f num_heads:i scale:f unidirectional:i=0|1"

/* The softmax is never in less than float32, whatever softmax_precision says. */
const model_operator dlpi_attention_operators[] = {
    {"Attention", lower_attention, INPUTS(3, 7), .more_outputs = 3,
     .attributes = "is_causal:i kv_num_heads:i q_num_heads:i qk_matmul_output_mode:i=0|1|2|3 scale:f "
                   "softcap:f softmax_precision:i"},
    {"RotaryEmbedding", lower_rotary, false, INPUTS(3, 4), .attributes = ROTARY},
    {ONNX_RUNTIME "Attention", lower_self_attention, INPUTS(2, 6), .more_outputs = 1, .role = ROLE_MATMUL,
     .attributes =
         MULTI_HEAD " do_rotary:i=0 past_present_share_buffer:i=0 qkv_hidden_sizes:I rotary_embedding_dim:i"},
    {ONNX_RUNTIME "GroupQueryAttention", lower_grouped, INPUTS(1, 12), .more_outputs = 2,
     .known_inputs = INPUT(GROUPED_TOTAL),
     .attributes = "do_rotary:i=0|1 kv_num_heads:i local_window_size:i num_heads:i qk_output:i=0 "
                   "rotary_interleaved:i=0|1 scale:f smooth_softmax:i=0|1|-1 softcap:f"},
    {ONNX_RUNTIME "MultiHeadAttention", lower_multi_head, INPUTS(1, 10), .more_outputs = 3,
     .attributes = MULTI_HEAD},
    {ONNX_RUNTIME "RotaryEmbedding", lower_rotary, true, INPUTS(4, 4),
     .attributes = ROTARY " is_packed_batching:i=0 scale:f"},
    {0},
};
