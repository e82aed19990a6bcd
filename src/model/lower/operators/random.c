/* The random operators. An element is a hash of its position and of two words that are new on every run, so
 * it is drawn on the device. */
#include "model/lower/call.h"

#include "base/element.h"

#define MIX "h = (h ^ h / 65536) * 2146121005; h = (h ^ h / 32768) * 2221713035; "

/* Floats between 0 and 1, but never either. */
static graph_value *draw(const operator_call *call, dlp_shape shape) {
    graph *g = call->g;
    graph_value *words = call->inputs[call->node->op->most_inputs];
    graph_value *low = dlpi_graph_pick(g, words, 0, 0);
    graph_value *high = dlpi_graph_pick(g, words, 0, 1);
    const int64_t count = dlp_shape_total_size(shape);
    if (count < 0 || count > UINT32_MAX)
        return REFUSE(call, "it draws %s numbers, but the limit is 2^32", dlp_shape_print(shape).text);
    graph_value *list = FORMULA(g,
                                "h = unsigned(index(0)) + low; " MIX "h = h ^ high; " MIX
                                "((h ^ h / 65536) / 512 + 0.5) / 8388608",
                                TENSOR(low), TENSOR(high), SHAPED(DLP_SHAPE(count)));
    return dlpi_graph_reshape(g, list, shape);
}

/* The variant draws from a normal distribution, by the method of Box and Muller. */
static graph_value *lower_random(const operator_call *call) {
    graph *g = call->g;
    const bool is_like = call->node->op->most_inputs == 1;
    const dlp_ints dims = dlpi_call_short(call, "shape", ABSENT);
    dlp_shape shape = is_like ? input_shape(call, 0) : (dlp_shape){0};
    const dlp_dtype dtype = dlpi_call_type(call, "dtype", is_like ? type_of(call->inputs[0]) : DLP_FLOAT32);
    if (!dlpi_dtype_is_float(dtype))
        return REFUSE(call, "it gives floats, not %s", dlp_dtype_name(dtype));
    if (!is_like && !dlpi_graph_check(g, dlp_shape_from_range(dims.values, dims.count, &shape)))
        return &g->stand_in;
    const float low = dlpi_call_float(call, "low", 0);
    const float high = dlpi_call_float(call, "high", 1);
    const float mean = dlpi_call_float(call, "mean", 0);
    const float scale = dlpi_call_float(call, "scale", 1);
    const bool is_normal = call->node->op->variant;
    graph_value *draws = draw(call, DLP_SHAPE(1 + is_normal, dlp_shape_total_size(shape)));
    graph_value *u = dlpi_graph_pick(g, draws, 0, 0);
    graph_value *v = dlpi_graph_pick(g, draws, 0, is_normal);
    graph_value *list = FORMULA(
        g, is_normal ? "sqrt(-2 * log(u)) * cos(2 * pi * v) * scale + mean" : "u * (high - low) + low",
        TENSOR(u), TENSOR(v), REAL(low), REAL(high), REAL(mean), REAL(scale));
    return dlpi_graph_reshape(g, dlpi_graph_cast(g, list, dtype), shape);
}

static graph_value *lower_bernoulli(const operator_call *call) {
    graph_value *chance = call->inputs[0];
    graph_value *u = draw(call, shape_of(chance));
    return dlpi_graph_cast(call->g, FORMULA(call->g, "u < chance", TENSOR(u), TENSOR(chance)),
                           dlpi_call_type(call, "dtype", type_of(chance)));
}

/* A draw's class is the number of running totals that lie below it. */
static graph_value *lower_multinomial(const operator_call *call) {
    graph *g = call->g;
    const dlp_shape shape = input_shape(call, 0);
    const int64_t samples = dlpi_call_int(call, "sample_size", 1);
    if (shape.rank != 2 || shape.dims[1] < 1 || samples < 0)
        return REFUSE(call, "it cannot take %" PRId64 " samples from %s", samples,
                      dlp_shape_print(shape).text);
    graph_value *chances =
        dlpi_graph_softmax(g, as_real(g, call->inputs[0]), (dlp_softmax_params){.axes = DLP_INTS(1)});
    graph_value *totals =
        dlpi_graph_unsqueeze(g, dlpi_graph_cumsum(g, chances, (dlp_cumsum_params){.axis = 1}), 1);
    graph_value *whole = dlpi_graph_slice_axis(g, totals, 2, shape.dims[1] - 1, 1);
    graph_value *u = draw(call, DLP_SHAPE(shape.dims[0], samples, 1));
    graph_value *below = FORMULA(g, "int(totals < u * whole)", TENSOR(totals), TENSOR(u), TENSOR(whole));
    return dlpi_graph_cast(g,
                           dlpi_graph_pick(g, dlpi_graph_reduce(g, DLP_REDUCE_SUM, below, DLP_INTS(2)), 2, 0),
                           dlpi_call_type(call, "dtype", DLP_INT32));
}

static const model_operator new_words = {"", .attributes = "seed:f", .role = ROLE_DRAW};

#define DRAWN(more) .attributes = "dtype:i seed:f " more, .forerunner = &new_words

const model_operator dlpi_random_operators[] = {
    {"Bernoulli", lower_bernoulli, INPUTS(1, 1), DRAWN("")},
    {"Multinomial", lower_multinomial, INPUTS(1, 1), DRAWN("sample_size:i")},
    {"RandomNormal", lower_random, true, INPUTS(0, 0), DRAWN("mean:f scale:f shape:I")},
    {"RandomNormalLike", lower_random, true, INPUTS(1, 1), DRAWN("mean:f scale:f"),
     .unread_inputs = INPUT(0)},
    {"RandomUniform", lower_random, false, INPUTS(0, 0), DRAWN("high:f low:f shape:I")},
    {"RandomUniformLike", lower_random, false, INPUTS(1, 1), DRAWN("high:f low:f"),
     .unread_inputs = INPUT(0)},
    {0},
};
