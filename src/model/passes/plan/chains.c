/* Finds each depthwise convolution with the layers on either side of it, where nothing else reads what passes
 * between them. The processor may then run them as one. */
#include "model/passes/plan/passes.h"

#include "model/graph/layers.h"

static bool is_depthwise(const graph_node *node) {
    const layer_params *params = node->params;
    return node->kind == NODE_CONV && params->conv.groups > 1 && params->weights.shape.dims[1] == 1;
}

static bool is_pointwise(const graph_node *node) {
    const dlp_shape *weights = &((const layer_params *)node->params)->weights.shape;
    return dlp_shape_size_no_batch(*weights) == weights->dims[1];
}

/* `step` is the node's own. A chain writes its output early, so that must not be state which lies over an
 * input. */
static bool feeds_only_next(const graph_node *node, int32_t step) {
    const graph_node *next = node->next;
    if (node->kind != NODE_CONV || !next || next->kind != NODE_CONV)
        return false;
    const graph_value *root = node->outputs[0]->root;
    const graph_value *result = next->outputs[0]->root;
    for (int32_t i = 0; i < next->input_count; i++)
        if ((next->inputs[i] && !next->inputs[i]->constant && next->inputs[i]->root == root) !=
            (i == LAYER_INPUT))
            return false;
    return root->storage == STORAGE_ARENA && root->first_step == step && root->last_step == step + 1 &&
           result->storage != STORAGE_INPUT && !result->state;
}

/* The chain reads these until its end. */
static void keep_inputs(const graph_node *first, int32_t last_step) {
    const graph_node *node = first;
    for (int32_t place = 0; place < first->chain_length; place++, node = node->next)
        for (int32_t i = place > 0 ? LAYER_INPUT + 1 : 0; i < node->input_count; i++) {
            const graph_value *input = node->inputs[i];
            if (input && !input->constant && input->root->last_step < last_step)
                input->root->last_step = last_step;
        }
}

void dlpi_graph_find_chains(graph *g) {
    if (dlp_context_device(g->devices.device)->backend != DLP_BACKEND_CPU)
        return;
    int32_t step = 1;
    int32_t taken = 0; /* the last step of the last chain */
    for (graph_node *node = g->first; node; node = node->next, step++) {
        if (step <= taken || !is_depthwise(node))
            continue;
        const bool has_head = step - 1 > taken && feeds_only_next(node->previous, step - 1);
        const bool has_tail = feeds_only_next(node, step) && is_pointwise(node->next);
        if (!has_head && !has_tail)
            continue;
        graph_node *first = has_head ? node->previous : node;
        first->chain_length = 1 + has_head + has_tail;
        taken = step + has_tail;
        keep_inputs(first, taken);
    }
}
