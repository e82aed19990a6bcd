/* An output that comes back as an input is state, such as a key-value cache. Where the model only appends to
 * it or overwrites parts of it, the result is laid over the input, and what stays the same is never copied.
 */
#include "model/passes/plan/passes.h"

#include "base/footprint.h"
#include "model/graph/axis_order.h"

#include <string.h>

/* Each is a third or a half more than the one before, so all the moves together copy a cache a few times. */
static int64_t capacity_for(int64_t length) {
    int64_t capacity = 2;
    while (capacity < length && capacity < INT64_MAX / 2)
        capacity += capacity % 3 == 0 ? capacity / 3 : capacity / 2;
    return max_i64(capacity, length);
}

/* An append, and then an overwrite. Either may be absent. */
typedef struct update {
    graph_node *concat, *scatter;
} update;

static bool find_update(graph_value *result, const graph_value *input, update *found) {
    *found = (update){0};
    graph_node *node = result->producer;
    if (node && node->kind == NODE_SCATTER_ND &&
        ((const dlp_scatter_nd_params *)node->params)->op == DLP_SCATTER_REPLACE &&
        node->inputs[0]->uses == 1 && input->uses == 1) {
        found->scatter = node;
        result = node->inputs[0];
        node = result->producer;
    }
    if (node && node->kind == NODE_CONCAT) {
        found->concat = node;
        result = node->inputs[0];
    }
    return result == input && (found->concat || found->scatter) && value_elements(input) > 0;
}

/* Gives the output strides that leave room along an axis. */
static bool leave_room(graph_value *output, int32_t axis) {
    dlp_tensor roomy = output->tensor;
    roomy.shape.dims[axis] = capacity_for(roomy.shape.dims[axis]);
    if (dlp_tensor_bytes(&roomy) < 0)
        return false;
    output->state->capacity_bytes = dlp_tensor_bytes(&roomy);
    roomy = dense_in_order(&roomy, row_major());
    memcpy(output->tensor.strides, roomy.strides, sizeof roomy.strides);
    return true;
}

/* Gives it those of its input, unless they are more than row-major with gaps. */
static bool keep_room(graph_value *output) {
    const dlp_tensor *input = &output->state->input->tensor;
    int64_t span = 1;
    for (int32_t axis = input->shape.rank - 1; axis >= 0; axis--) {
        if (input->shape.dims[axis] > 1 && input->strides[axis] < span)
            return false;
        span += (input->shape.dims[axis] - 1) * input->strides[axis];
    }
    output->state->capacity_bytes = span * dlp_dtype_size(input->dtype);
    memcpy(output->tensor.strides, input->strides, sizeof input->strides);
    return true;
}

static bool has_strides_of(const dlp_tensor *input, const dlp_tensor *output) {
    bool same = true;
    for (int32_t axis = 0; axis < input->shape.rank; axis++)
        same &= input->shape.dims[axis] == 1 || input->strides[axis] == output->strides[axis];
    return same;
}

static graph_value *lay_under(graph_value *value, graph_value *above) {
    memcpy(value->tensor.strides, above->tensor.strides, sizeof value->tensor.strides);
    value->has_layout = true;
    value->home = above;
    return value;
}

static void place(graph_value *result, graph_value *output) {
    fed_state *state = output->state;
    graph_value *input = state->input;
    update found;
    if (!find_update(result, input, &found) ||
        !(found.concat ? leave_room(output, ((const dlp_concat_params *)found.concat->params)->axis)
                       : keep_room(output)))
        return;
    output->has_layout = true;
    graph_value *lowest = lay_under(result, output);
    if (found.concat && found.scatter)
        lowest = lay_under(found.concat->outputs[0], lowest);
    footprint bytes;
    if (has_strides_of(&input->tensor, &output->tensor) &&
        dlpi_footprint(&output->tensor.shape, output->tensor.strides, 0, dlp_dtype_size(output->tensor.dtype),
                       &bytes))
        state->needed_bytes = bytes.end;
    if (stays_in_place(state))
        lay_under(input, lowest);
}

void dlpi_graph_place_state(graph *g) {
    for (const graph_node *node = g->first; node; node = node->next)
        if (node->outputs[0]->state && node->kind == NODE_COPY)
            place(node->inputs[0], node->outputs[0]);
}
