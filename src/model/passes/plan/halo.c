#include "model/passes/plan/halo.h"

#include "base/integer.h"
#include "model/graph/traits.h"

#include <string.h>

/* Far beyond any real network, and small enough that products of two fit 64 bits. */
#define LARGEST_FACTOR (INT64_C(1) << 30)

static int64_t floor_div(int64_t a, int64_t b) {
    return a >= 0 ? a / b : -ceil_div(-a, b);
}

static bool pass_through(const value_halo *from, const axis_window *window, int64_t size, int64_t result_size,
                         value_halo *to) {
    if (max_i64(max_i64(window->up, window->down), max_i64(window->extent, abs_i64(window->lead))) >
            LARGEST_FACTOR ||
        size > INT32_MAX)
        return false;
    const int64_t first_clean = (from->before - 1) * window->up + 1;
    const int64_t last_clean = (size - from->after) * window->up - 1;
    const int64_t common = gcd_i64(from->up * window->up, from->down * window->down);
    *to = (value_halo){
        .is_cut = true,
        .axis = window->axis,
        .up = from->up * window->up / common,
        .down = from->down * window->down / common,
        .before = max_i64(-floor_div(-(first_clean + window->lead), window->down), 0),
        .after = max_i64(
            result_size - 1 - floor_div(last_clean - (window->extent - 1) + window->lead, window->down), 0),
    };
    return max_i64(max_i64(to->up, to->down), max_i64(to->before, to->after)) <= LARGEST_FACTOR;
}

static bool follow_node(const graph_node *node, graph_halo *halo) {
    value_halo joined = {0};
    for (int32_t i = 0; i < node->input_count; i++) {
        const value_halo *from = node->inputs[i] ? &halo->values[node->inputs[i]->number] : NULL;
        if (!from || !from->is_cut)
            continue;
        axis_window window;
        value_halo to;
        if (!dlpi_node_window(node, i, from->axis, &window) ||
            !pass_through(from, &window, node->inputs[i]->tensor.shape.dims[from->axis],
                          node->outputs[0]->tensor.shape.dims[window.axis], &to) ||
            (joined.is_cut && (to.axis != joined.axis || to.up != joined.up || to.down != joined.down)))
            return false;
        to.before = max_i64(to.before, joined.before);
        to.after = max_i64(to.after, joined.after);
        joined = to;
    }
    if (!joined.is_cut)
        return true;
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !halo->values[node->inputs[i]->number].is_cut &&
            dlpi_input_varies(node, i, joined.axis))
            return false;
    for (int32_t i = 0; i < node->output_count; i++)
        halo->values[node->outputs[i]->number] = joined;
    halo->period *= joined.down / gcd_i64(halo->period, joined.down);
    return halo->period <= LARGEST_FACTOR;
}

graph_halo dlpi_graph_halo(graph *g, const bool *cut, int32_t axis) {
    graph_halo halo = {dlpi_graph_keep(g, NULL, (size_t)g->value_count * sizeof(value_halo)), .period = 1};
    if (!halo.values)
        return halo;
    for (const graph_value *value = g->values; value; value = value->next)
        if (value->storage == STORAGE_INPUT && cut[value->port])
            halo.values[value->number] = (value_halo){true, axis, 1, 1, 0, 0};
    for (halo.obstacle = g->first; halo.obstacle && follow_node(halo.obstacle, &halo);)
        halo.obstacle = halo.obstacle->next;
    return halo;
}

static bool same_constant(graph *whole, graph_value *a, graph *piece, graph_value *b) {
    if (a->constant == b->constant)
        return true;
    const void *first = dlpi_graph_data(whole, a);
    const void *second = dlpi_graph_data(piece, b);
    return first && second && dlp_shape_equal(a->tensor.shape, b->tensor.shape) &&
           memcmp(first, second, (size_t)dlpi_constant_bytes(a->constant)) == 0;
}

/* A reshape is told by its sizes alone, because an axis that a piece has shrunk to 1 could be any. */
static bool same_window(const graph_node *a, const graph_node *b, int32_t input, int32_t axis) {
    axis_window first;
    axis_window second;
    return a->kind == NODE_RESHAPE || a->kind == NODE_COPY ||
           (dlpi_node_window(a, input, axis, &first) && dlpi_node_window(b, input, axis, &second) &&
            first.axis == second.axis && first.up == second.up && first.down == second.down &&
            first.extent == second.extent && first.lead == second.lead);
}

static bool same_input(graph *whole, const graph_node *a, graph *piece, const graph_node *b, int32_t input,
                       const graph_cut *cuts, int32_t count) {
    if (!a->inputs[input] || !b->inputs[input])
        return a->inputs[input] == b->inputs[input];
    for (int32_t i = 0; i < count; i++) {
        const value_halo *from = &cuts[i].halo->values[a->inputs[input]->number];
        if (from->is_cut && !same_window(a, b, input, from->axis))
            return false;
    }
    return same_constant(whole, a->inputs[input], piece, b->inputs[input]);
}

static dlp_shape shape_in_piece(const graph_value *value, const graph_cut *cuts, int32_t count) {
    dlp_shape shape = value->tensor.shape;
    for (int32_t i = 0; i < count; i++) {
        const value_halo *halo = &cuts[i].halo->values[value->number];
        if (halo->is_cut)
            shape.dims[halo->axis] -= cuts[i].shortening / halo->down * halo->up;
    }
    return shape;
}

const graph_node *dlpi_graph_departure(graph *whole, graph *piece, const graph_cut *cuts, int32_t count) {
    const graph_node *b = piece->first;
    for (const graph_node *a = whole->first; a; a = a->next, b = b->next) {
        bool same = b && a->kind == b->kind && a->input_count == b->input_count &&
                    (!traits_of(a)->has_same_settings || traits_of(a)->has_same_settings(a, b)) &&
                    dlp_shape_equal(b->outputs[0]->tensor.shape, shape_in_piece(a->outputs[0], cuts, count));
        for (int32_t input = 0; same && input < a->input_count; input++)
            same = same_input(whole, a, piece, b, input, cuts, count);
        if (!same)
            return a;
    }
    return NULL;
}
