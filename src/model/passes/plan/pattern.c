#include "model/passes/plan/pattern.h"

#include "model/graph/maps.h"
#include "model/graph/views.h"

#include <math.h>

enum {
    MOST_PRODUCT_DEPTH = 6,
    MOST_REWRITES_OF_A_NODE = 8,
};

/* A value, or without one a constant that is part of a map. */
typedef struct operand {
    graph_value *value;
    bool is_number;
    double number;
} operand;

static bool is_near(double value, double wanted) {
    return value == wanted || (isfinite(wanted) && fabs(value - wanted) <= 1e-6 * fabs(wanted));
}

static bool is_one_operation(const graph_node *map) {
    const dlp_expression *expression = map->params;
    for (dlp_term term = 0; term < expression->count - 1; term++)
        if (dlpi_term_operand_count(&expression->terms[term]) > 0)
            return false;
    for (int32_t i = 0; i < map->input_count; i++)
        if (dlp_shape_equal(map->inputs[i]->tensor.shape, map->outputs[0]->tensor.shape))
            return true;
    return false;
}

/* The one operation that makes `value`, if it broadcasts no constant of its own; otherwise NULL. */
static const dlp_term_definition *operation_of(const graph_value *value) {
    graph_node *node = value ? value->producer : NULL;
    if (!node || node->kind != NODE_MAP)
        return NULL;
    const dlp_expression *expression = node->params;
    if (!node->operation && is_one_operation(node))
        node->operation = &expression->terms[expression->count - 1];
    return node->operation;
}

static operand operand_of(const graph_value *value, int32_t which) {
    const dlp_expression *expression = value->producer->params;
    const dlp_term_definition *term =
        &expression->terms[expression->terms[expression->count - 1].operands[which]];
    operand found = {.value = term->op == DLP_OP_INPUT ? value->producer->inputs[term->index] : NULL};
    found.is_number = dlpi_term_number(term, &found.number);
    return found;
}

typedef struct factors {
    double scale;
    int32_t count; /* past PATTERN_MAX_OPERANDS, no pattern has so many */
    operand each[PATTERN_MAX_OPERANDS];
} factors;

/* A value that something else uses too stays one factor. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_PRODUCT_DEPTH
static void multiply(operand by, int32_t depth, factors *product) {
    const bool may_open = by.value && depth < MOST_PRODUCT_DEPTH && (depth == 0 || by.value->uses == 1) &&
                          product->count <= PATTERN_MAX_OPERANDS;
    const dlp_term_definition *operation = may_open ? operation_of(by.value) : NULL;
    const dlp_op op = operation ? operation->op : DLP_OP_INPUT;
    const operand second =
        op == DLP_OP_MUL || op == DLP_OP_DIV || op == DLP_OP_POW ? operand_of(by.value, 1) : (operand){0};
    if (by.is_number) {
        product->scale *= by.number;
    } else if (op == DLP_OP_MUL) {
        multiply(operand_of(by.value, 0), depth + 1, product);
        multiply(second, depth + 1, product);
    } else if (op == DLP_OP_DIV && second.is_number) {
        multiply(operand_of(by.value, 0), depth + 1, product);
        product->scale /= second.number;
    } else if (op == DLP_OP_POW && second.is_number && (second.number == 2 || second.number == 3)) {
        for (int32_t i = 0; i < second.number; i++)
            multiply(operand_of(by.value, 0), depth + 1, product);
    } else if (product->count++ < PATTERN_MAX_OPERANDS) {
        product->each[product->count - 1] = by;
    }
}

static bool matches(const pattern *wanted, operand given, match *found);

/* Operands that commute are tried in every order: each rotation, and for three each reflection too. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than the pattern
static bool operands_match(const pattern *wanted, const operand *given, int32_t count, bool commute,
                           match *found) {
    for (int32_t order = 0; order < (!commute ? 1 : count == 3 ? 6 : count); order++) {
        match attempt = *found;
        bool all = true;
        for (int32_t i = 0; all && i < count; i++)
            all =
                matches(wanted->operands[i], given[(order + (order < 3 ? i : count - i)) % count], &attempt);
        if (all) {
            *found = attempt;
            return true;
        }
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool operation_matches(const pattern *wanted, const graph_value *value, match *found) {
    const dlp_term_definition *term = operation_of(value);
    const bool is_activation = wanted->kind == PATTERN_ACTIVATION;
    if (!term || term->op != (is_activation ? DLP_OP_ACTIVATE : (dlp_op)wanted->which))
        return false;
    if (is_activation && (term->activation.kind != (dlp_activation_kind)wanted->which ||
                          !is_near(term->activation.alpha, wanted->numbers[0]) ||
                          !is_near(term->activation.beta, wanted->numbers[1])))
        return false;
    operand given[PATTERN_MAX_OPERANDS];
    for (int32_t i = 0; i < dlpi_term_operand_count(term); i++)
        given[i] = operand_of(value, i);
    const dlp_op op = term->op;
    const bool commute = op == DLP_OP_ADD || op == DLP_OP_MUL || op == DLP_OP_MIN || op == DLP_OP_MAX ||
                         op == DLP_OP_EQUAL || op == DLP_OP_AND || op == DLP_OP_OR || op == DLP_OP_XOR;
    return operands_match(wanted, given, dlpi_term_operand_count(term), commute, found);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool product_matches(const pattern *wanted, operand given, match *found) {
    factors product = {.scale = 1};
    multiply(given, 0, &product);
    int32_t count = 0;
    while (count < PATTERN_MAX_OPERANDS && wanted->operands[count])
        count++;
    return product.count == count && is_near(product.scale, wanted->numbers[0]) &&
           operands_match(wanted, product.each, count, true, found);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool node_matches(const pattern *wanted, const graph_node *node, match *found) {
    if (!node || node->kind != (node_kind)wanted->which || node->output_count > 1)
        return false;
    operand given[PATTERN_MAX_OPERANDS] = {{0}};
    for (int32_t i = 0; i < PATTERN_MAX_OPERANDS && i < node->input_count; i++)
        given[i].value = node->inputs[i];
    return operands_match(wanted, given, PATTERN_MAX_OPERANDS, false, found);
}

static bool number_matches(const pattern *wanted, double number, match *found) {
    if (wanted->kind == PATTERN_EQUAL)
        return is_near(number, wanted->numbers[0]);
    if (wanted->name != UNNAMED && found->has_number[wanted->name])
        return found->numbers[wanted->name] == number;
    found->has_number[wanted->name] = true;
    found->numbers[wanted->name] = number;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool either_matches(const pattern *wanted, operand given, match *found) {
    for (int32_t i = 0; i < PATTERN_MAX_OPERANDS && wanted->operands[i]; i++) {
        match attempt = *found;
        if (matches(wanted->operands[i], given, &attempt)) {
            *found = attempt;
            return true;
        }
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool matches(const pattern *wanted, operand given, match *found) {
    if (!wanted)
        return true;
    if (wanted->kind == PATTERN_EITHER)
        return either_matches(wanted, given, found);
    if (wanted->kind == PATTERN_NUMBER || wanted->kind == PATTERN_EQUAL)
        return given.is_number && number_matches(wanted, given.number, found);
    graph_value **named = &found->values[wanted->name];
    if (!given.value || (wanted->name != UNNAMED && *named && *named != given.value))
        return false;
    *named = given.value;
    switch (wanted->kind) {
    case PATTERN_CONSTANT:
        return given.value->constant != NULL;
    case PATTERN_OPERATION:
    case PATTERN_ACTIVATION:
        return operation_matches(wanted, given.value, found);
    case PATTERN_PRODUCT:
        return product_matches(wanted, given, found);
    case PATTERN_NODE:
        return node_matches(wanted, given.value->producer, found);
    default:
        return true;
    }
}

/* Removes a node and whatever only it needed. `heir` takes over their sources, unless it is NULL. */
static void remove_node(graph *g, graph_node *node, graph_node *heir) {
    dlpi_graph_unlink(g, node);
    /* A removed node's `previous` links those whose inputs have yet to be looked at, and it has no results.
     */
    node->previous = NULL;
    node->output_count = 0;
    for (graph_node *pending = node; pending;) {
        graph_node *removed = pending;
        pending = removed->previous;
        if (heir)
            dlpi_join_sources(removed, heir, heir);
        for (int32_t i = 0; i < removed->input_count; i++) {
            graph_node *maker = removed->inputs[i] ? removed->inputs[i]->producer : NULL;
            if (!maker || maker->output_count == 0 || dlpi_node_is_needed(maker))
                continue;
            dlpi_graph_unlink(g, maker);
            maker->previous = pending;
            maker->output_count = 0;
            pending = maker;
        }
    }
}

/* Returns the node that now makes the old one's result. */
static graph_node *take_place(graph *g, graph_node *old, graph_value *result, int32_t first_new_value) {
    if (result->constant) {
        result = dlpi_graph_copy(g, result);
    } else if (result->number < first_new_value || result->uses > 0 || result->producer->output_count > 1) {
        const view_params whole = dlpi_whole_view();
        result = dlpi_graph_view(g, result, &whole, result->tensor.shape);
    }
    graph_node *heir = result->producer;
    if (!dlpi_graph_is_sound(g))
        return NULL;
    heir->outputs[0] = old->outputs[0];
    heir->outputs[0]->producer = heir;
    remove_node(g, old, heir);
    return heir;
}

static graph_node *try_rewrite(graph *g, graph_node *node, const rewrite *rule) {
    const dlp_tensor *old = &node->outputs[0]->tensor;
    const int32_t first_new_value = g->value_count;
    match found = {.variant = rule->variant};
    if (!matches(rule->formula, (operand){.value = node->outputs[0]}, &found))
        return NULL;
    g->cursor = node;
    g->source = node->source_count > 0 ? node->sources[node->source_count - 1] : NULL;
    graph_value *result = rule->replace(g, &found);
    if (!result || result == node->outputs[0] || !dlpi_graph_is_sound(g))
        return NULL;
    if (result->tensor.dtype == old->dtype && dlp_shape_equal(result->tensor.shape, old->shape))
        return take_place(g, node, result, first_new_value);
    if (result->producer && !dlpi_node_is_needed(result->producer))
        remove_node(g, result->producer, NULL);
    return NULL;
}

/* Most rules fail on the node itself, and this says so at little cost. */
static bool may_match(const pattern *formula, node_kind kind, dlp_op op) {
    switch (formula->kind) {
    case PATTERN_NODE:
        return kind == (node_kind)formula->which;
    case PATTERN_OPERATION:
        return op == (dlp_op)formula->which;
    case PATTERN_PRODUCT:
        return op == DLP_OP_MUL || op == DLP_OP_DIV || op == DLP_OP_POW;
    default:
        return true;
    }
}

/* Returns the node that has taken its place, or NULL. */
static graph_node *rewrite_node(graph *g, graph_node *node, const rewrite *rewrites, int32_t count) {
    const dlp_term_definition *operation = operation_of(node->outputs[0]);
    const dlp_op op = operation ? operation->op : DLP_OP_INPUT;
    graph_node *heir = NULL;
    for (int32_t i = 0; !heir && i < count && node->outputs[0]->storage != STORAGE_OUTPUT; i++)
        if (may_match(rewrites[i].formula, node->kind, op))
            heir = try_rewrite(g, node, &rewrites[i]);
    return heir;
}

void dlpi_apply_rewrites(graph *g, const rewrite *rewrites, int32_t count) {
    for (graph_node *node = g->first, *next = NULL; node && dlpi_graph_is_sound(g); node = next) {
        next = node->next;
        /* What one rewrite makes, another may match. */
        for (int32_t done = 0; node && done < MOST_REWRITES_OF_A_NODE; done++)
            node = rewrite_node(g, node, rewrites, count);
    }
    dlpi_graph_prune(g);
}
