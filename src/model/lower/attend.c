#include "model/lower/attend.h"

#include "base/integer.h"

#include <math.h>

graph_value *dlpi_add_mask(graph *g, graph_value *mask, graph_value *added) {
    if (!mask || !added)
        return mask ? mask : added;
    const double hidden = -INFINITY;
    const bool is_first_bool = type_of(mask) == DLP_BOOL;
    const char *formula = type_of(added) == DLP_BOOL
                              ? (is_first_bool ? "mask & added" : "added ? mask : hidden")
                              : (is_first_bool ? "mask ? added : hidden" : "mask + added");
    return FORMULA(g, formula, TENSOR(mask), TENSOR(added), REAL(hidden));
}

graph_value *dlpi_split_heads(graph *g, graph_value *x, int64_t heads) {
    const dlp_shape shape = shape_of(x);
    if (shape.rank != 3 || heads < 1 || shape.dims[2] % heads != 0) {
        dlpi_graph_check(
            g, INVALID("%s does not split into %" PRId64 " heads", dlp_shape_print(shape).text, heads));
        return &g->stand_in;
    }
    return dlpi_graph_move_axis(
        g, dlpi_graph_reshape(g, x, DLP_SHAPE(shape.dims[0], shape.dims[1], heads, shape.dims[2] / heads)), 2,
        1);
}

graph_value *dlpi_join_heads(graph *g, graph_value *x) {
    x = dlpi_graph_move_axis(g, x, 1, 2);
    return dlpi_graph_reshape(g, x, DLP_SHAPE(shape_of(x).dims[0], shape_of(x).dims[1], dlpi_span(x, 2, 4)));
}

/* The queries of heads that share their keys are the rows of one matrix. */
static graph_value *grouped_product(graph *g, graph_value *rows, graph_value *shared) {
    dlp_shape shape = shape_of(rows);
    const int64_t groups = shape_of(shared).dims[1];
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;
    rows = dlpi_graph_reshape(
        g, rows, DLP_SHAPE(shape.dims[0], groups, shape.dims[1] / groups * shape.dims[2], shape.dims[3]));
    shape.dims[3] = shape_of(shared).dims[3];
    return dlpi_graph_reshape(g, dlpi_graph_matmul(g, rows, as_real(g, shared)), shape);
}

/* For what the primitive cannot do. A hidden key stays hidden through the cap. */
static graph_value *spell_out(graph *g, attention_call a, double scale, double cap) {
    const double hidden = -INFINITY;
    const int64_t past = a.past;
    graph_value *x = grouped_product(g, as_real(g, a.query), dlpi_graph_move_axis(g, a.key, 3, 2));
    const dlp_shape shape = shape_of(x);
    if (a.is_causal)
        a.mask = dlpi_add_mask(g, a.mask,
                               FORMULA(g, "index(1) <= index(0) + past", WHOLE(past),
                                       SHAPED(DLP_SHAPE(shape.dims[2], shape.dims[3]))));
    const char *capped = cap > 0 ? "x == hidden ? x : cap * tanh(x / cap)" : "x";
    graph_value *stages[SCORES_SOFTMAX + 1];
    stages[SCORES_SCALED] = x = FORMULA(g, "x * scale", TENSOR(x), REAL(scale));
    x = a.caps_before_mask ? FORMULA(g, capped, TENSOR(x), REAL(cap), REAL(hidden)) : x;
    stages[SCORES_MASKED] = x = dlpi_add_mask(g, x, a.mask ? dlpi_graph_broadcast(g, a.mask, shape) : NULL);
    stages[SCORES_CAPPED] = x =
        a.caps_before_mask ? x : FORMULA(g, capped, TENSOR(x), REAL(cap), REAL(hidden));
    if (a.sink) {
        const dlp_shape column = DLP_SHAPE(shape.dims[0], shape.dims[1], shape.dims[2], 1);
        x = dlpi_graph_join(g, x, dlpi_graph_broadcast(g, cast_like(g, a.sink, x), column), 3);
    }
    graph_value *peak = dlpi_graph_reduce(g, DLP_REDUCE_MAX, x, DLP_INTS(3));
    x = dlpi_graph_softmax(g, x, (dlp_softmax_params){.axes = DLP_INTS(3)});
    x = a.sink ? dlpi_graph_slice_axis(g, x, 3, 0, shape.dims[3]) : x;
    stages[SCORES_SOFTMAX] = x = FORMULA(g, "peak == hidden ? 0 : x", TENSOR(peak), TENSOR(x), REAL(hidden));
    if (a.scores)
        *a.scores = cast_like(g, stages[a.stage], a.query);
    return cast_like(g, grouped_product(g, x, a.value), a.query);
}

graph_value *dlpi_attend(const operator_call *call, attention_call attention) {
    graph *g = call->g;
    const dlp_shape query = shape_of(attention.query);
    const dlp_shape key = shape_of(attention.key);
    const dlp_shape value = shape_of(attention.value);
    if (query.rank != 4 || value.rank != 4 || value.dims[1] < 1 || query.dims[1] % value.dims[1] != 0 ||
        value.dims[0] != query.dims[0] ||
        !dlp_shape_equal(key, DLP_SHAPE(query.dims[0], value.dims[1], value.dims[2], query.dims[3])))
        return REFUSE(call, "query %s, key %s and value %s do not fit each other",
                      dlp_shape_print(query).text, dlp_shape_print(key).text, dlp_shape_print(value).text);
    dlp_shape scores = DLP_SHAPE(query.dims[0], query.dims[1], query.dims[2], key.dims[2]);
    if (attention.mask &&
        !dlpi_graph_check(
            g, dlpi_within("its mask", dlp_broadcast_shape(shape_of(attention.mask),
                                                           &(dlp_broadcast_params){scores}, &scores))))
        return &g->stand_in;
    const float given = dlpi_call_float(call, "scale", 0);
    const double scale = given != 0 ? given : 1 / sqrt((double)max_i64(query.dims[3], 1));
    const float cap = dlpi_call_float(call, "softcap", 0);
    const dlp_dtype dtype = type_of(attention.query);
    if (attention.mask && type_of(attention.mask) != DLP_BOOL && type_of(attention.mask) != DLP_FLOAT16)
        attention.mask = dlpi_graph_cast(g, attention.mask, dtype == DLP_FLOAT64 ? dtype : DLP_FLOAT32);
    if (cap > 0 || attention.scores || attention.sink || (dtype != DLP_FLOAT32 && dtype != DLP_FLOAT16) ||
        max_i64(query.dims[3], value.dims[3]) > DLP_MAX_HEAD_SIZE)
        return spell_out(g, attention, scale, cap);
    graph_value *inputs[] = {attention.query, attention.key, cast_like(g, attention.value, attention.query),
                             attention.mask};
    const dlp_attention_params params = {scale, .causal = attention.is_causal,
                                         .past = attention.is_causal ? attention.past : 0};
    return dlpi_graph_call(g, NODE_ATTENTION, &params, inputs, COUNT_OF(inputs),
                           DLP_SHAPE(query.dims[0], query.dims[1], query.dims[2], value.dims[3]));
}

/* Fewer elements are not worth the further launches. */
#define LEAST_ROTATED_AS_ROWS (1 << 14)

static graph_value *angles_of(graph *g, graph_value *table, const rotary_tables *tables, dlp_shape wanted) {
    const int64_t pairs = wanted.dims[2];
    table = tables->positions ? dlpi_graph_gather(g, table, tables->positions, 0) : table;
    const dlp_shape shape = shape_of(table);
    if (shape.rank != 3 || (shape.dims[0] != 1 && shape.dims[0] != wanted.dims[0]) ||
        shape.dims[1] != wanted.dims[1] || shape.dims[2] < pairs)
        dlpi_graph_check(g, INVALID("its tokens' angles are %s, but must be %s", dlp_shape_print(shape).text,
                                    dlp_shape_print(wanted).text));
    return dlpi_graph_reshape(g, dlpi_graph_slice_axis(g, table, 2, 0, pairs),
                              tables->is_interleaved ? DLP_SHAPE(shape.dims[0], 1, shape.dims[1], pairs, 1)
                                                     : DLP_SHAPE(shape.dims[0], 1, shape.dims[1], 1, pairs));
}

/* As dlpi_graph_rotate, but the tables are made once for all heads, with an entry for each feature.
 * Interleaved pairs are swapped by a copy, which costs less than rows of two. */
static graph_value *rotate_rows(graph *g, graph_value *x, int32_t axis, graph_value *cosines,
                                graph_value *sines) {
    const dlp_shape shape = shape_of(x);
    dlp_shape angles = shape_of(sines);
    angles.dims[axis] = 2;
    graph_value *swapped = dlpi_graph_flip(g, x, axis);
    graph_value *cosine = dlpi_graph_copy(g, dlpi_graph_broadcast(g, as_real(g, cosines), angles));
    sines = as_real(g, sines);
    graph_value *sine = dlpi_graph_join(g, dlpi_graph_unary(g, DLP_OP_NEG, sines), sines, axis);
    if (axis == shape.rank - 1) {
        const dlp_shape rows = DLP_SHAPE(shape.dims[0], shape.dims[1], shape.dims[2], 2 * shape.dims[3]);
        const dlp_shape tokens = DLP_SHAPE(angles.dims[0], 1, rows.dims[2], rows.dims[3]);
        x = dlpi_graph_reshape(g, x, rows);
        swapped = dlpi_graph_reshape(g, swapped, rows);
        cosine = dlpi_graph_reshape(g, cosine, tokens);
        sine = dlpi_graph_reshape(g, sine, tokens);
    }
    return cast_like(
        g,
        FORMULA(g, "x * cosine + swapped * sine", TENSOR(x), TENSOR(cosine), TENSOR(swapped), TENSOR(sine)),
        x);
}

graph_value *dlpi_rotate_heads(graph *g, graph_value *x, rotary_tables tables) {
    dlp_shape shape = shape_of(x);
    const int64_t all = shape.dims[3];
    const dlp_shape table = shape_of(tables.cosines);
    const int64_t pairs = tables.features ? tables.features / 2 : table.dims[max_i64(table.rank - 1, 0)];
    if (shape.rank != 4 || pairs < 0 || pairs > all / 2 || tables.features % 2 != 0) {
        dlpi_graph_check(g, INVALID("it cannot turn %" PRId64 " pairs of the features of %s", pairs,
                                    dlp_shape_print(shape).text));
        return &g->stand_in;
    }
    const dlp_shape paired = {5,
                              {shape.dims[0], shape.dims[1], shape.dims[2], tables.is_interleaved ? pairs : 2,
                               tables.is_interleaved ? 2 : pairs}};
    const dlp_shape angles = DLP_SHAPE(shape.dims[0], shape.dims[2], pairs);
    graph_value *turned = dlpi_graph_reshape(g, dlpi_graph_slice_axis(g, x, 3, 0, 2 * pairs), paired);
    turned = (value_elements(turned) < LEAST_ROTATED_AS_ROWS ? dlpi_graph_rotate : rotate_rows)(
        g, turned, 3 + tables.is_interleaved, angles_of(g, tables.cosines, &tables, angles),
        angles_of(g, tables.sines, &tables, angles));
    shape.dims[3] = 2 * pairs;
    turned = dlpi_graph_reshape(g, turned, shape);
    return 2 * pairs == all
               ? turned
               : dlpi_graph_join(g, turned, dlpi_graph_slice_axis(g, x, 3, 2 * pairs, all - 2 * pairs), 3);
}
