#include "model/passes/plan/passes.h"

#include "base/footprint.h"

#include <stdlib.h>

#define FAULT(node, what) FAIL(DLP_DEVICE_ERROR, "internal error: %s %s", dlpi_node_name(node), what)

typedef struct value_tally {
    int32_t uses;
    bool is_made;
} value_tally;

static bool map_gives_its_result(const graph_node *node) {
    dlp_shape shapes[DLP_MAX_EXPRESSION_INPUTS];
    dlp_dtype dtypes[DLP_MAX_EXPRESSION_INPUTS];
    for (int32_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i])
            return false;
        shapes[i] = node->inputs[i]->tensor.shape;
        dtypes[i] = node->inputs[i]->tensor.dtype;
    }
    dlp_shape shape;
    dlp_dtype dtype;
    return dlp_evaluate_shape(shapes, node->input_count, node->params, &shape) == DLP_OK &&
           dlp_evaluate_dtype(dtypes, node->input_count, node->params, &dtype) == DLP_OK &&
           dtype == node->outputs[0]->tensor.dtype && dlp_shape_equal(shape, node->outputs[0]->tensor.shape);
}

/* Once views are gone, a value is ready as soon as something has written into its root. */
static const graph_value *source_of(const graph_value *value, graph_stage stage) {
    return stage == STAGE_BUILT || !value->root ? value : value->root;
}

static dlp_status check_node(const graph_node *node, graph_stage stage, value_tally *tallies) {
    for (int32_t i = 0; i < node->input_count; i++) {
        const graph_value *input = node->inputs[i];
        if (!input)
            continue;
        const graph_value *source = source_of(input, stage);
        tallies[input->number].uses++;
        if (!input->constant && source->storage != STORAGE_INPUT && !source->state &&
            !tallies[source->number].is_made)
            return FAULT(node, "reads a value before it is made");
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i]->producer != node)
            return FAULT(node, "is not its result's producer");
        tallies[source_of(node->outputs[i], stage)->number].is_made = true;
    }
    if (node->kind == NODE_MAP && !map_gives_its_result(node))
        return FAULT(node, "computes another type or shape than its result has");
    if (stage != STAGE_BUILT && traits_of(node)->is_view)
        return FAULT(node, "is a view that is left to run");
    return DLP_OK;
}

static dlp_status check_nodes(const graph *g, graph_stage stage, value_tally *tallies) {
    for (const graph_node *node = g->first; node; node = node->next) {
        if ((node->next ? node->next->previous : g->last) != node)
            return FAULT(node, "is not linked both ways");
        TRY(check_node(node, stage, tallies));
    }
    for (const graph_value *value = g->values; value; value = value->next)
        if (value->uses != tallies[value->number].uses)
            return FAIL(DLP_DEVICE_ERROR,
                        "internal error: value %" PRId32 " counts %" PRId32 " uses, but has %" PRId32,
                        value->number, value->uses, tallies[value->number].uses);
    return DLP_OK;
}

static bool lies_in_its_root(const graph_value *value) {
    footprint bytes;
    if (!value || value->constant || (value->root && value->root->storage != STORAGE_ARENA))
        return true;
    return value->root &&
           dlpi_footprint(&value->tensor.shape, value->tensor.strides, value->tensor.offset,
                          dlp_dtype_size(value->tensor.dtype), &bytes) &&
           (value_elements(value) == 0 ||
            (bytes.low >= 0 && bytes.end <= dlp_tensor_bytes(&value->root->tensor)));
}

static dlp_status check_layout(const graph *g) {
    for (const graph_node *node = g->first; node; node = node->next)
        for (int32_t i = 0; i < node->input_count + node->output_count; i++)
            if (!lies_in_its_root(i < node->input_count ? node->inputs[i]
                                                        : node->outputs[i - node->input_count]))
                return FAULT(node, "has an operand that lies outside its root");
    return DLP_OK;
}

static int by_first_step(const void *a, const void *b) {
    return (*(const graph_value *const *)a)->first_step - (*(const graph_value *const *)b)->first_step;
}

static int64_t arena_end(const graph_value *root) {
    return root->arena_offset + dlp_tensor_bytes(&root->tensor);
}

/* In the order of their births, each root is compared with those born while it lives. */
static dlp_status check_arena(const graph *g, const graph_value **roots) {
    size_t count = 0;
    for (const graph_value *value = g->values; value; value = value->next)
        if (value->first_step > 0 && value->storage == STORAGE_ARENA && value_elements(value) > 0)
            roots[count++] = value;
    qsort(roots, count, sizeof(graph_value *), by_first_step);
    for (size_t i = 0; i < count; i++) {
        const graph_value *a = roots[i];
        if (a->arena_offset < 0 || arena_end(a) > g->arena_bytes)
            return FAULT(a->producer, "has a result outside the arena");
        for (size_t j = i + 1; j < count && roots[j]->first_step <= a->last_step; j++)
            if (a->arena_offset < arena_end(roots[j]) && roots[j]->arena_offset < arena_end(a))
                return FAULT(a->producer, "has a result that another overwrites");
    }
    return DLP_OK;
}

dlp_status dlpi_graph_verify(const graph *g, graph_stage stage) {
    value_tally *tallies = calloc((size_t)g->value_count + 1, sizeof *tallies);
    const graph_value **roots = calloc((size_t)g->value_count + 1, sizeof(graph_value *));
    dlp_status status = tallies && roots ? check_nodes(g, stage, tallies) : NO_HOST_MEMORY("the graph");
    if (status == DLP_OK && stage != STAGE_BUILT)
        status = check_layout(g);
    /* No device has so much, and the sums below would overflow. */
    if (status == DLP_OK && stage == STAGE_ALLOCATED && g->arena_bytes < INT64_MAX / 2)
        status = check_arena(g, roots);
    free(tallies);
    free(roots);
    return status;
}
