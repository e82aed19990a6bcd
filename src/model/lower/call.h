/* What lowerings share: reading a node's attributes and known inputs, and adding a call of a public operator.
 */
#ifndef DLPRIM_MODEL_LOWER_CALL_H
#define DLPRIM_MODEL_LOWER_CALL_H

#include "model/lower/nodes.h"
#include "model/lower/operator.h"

#define ABSENT (-1)

int64_t dlpi_call_int(const operator_call *call, const char *name, int64_t fallback);
float dlpi_call_float(const operator_call *call, const char *name, float fallback);

/* The place of a string attribute's value among its choices in the operator's row. */
int32_t dlpi_call_choice(const operator_call *call, const char *name);

/* An axis of a tensor of that rank, counted from the start. */
int32_t dlpi_call_axis(const operator_call *call, int64_t axis, int32_t rank);

/* The axes from `first` to the last. */
dlp_ints dlpi_axes_from(int32_t first, int32_t rank);

/* A list that older opsets give as the attribute `name` and newer ones as an input. Either may be left out,
 * as NULL or ABSENT. It lasts as long as the graph. */
typedef struct number_list {
    bool given;
    int32_t count;
    const int64_t *ints;
    const float *floats;
} number_list;

number_list dlpi_call_ints(const operator_call *call, const char *name, int32_t input);
number_list dlpi_call_floats(const operator_call *call, const char *name, int32_t input);

/* The same for integers, as a short list. */
dlp_ints dlpi_call_short(const operator_call *call, const char *name, int32_t input);

/* The one element of a known input, or `fallback` if that is absent. */
int64_t dlpi_call_int_input(const operator_call *call, int32_t input, int64_t fallback);
float dlpi_call_float_input(const operator_call *call, int32_t input, float fallback);

/* The element type that an attribute names. */
dlp_dtype dlpi_call_type(const operator_call *call, const char *name, dlp_dtype fallback);

/* Whether anything reads that output. */
bool dlpi_call_wants(const operator_call *call, int32_t output);

/* Refuses the node unless the input, if it is there, has that shape, where -1 stands for any size. Returns
 * whether the graph is sound. */
bool dlpi_call_expect(const operator_call *call, int32_t input, dlp_shape shape);

/* Refuses the node, and gives a stand-in: `return REFUSE(call, "...")`. */
#define REFUSE(call, ...) (dlpi_graph_check((call)->g, INVALID(__VA_ARGS__)), &(call)->g->stand_in)

/* Adds a node on the call's first node.input_count inputs, whose outputs become the call's. Unless it has
 * one, its first output gets that shape and the type of the first input. */
graph_value *dlpi_call_node(const operator_call *call, graph_node node, dlp_shape shape);

/* Defines NAME_node(g, input, params), which adds a call of dlp_NAME. */
#define SIMPLE_NODE(name, kind, params_type)                                                                 \
    static graph_value *name##_node(graph *g, graph_value *input, params_type params) {                      \
        dlp_shape shape = {0};                                                                               \
        dlpi_graph_check(g, dlp_##name##_shape(input->tensor.shape, &params, &shape));                       \
        return dlpi_graph_call(g, kind, &params, &input, 1, shape);                                          \
    }

static inline dlp_shape input_shape(const operator_call *call, int32_t input) {
    return call->inputs[input]->tensor.shape;
}

#endif
