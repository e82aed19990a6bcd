/* Winograd's method rounds even sums of small integers. That does no harm until a value is compared, rounded
 * or divided by, so the convolutions that feed such an operation go by the direct method. */
#include "model/passes/plan/passes.h"

#include "base/element.h"
#include "model/graph/layers.h"
#include "model/graph/maps.h"

static bool magnifies_rounding(const dlp_term_definition *term, int32_t operand) {
    const dlp_op op = term->op;
    return (op >= DLP_OP_EQUAL && op <= DLP_OP_GREATER_EQUAL) || (op >= DLP_OP_FLOOR && op <= DLP_OP_ROUND) ||
           op == DLP_OP_SIGN || op == DLP_OP_MOD || op == DLP_OP_FMOD || op == DLP_OP_LOG ||
           op == DLP_OP_SQRT || op == DLP_OP_RECIPROCAL || (op == DLP_OP_DIV && operand == 1) ||
           (op == DLP_OP_CAST && !dlpi_dtype_is_float(term->dtype));
}

/* Bit i is set if input i must be exact. */
static uint32_t exact_inputs(const graph_node *node) {
    bool is_exact = false;
    for (int32_t i = 0; i < node->output_count; i++) {
        const graph_value *output = node->outputs[i];
        /* An index settles ties. */
        is_exact |= output->must_be_exact || (output->tensor.dtype == DLP_INT64 && output->uses > 0);
    }
    if (node->kind == NODE_MAP)
        return dlpi_inputs_that_matter(node, magnifies_rounding, is_exact);
    if (!traits_of(node)->is_layer)
        return is_exact ? UINT32_MAX : 0;
    layer_params *params = node->params;
    if (is_exact && params->conv.algorithm == DLP_CONV_FASTEST)
        params->conv.algorithm = DLP_CONV_DIRECT;
    /* Trained weights round their sums anyway, so nothing before them needs to be exact. */
    return is_exact && (!params->weights.packed || params->weights.is_coarse) ? UINT32_MAX : 0;
}

void dlpi_graph_keep_exact(graph *g) {
    for (const graph_node *node = g->last; node; node = node->previous) {
        const uint32_t exact = exact_inputs(node);
        for (int32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                node->inputs[i]->must_be_exact |= exact >> i % 32 & 1;
    }
}
