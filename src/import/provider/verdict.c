#include "import/provider/verdict.h"

#include "import/provider/graph.h"
#include "model/exec/inspect.h"

/* Adds the operands that are not there yet, and are neither absent nor weights. */
static dlp_status add_ports(operand_list operands, operand_list *ports) {
    for (size_t i = 0; i < operands.count; i++) {
        const OrtValue *weight = NULL;
        TRY(dlpi_ort_weight(operands.values[i], &weight));
        bool is_new = operands.values[i] && !weight;
        for (size_t j = 0; is_new && j < ports->count; j++)
            is_new = ports->values[j] != operands.values[i];
        if (is_new)
            ports->values[ports->count++] = operands.values[i];
    }
    return DLP_OK;
}

static dlp_status inspect(region *memory, const OrtGraph *graph, const OrtNode *node,
                          const OrtSessionOptions *options, dlp_inspection **inspection) {
    operand_list inputs;
    operand_list captures;
    operand_list outputs;
    TRY(dlpi_ort_operands(memory, node, NODE_INPUTS, &inputs));
    TRY(dlpi_ort_operands(memory, node, NODE_CAPTURES, &captures));
    TRY(dlpi_ort_operands(memory, node, NODE_OUTPUTS, &outputs));
    graph_part part = {graph,
                       {&node, 1},
                       .inputs.values = dlpi_region_keep(
                           memory, NULL, (inputs.count + captures.count) * sizeof(OrtValueInfo *)),
                       .outputs.values = outputs.values,
                       .options = options};
    TRY(dlpi_region_status(memory));
    TRY(add_ports(inputs, &part.inputs));
    TRY(add_ports(captures, &part.inputs));
    TRY(add_ports(outputs, &part.outputs));
    return dlpi_inspect(dlpi_import_part, &part, inspection);
}

dlp_status dlpi_try_node(const OrtGraph *graph, const OrtNode *node, const OrtSessionOptions *options) {
    region memory = {0};
    dlp_inspection *inspection = NULL;
    dlp_status status = inspect(&memory, graph, node, options, &inspection);
    if (inspection && inspection->unsupported_count > 0)
        status = FAIL(DLP_UNSUPPORTED, "not supported: %s", inspection->unsupported[0].reason);
    dlp_inspection_release(inspection);
    dlpi_region_free(&memory);
    return status;
}
