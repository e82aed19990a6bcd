/* Keeps quantised values as bytes through the nodes that only move or pick elements. Each dequantisation
 * sinks below those, and each quantisation rises above them, until the two cancel or meet a layer. No result
 * changes, but for a maximum that is NaN, which ONNX gives no byte. */
#include "model/passes/plan/passes.h"

#include "base/shape.h"
#include "model/graph/concat.h"
#include "model/graph/conversions.h"

#include <math.h>

#define MOST_RISE 16

/* A window that is all padding has a maximum that no byte stands for. */
static bool picks_maximum(const dlp_pool_params *pool) {
    bool picks = pool->op == DLP_POOL_MAX;
    for (int32_t i = 0; i < pool->kernel.count; i++) {
        const int64_t most = dlpi_ints_at(&pool->dilations, i, 1) == 1 ? pool->kernel.values[i] - 1 : 0;
        picks &= dlpi_ints_at(&pool->pad_before, i, 0) <= most &&
                 dlpi_ints_at(&pool->pad_after, i, 0) <= most &&
                 (most > 0 || pool->padding == DLP_PADDING_AS_GIVEN);
    }
    return picks;
}

static bool works_on_bytes(const graph_node *node, const dlp_quantization *numbers) {
    const dlp_resize_axes_params *resize = node->params;
    switch (node->kind) {
    case NODE_POOL:
        return node->output_count == 1 && numbers->scale > 0 && picks_maximum(node->params);
    case NODE_RESIZE_AXES:
        return resize->mode == DLP_RESIZE_NEAREST && resize->coordinates != DLP_TF_CROP_AND_RESIZE;
    case NODE_PAD:
        return dlpi_pads_with(node, 0);
    case NODE_TILE:
    case NODE_DEPTH_TO_SPACE:
    case NODE_SPACE_TO_DEPTH:
        return true;
    default:
        return traits_of(node)->picks_elements;
    }
}

static void speak_for(graph *g, const graph_node *node) {
    g->source = node->source_count > 0 ? node->sources[0] : NULL;
}

/* The node again, with `bytes` as its first input. */
static graph_value *on_bytes(graph *g, const graph_node *node, graph_value *bytes,
                             const dlp_quantization *numbers) {
    graph_value *inputs[] = {bytes, node->inputs[node->input_count - 1]};
    dlp_pad_params pad;
    if (node->kind == NODE_PAD) {
        pad = *(const dlp_pad_params *)node->params;
        pad.value = numbers->zero_point;
        pad.element = NULL;
    }
    speak_for(g, node);
    return dlpi_graph_call(g, node->kind, node->kind == NODE_PAD ? &pad : node->params, inputs,
                           node->input_count, node->outputs[0]->tensor.shape);
}

/* So that dequantising and quantising again gives the same byte. */
static bool is_usual(const dlp_quantization *numbers) {
    return isnormal(numbers->scale) && isnormal(numbers->scale * 256);
}

static graph_value *sink(graph *g, const graph_node *node) {
    dlp_quantization numbers;
    if (node->input_count == 0 || !node->inputs[0] ||
        !dlpi_is_conversion(node->inputs[0], DLP_OP_DEQUANTIZE, &numbers) || !is_usual(&numbers) ||
        !works_on_bytes(node, &numbers))
        return NULL;
    const graph_node *dequantize = node->inputs[0]->producer;
    /* A view of weights would be folded into a second copy of them. */
    if (dequantize->inputs[0]->constant)
        return NULL;
    graph_value *bytes = on_bytes(g, node, dequantize->inputs[0], &numbers);
    speak_for(g, dequantize);
    return dlpi_graph_conversion(g, DLP_OP_DEQUANTIZE, bytes, &numbers);
}

/* No more elements may have to be quantised, unless the node before can do that as it writes them. */
static bool is_worth_rising(const graph_node *node) {
    const graph_value *input = node->inputs[0];
    return !input->constant && (value_elements(input) <= value_elements(node->outputs[0]) ||
                                (node->kind == NODE_POOL && input->uses == 1));
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_RISE
static graph_value *quantized(graph *g, const graph_node *quantize, graph_value *x,
                              const dlp_quantization *numbers, int32_t rise) {
    const graph_node *maker = x->producer;
    dlp_quantization earlier;
    if (dlpi_is_conversion(x, DLP_OP_DEQUANTIZE, &earlier) && dlpi_same_numbers(&earlier, numbers))
        return maker->inputs[0];
    const bool may_rise = maker && x->uses == 1 && rise < MOST_RISE;
    if (may_rise && works_on_bytes(maker, numbers) && is_worth_rising(maker))
        return on_bytes(g, maker, quantized(g, quantize, maker->inputs[0], numbers, rise + 1), numbers);
    graph_value **pieces = may_rise && maker->kind == NODE_CONCAT
                               ? dlpi_graph_keep(g, NULL, (size_t)maker->input_count * sizeof(graph_value *))
                               : NULL;
    for (int32_t i = 0; pieces && i < maker->input_count; i++)
        pieces[i] = quantized(g, quantize, maker->inputs[i], numbers, rise + 1);
    speak_for(g, pieces ? maker : quantize);
    return pieces ? dlpi_graph_concat(g, pieces, maker->input_count,
                                      ((const dlp_concat_params *)maker->params)->axis)
                  : dlpi_graph_conversion(g, DLP_OP_QUANTIZE, x, numbers);
}

static graph_value *rise(graph *g, const graph_node *node) {
    dlp_quantization numbers;
    return dlpi_is_conversion(node->outputs[0], DLP_OP_QUANTIZE, &numbers) && is_usual(&numbers)
               ? quantized(g, node, node->inputs[0], &numbers, 0)
               : NULL;
}

static void replace_each(graph *g, graph_value *(*replacement)(graph *g, const graph_node *node)) {
    bool has_changed = false;
    for (graph_node *node = g->first; node && dlpi_graph_is_sound(g); node = node->next) {
        for (int32_t i = 0; has_changed && i < node->input_count; i++)
            if (node->inputs[i] && node->inputs[i]->alias)
                dlpi_node_set_input(node, i, node->inputs[i]->alias);
        g->cursor = node;
        node->outputs[0]->alias = replacement(g, node);
        has_changed |= node->outputs[0]->alias != NULL;
    }
    if (has_changed)
        dlpi_graph_prune(g);
}

void dlpi_graph_keep_bytes(graph *g) {
    replace_each(g, sink);
    replace_each(g, rise);
}
