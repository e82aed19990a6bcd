#include "model/passes/plan/attention.h"

#include "base/integer.h"
#include "model/graph/layers.h"
#include "model/graph/maps.h"
#include "model/graph/views.h"

#include <math.h>

#define MOST_PATH_NODES 4
#define HIGHEST_FILL (-1e20)

static bool is_attention_type(const graph_value *value) {
    return value->tensor.dtype == DLP_FLOAT32 || value->tensor.dtype == DLP_FLOAT16;
}

/* Whether it multiplies two computed matrices, of which the first is as it stands. */
static bool is_plain_product(const graph_node *product) {
    const graph_value *second = product->inputs[LAYER_WEIGHTS];
    return dlpi_only_multiplies(product) && !dlpi_is_integer_layer(product) && second &&
           second->tensor.shape.rank >= 2 && product->inputs[LAYER_INPUT]->tensor.shape.rank >= 2 &&
           !((const layer_params *)product->params)->matmul.transpose_a;
}

static graph_value *transposed(graph *g, graph_value *matrices) {
    const int32_t rank = matrices->tensor.shape.rank;
    const graph_node *maker = matrices->producer;
    const view_params *view = maker && maker->kind == NODE_VIEW ? maker->params : NULL;
    bool undoes = view && maker->inputs[0]->tensor.shape.rank == rank &&
                  value_elements(maker->inputs[0]) == value_elements(matrices) &&
                  value_elements(matrices) > 0;
    dlp_ints order = {.count = rank};
    for (int32_t axis = 0; axis < rank; axis++) {
        order.values[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
        undoes = undoes && view->axes[axis] == order.values[axis] && view->steps[axis] == 1;
    }
    return undoes ? maker->inputs[0] : dlpi_graph_permute(g, matrices, order);
}

static bool has_same_matrices(const dlp_shape *a, const dlp_shape *b) {
    return a->rank >= 2 && b->rank >= 2 && a->dims[a->rank - 1] == b->dims[b->rank - 1] &&
           a->dims[a->rank - 2] == b->dims[b->rank - 2];
}

/* The same matrices, with the leading axes of `like`. NULL if they are not as many. */
static graph_value *regrouped(graph *g, graph_value *matrices, const dlp_shape *from, dlp_shape like) {
    dlp_shape own = matrices->tensor.shape;
    for (int32_t back = 1; back <= 2; back++) {
        like.dims[like.rank - back] = own.dims[own.rank - back];
        own.dims[own.rank - back] = from->dims[from->rank - back];
    }
    return dlp_shape_equal(own, *from) ? dlpi_graph_reshape(g, matrices, like) : NULL;
}

/* What lies between the scores and their softmax. */
typedef struct score_path {
    const graph_value *sum; /* with a mask, or else the scores */
    const graph_node *fill; /* that replaces some; may be NULL */
} score_path;

/* Goes back from a value to the scores. False unless nothing else reads what is on the way. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than the pattern
static bool find_path(const graph_value *value, const graph_value *scores, int32_t depth, score_path *path) {
    const graph_node *maker = value->producer;
    if (!maker || value->uses > 1 || value_elements(value) != value_elements(scores) ||
        !has_same_matrices(&value->tensor.shape, &scores->tensor.shape) || !is_attention_type(value))
        return false;
    if (value == scores)
        return true;
    for (int32_t i = 0;
         depth > 0 && i < maker->input_count && (maker->kind == NODE_RESHAPE || maker->operation); i++) {
        if (!find_path(maker->inputs[i], scores, depth - 1, path))
            continue;
        path->sum = maker->operation && maker->operation->op == DLP_OP_ADD ? value : path->sum;
        path->fill = maker->operation && maker->operation->op == DLP_OP_SELECT ? maker : path->fill;
        return true;
    }
    return false;
}

/* A fill is a mask that is added, if its number is so low that any score is lost in the sum. */
static graph_value *mask_of(graph *g, const match *found, const graph_node *fill) {
    graph_value *added =
        found->has_number[A] ? dlpi_graph_scalar(g, DLP_FLOAT32, found->numbers[A]) : found->values[B];
    if (!fill)
        return added;
    const dlp_term_definition *terms = ((const dlp_expression *)fill->params)->terms;
    const bool hides_if_true = terms[fill->operation->operands[1]].op == DLP_OP_CONSTANT;
    graph_value *hidden = dlpi_graph_scalar(g, DLP_FLOAT32, found->numbers[C]);
    graph_value *seen = dlpi_graph_scalar(g, DLP_FLOAT32, 0);
    graph_value *mask =
        dlpi_graph_select(g, found->values[C], hides_if_true ? hidden : seen, hides_if_true ? seen : hidden);
    return added ? dlpi_graph_binary(g, DLP_OP_ADD, mask, dlpi_graph_cast(g, added, DLP_FLOAT32)) : mask;
}

/* Goes back from the second product's input to the softmax, and counts the guards. -1 if anything else reads
 * what is on the way. */
static int32_t count_guards(const graph_value *value, const graph_value *shares) {
    int32_t guards = 0;
    for (; value != shares; value = value->producer->inputs[value->producer->input_count - 1]) {
        if (value->uses > 1 || !dlp_shape_equal(value->tensor.shape, shares->tensor.shape) ||
            !is_attention_type(value))
            return -1;
        guards += value->producer->operation->op == DLP_OP_SELECT;
    }
    return shares->uses > 1 + guards ? -1 : guards;
}

/* The values as they were before any cast from that type, or NULL if they never had it. */
static graph_value *values_in(dlp_dtype dtype, graph_value *values) {
    const graph_node *maker = values->producer;
    if (values->tensor.dtype != dtype && maker && maker->operation && maker->operation->op == DLP_OP_CAST)
        values = maker->inputs[0];
    return values->tensor.dtype == dtype ? values : NULL;
}

graph_value *dlpi_rewrite_attention(graph *g, const match *found) {
    const graph_value *scores = found->values[X];
    const graph_value *shares = found->values[Z];
    const graph_node *first = scores->producer;
    const graph_node *second = found->values[Y]->producer;
    const int32_t guards = count_guards(second->inputs[LAYER_INPUT], shares);
    const dlp_softmax_params *softmax = shares->producer->params;
    const dlp_matmul_params *asking = &((const layer_params *)first->params)->matmul;
    const dlp_matmul_params *summing = &((const layer_params *)second->params)->matmul;
    const dlp_shape *shape = &shares->tensor.shape;
    score_path path = {scores, NULL};
    if (guards < 0 || !find_path(shares->producer->inputs[0], scores, MOST_PATH_NODES, &path) ||
        (path.fill && !(found->numbers[C] <= HIGHEST_FILL)) || softmax->log ||
        !dlpi_same_ints(&softmax->axes, &DLP_INTS(shape->rank - 1)) ||
        !dlp_shape_equal(scores->tensor.shape, *shape) || !is_plain_product(first) ||
        !is_plain_product(second) || summing->transpose_b || (summing->scaled && summing->alpha != 1) ||
        (asking->scaled && !isnormal(asking->alpha)))
        return NULL;
    graph_value *inputs[] = {first->inputs[LAYER_INPUT], first->inputs[LAYER_WEIGHTS],
                             values_in(scores->tensor.dtype, second->inputs[LAYER_WEIGHTS]),
                             mask_of(g, found, path.fill)};
    if (!inputs[2])
        return NULL;
    inputs[1] = asking->transpose_b ? inputs[1] : transposed(g, inputs[1]);
    /* Some exporters fold the heads into the batch, and unfold them only for the mask. */
    const bool is_folded = !dlp_shape_equal(path.sum->tensor.shape, *shape);
    for (int32_t i = 0; is_folded && i < 3; i++)
        if (!(inputs[i] = regrouped(g, inputs[i], shape, path.sum->tensor.shape)))
            return NULL;
    const dlp_attention_params params = {asking->scaled ? asking->alpha : 1,
                                         .nan_if_all_hidden = guards == 0};
    dlp_shape result;
    if (dlp_attention_shape(inputs[0]->tensor.shape, inputs[1]->tensor.shape, inputs[2]->tensor.shape,
                            &params, &result) != DLP_OK)
        return NULL;
    graph_value *attended = dlpi_graph_call(g, NODE_ATTENTION, &params, inputs, COUNT_OF(inputs), result);
    attended = dlpi_graph_cast(g, attended, found->values[Y]->tensor.dtype);
    return is_folded ? dlpi_graph_reshape(g, attended, found->values[Y]->tensor.shape) : attended;
}

/* The heads, once each, of a reshape that joins them with an axis along which they repeat. Otherwise NULL. */
static graph_value *distinct_heads(graph *g, const graph_value *heads) {
    const graph_value *repeated = heads->producer->inputs[0];
    const graph_node *broadcast = repeated->producer;
    dlp_shape shape = repeated->tensor.shape;
    const int32_t axis = shape.rank - 3;
    view_params view = *(const view_params *)broadcast->params;
    if (axis < 1 || view.axes[axis] >= 0 || value_elements(heads) == 0)
        return NULL;
    const int64_t repeats = shape.dims[axis];
    shape.rank--;
    for (int32_t i = axis; i < shape.rank; i++) {
        shape.dims[i] = shape.dims[i + 1];
        view.axes[i] = view.axes[i + 1];
        view.steps[i] = view.steps[i + 1];
    }
    dlp_shape joined = shape;
    joined.dims[axis - 1] *= repeats;
    return dlp_shape_equal(joined, heads->tensor.shape)
               ? dlpi_graph_view(g, broadcast->inputs[0], &view, shape)
               : NULL;
}

graph_value *dlpi_rewrite_repeated_heads(graph *g, const match *found) {
    const graph_value *old = found->values[Y];
    graph_value *const *given = old->producer->inputs;
    const dlp_shape *query = &given[0]->tensor.shape;
    const dlp_shape *key = &given[1]->tensor.shape;
    if (key->rank < 3 || query->rank < 3 || query->dims[query->rank - 3] != key->dims[key->rank - 3])
        return NULL;
    graph_value *inputs[] = {given[0], distinct_heads(g, given[1]), distinct_heads(g, given[2]), given[3]};
    dlp_shape result;
    if (!inputs[1] || !inputs[2] ||
        dlp_attention_shape(*query, inputs[1]->tensor.shape, inputs[2]->tensor.shape, old->producer->params,
                            &result) != DLP_OK)
        return NULL;
    return dlpi_graph_call(g, NODE_ATTENTION, old->producer->params, inputs, COUNT_OF(inputs), result);
}
