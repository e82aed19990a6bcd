/* A model's own functions, which are inlined. */
#include "import/onnx/importer.h"

#include "base/integer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A few functions that each call the next twice could make any number. */
#define MOST_INLINED_NODES (1 << 20)

static int32_t compare_texts(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "");
}

static int by_identity(const void *first, const void *second) {
    const Dlpi__Function *a = *(Dlpi__Function *const *)first;
    const Dlpi__Function *b = *(Dlpi__Function *const *)second;
    const int32_t by_name = compare_texts(a->name, b->name);
    const int32_t by_domain = compare_texts(a->domain, b->domain);
    return by_name ? by_name : by_domain ? by_domain : compare_texts(a->overload, b->overload);
}

const Dlpi__Function *dlpi_onnx_find_function(const onnx_importer *importer, const Dlpi__Node *node) {
    const Dlpi__Model *model = importer->stored;
    const Dlpi__Function *wanted =
        &(Dlpi__Function){.name = node->op_type, .domain = node->domain, .overload = node->overload};
    Dlpi__Function **found = model->n_functions == 0 ? NULL
                                                     : bsearch(&wanted, model->functions, model->n_functions,
                                                               sizeof(Dlpi__Function *), by_identity);
    return found ? *found : NULL;
}

const Dlpi__Attribute *dlpi_onnx_follow_reference(const function_call **call,
                                                  const Dlpi__Attribute *attribute) {
    while (attribute && attribute->reference && *call) {
        const function_call *inner = *call;
        const char *name = attribute->reference;
        attribute = NULL;
        for (size_t i = 0; i < inner->node->n_attributes && !attribute; i++) {
            if (compare_texts(inner->node->attributes[i]->name, name) != 0)
                continue;
            attribute = inner->node->attributes[i];
            *call = inner->caller;
        }
        for (size_t i = 0; i < inner->function->n_defaults && !attribute; i++)
            if (compare_texts(inner->function->defaults[i]->name, name) == 0 &&
                !inner->function->defaults[i]->reference)
                attribute = inner->function->defaults[i];
    }
    return attribute;
}

/* Goes through the nodes as adding them would. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_GRAPH_DEPTH
static dlp_status count_nodes(const onnx_importer *importer, const function_call *call,
                              Dlpi__Node *const *nodes, size_t count, int32_t depth, int64_t *inlined) {
    if (depth > MAX_GRAPH_DEPTH)
        return FAIL(DLP_UNSUPPORTED,
                    "its functions and graphs are nested more than %d deep, or a function calls itself",
                    MAX_GRAPH_DEPTH);
    for (Dlpi__Node *const *node = nodes; count > 0; node++, count--) {
        const Dlpi__Function *function = dlpi_onnx_find_function(importer, *node);
        *inlined += (call ? 1 + (int64_t)((*node)->n_inputs + (*node)->n_outputs) / 4 : 0) +
                    (function ? (int64_t)function->n_outputs : 0);
        if (*inlined > MOST_INLINED_NODES)
            return FAIL(DLP_UNSUPPORTED, "its functions expand to more than %d nodes", MOST_INLINED_NODES);
        if (function)
            TRY(count_nodes(importer, &(function_call){function, *node, call, 0}, function->nodes,
                            function->n_nodes, depth + 1, inlined));
        for (size_t i = 0; !function && i < (*node)->n_attributes; i++) {
            const function_call *place = call;
            const Dlpi__Attribute *attribute = dlpi_onnx_follow_reference(&place, (*node)->attributes[i]);
            if (attribute && attribute->g)
                TRY(count_nodes(importer, place, attribute->g->nodes, attribute->g->n_nodes, depth + 1,
                                inlined));
        }
    }
    return DLP_OK;
}

dlp_status dlpi_onnx_check_functions(onnx_importer *importer) {
    const Dlpi__Model *model = importer->stored;
    if (model->n_functions == 0)
        return DLP_OK;
    qsort(model->functions, model->n_functions, sizeof(Dlpi__Function *), by_identity);
    for (size_t i = 1; i < model->n_functions; i++)
        if (by_identity(&model->functions[i - 1], &model->functions[i]) == 0)
            return INVALID("function '%s' is defined twice", dlpi_shown(model->functions[i]->name).text);
    return count_nodes(importer, NULL, model->graph->nodes, model->graph->n_nodes, 0, &(int64_t){0});
}

/* A control character keeps it apart from the names that exporters write. */
const char *dlpi_onnx_outer_name(onnx_importer *importer, const function_call *call, const char *name) {
    for (; call && name && *name; call = call->caller) {
        size_t input = 0;
        while (input < call->function->n_inputs && strcmp(call->function->inputs[input], name) != 0)
            input++;
        if (input == call->function->n_inputs)
            return dlpi_own_name(&importer->scratch, call->number, name);
        name = input < call->node->n_inputs ? call->node->inputs[input] : "";
    }
    return name ? name : "";
}
