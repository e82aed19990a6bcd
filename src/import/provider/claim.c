/* Each node gets a stage, which rises wherever a path leaves dlprim. The claimed nodes of one stage are one
 * part, so no path leaves a part and comes back to it. */
#include "import/provider/claim.h"

#include "base/integer.h"
#include "import/provider/graph.h"
#include "model/exec/inspect.h"

#include <string.h>

typedef struct candidate {
    struct candidate **producers; /* of its inputs and captures */
    size_t producer_count;
    bool is_claimed;
    bool is_constant; /* it depends only on weights */
    bool is_needed;   /* by an output, or by a node that stays with ONNX Runtime */
    int64_t stage, latest_stage;
} candidate;

typedef struct claimer {
    const OrtGraph *graph;
    const char *left_out;
    const OrtLogger *logger;
    node_list nodes;
    candidate *by_id;
    candidate **in_order;
    region memory;
} claimer;

static bool is_listed(const char *list, const char *name) {
    for (const char *at = list; *at; at += strcspn(at, ", "), at += strspn(at, ", "))
        if (strcspn(at, ", ") == strlen(name) && strncmp(at, name, strlen(name)) == 0)
            return true;
    return false;
}

/* The operands that would be ports if the node were a model. */
static dlp_status list_ports(region *memory, const OrtNode *node, operand_side side, operand_list *ports) {
    TRY(dlpi_ort_operands(memory, node, side, ports));
    const size_t count = ports->count;
    ports->count = 0;
    for (size_t i = 0; i < count; i++) {
        const OrtValue *weight = NULL;
        TRY(dlpi_ort_weight(ports->values[i], &weight));
        bool is_port = ports->values[i] && !weight;
        for (size_t j = 0; is_port && j < ports->count; j++)
            is_port = ports->values[j] != ports->values[i];
        if (is_port)
            ports->values[ports->count++] = ports->values[i];
    }
    return DLP_OK;
}

/* Inspects the node as a model of its own, so the answer is the loader's. */
static dlp_status try_node(claimer *self, const OrtNode *node) {
    graph_part part = {self->graph, .nodes = {&node, 1}};
    TRY(list_ports(&self->memory, node, NODE_INPUTS, &part.inputs));
    TRY(list_ports(&self->memory, node, NODE_OUTPUTS, &part.outputs));
    dlp_inspection *inspection = NULL;
    TRY(dlpi_inspect(dlpi_import_part, &part, &inspection));
    const dlp_status status = inspection->unsupported_count > 0 ? FAIL(DLP_UNSUPPORTED, "not supported: %s",
                                                                       inspection->unsupported[0].reason)
                                                                : DLP_OK;
    dlp_inspection_release(inspection);
    return status;
}

static dlp_status judge(claimer *self, const OrtNode *node, bool *is_claimed) {
    const char *owner = NULL;
    const char *type = NULL;
    const char *name = NULL;
    TRY_ORT(Node_GetEpName(node, &owner));
    TRY_ORT(Node_GetOperatorType(node, &type));
    TRY_ORT(Node_GetName(node, &name));
    if (owner && *owner)
        return DLP_OK;
    const dlp_status status = is_listed(self->left_out, type)
                                  ? FAIL(DLP_UNSUPPORTED, "the option leave_out names it")
                                  : try_node(self, node);
    if (status == DLP_OUT_OF_MEMORY)
        return status;
    *is_claimed = status == DLP_OK;
    if (status != DLP_OK) {
        dlp_private_prefix_error("%s '%s' is left to ONNX Runtime", dlpi_shown(type).text,
                                 dlpi_shown(name).text);
        dlpi_ort_log(self->logger, ORT_LOGGING_LEVEL_INFO, dlp_last_error());
    }
    return DLP_OK;
}

static dlp_status follow_input(claimer *self, candidate *node, const OrtValueInfo *input) {
    bool is_outer = false;
    bool is_weight = false;
    const OrtNode *producer = NULL;
    size_t id = 0;
    TRY_ORT(ValueInfo_IsFromOuterScope(input, &is_outer));
    TRY_ORT(ValueInfo_IsConstantInitializer(input, &is_weight));
    if (!is_outer)
        TRY_ORT(ValueInfo_GetValueProducer(input, &producer, NULL));
    if (!producer) {
        node->is_constant &= is_weight;
        return DLP_OK;
    }
    TRY_ORT(Node_GetId(producer, &id));
    candidate *source = node->producers[node->producer_count++] = &self->by_id[id];
    node->is_constant &= source->is_constant;
    node->stage = max_i64(node->stage, source->stage + (source->is_claimed && !node->is_claimed));
    return DLP_OK;
}

static dlp_status place(claimer *self, const OrtNode *stored, candidate *node) {
    operand_list inputs;
    operand_list captures;
    operand_list outputs;
    TRY(judge(self, stored, &node->is_claimed));
    TRY(dlpi_ort_operands(&self->memory, stored, NODE_INPUTS, &inputs));
    TRY(dlpi_ort_operands(&self->memory, stored, NODE_CAPTURES, &captures));
    TRY(dlpi_ort_operands(&self->memory, stored, NODE_OUTPUTS, &outputs));
    node->producers =
        dlpi_region_keep(&self->memory, NULL, (inputs.count + captures.count) * sizeof(candidate *));
    TRY(dlpi_region_status(&self->memory));
    node->is_constant = node->is_claimed;
    node->is_needed = !node->is_claimed;
    node->latest_stage = INT64_MAX;
    for (size_t i = 0; i < inputs.count + captures.count; i++) {
        const OrtValueInfo *input = i < inputs.count ? inputs.values[i] : captures.values[i - inputs.count];
        if (input)
            TRY(follow_input(self, node, input));
    }
    for (size_t i = 0; i < outputs.count && !node->is_needed; i++)
        if (outputs.values[i])
            TRY_ORT(ValueInfo_IsGraphOutput(outputs.values[i], &node->is_needed));
    return DLP_OK;
}

/* A constant joins the first part that reads it, where it can be folded, or packed as a layer's weights. */
static void look_back(const claimer *self) {
    for (size_t i = self->nodes.count; i-- > 0;) {
        candidate *node = self->in_order[i];
        if (node->is_constant && node->latest_stage != INT64_MAX)
            node->stage = node->latest_stage;
        for (size_t j = 0; j < node->producer_count; j++) {
            candidate *source = node->producers[j];
            source->is_needed |= node->is_needed;
            source->latest_stage = min_i64(source->latest_stage, node->stage - !node->is_claimed);
        }
    }
}

static dlp_status claim_stages(claimer *self, OrtEpGraphSupportInfo *claims) {
    const OrtNode **part = dlpi_region_keep(&self->memory, NULL, self->nodes.count * sizeof(OrtNode *));
    TRY(dlpi_region_status(&self->memory));
    const OrtNodeFusionOptions options = {INTERFACE_VERSION, .drop_constant_initializers = true};
    for (int64_t stage = 0, last = 0; stage <= last; stage++) {
        size_t count = 0;
        bool has_output = false;
        for (size_t i = 0; i < self->nodes.count; i++) {
            const candidate *node = self->in_order[i];
            last = max_i64(last, node->stage);
            if (node->is_claimed && node->stage == stage) {
                part[count++] = self->nodes.nodes[i];
                has_output |= node->is_needed;
            }
        }
        if (has_output)
            TRY(dlpi_from_ort(dlpi_ort_ep->EpGraphSupportInfo_AddNodesToFuse(claims, part, count, &options)));
    }
    return DLP_OK;
}

static dlp_status claim(claimer *self, OrtEpGraphSupportInfo *claims) {
    TRY(dlpi_ort_nodes(&self->memory, self->graph, &self->nodes));
    size_t id = 0;
    size_t id_count = 0;
    for (size_t i = 0; i < self->nodes.count; i++) {
        TRY_ORT(Node_GetId(self->nodes.nodes[i], &id));
        id_count = id < id_count ? id_count : id + 1;
    }
    self->by_id = dlpi_region_keep(&self->memory, NULL, id_count * sizeof(candidate));
    self->in_order = dlpi_region_keep(&self->memory, NULL, self->nodes.count * sizeof(candidate *));
    TRY(dlpi_region_status(&self->memory));
    for (size_t i = 0; i < self->nodes.count; i++) {
        TRY_ORT(Node_GetId(self->nodes.nodes[i], &id));
        self->in_order[i] = &self->by_id[id];
        TRY(place(self, self->nodes.nodes[i], self->in_order[i]));
    }
    look_back(self);
    return claim_stages(self, claims);
}

dlp_status dlpi_claim_nodes(const OrtGraph *graph, const char *left_out, const OrtLogger *logger,
                            OrtEpGraphSupportInfo *claims) {
    claimer self = {graph, left_out, .logger = logger};
    const dlp_status status = claim(&self, claims);
    dlpi_region_free(&self.memory);
    return status;
}
