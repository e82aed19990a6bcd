/* Each node gets a stage, which rises wherever a path leaves dlprim. The claimed nodes of one stage are one
 * part, so no path leaves a part and comes back to it. */
#include "import/provider/claim.h"

#include "base/integer.h"
#include "import/provider/values.h"
#include "import/provider/verdict.h"

#include <string.h>

typedef struct edge {
    const OrtValueInfo *value;
    struct candidate *producer; /* NULL for an input or a weight */
    bool is_weight, is_capture;
    bool is_inner; /* it can be no part's port */
} edge;

typedef struct candidate {
    const OrtNode *node;
    edge *edges; /* that lead to it */
    size_t edge_count;
    bool gives_output, is_claimed;
    /* The rest follows from what is claimed. */
    bool is_constant; /* it depends only on weights */
    bool is_needed;   /* by an output, or by a node that stays with ONNX Runtime */
    int64_t stage, latest_stage;
} candidate;

typedef struct claimer {
    const OrtGraph *graph;
    const OrtSessionOptions *options;
    const char *left_out;
    const OrtLogger *logger;
    candidate *nodes; /* in an order in which they can run */
    size_t count;
    candidate **by_id;
    region memory;
} claimer;

/* The thread's message is the reason. */
static void leave(const claimer *self, candidate *node) {
    const char *type = NULL;
    const char *name = NULL;
    dlpi_ort->ReleaseStatus(dlpi_ort->Node_GetOperatorType(node->node, &type));
    dlpi_ort->ReleaseStatus(dlpi_ort->Node_GetName(node->node, &name));
    dlp_private_prefix_error("%s '%s' is left to ONNX Runtime", dlpi_shown(type).text, dlpi_shown(name).text);
    dlpi_ort_log(self->logger, ORT_LOGGING_LEVEL_INFO, dlp_last_error());
    node->is_claimed = false;
}

static bool is_listed(const char *list, const char *name) {
    for (const char *at = list; *at; at += strcspn(at, ", "), at += strspn(at, ", "))
        if (strcspn(at, ", ") == strlen(name) && strncmp(at, name, strlen(name)) == 0)
            return true;
    return false;
}

static bool is_inner(const OrtValueInfo *value) {
    dlp_port port;
    return dlpi_ort_port(value, &port) != DLP_OK || port.dtype == UNDECLARED_TYPE;
}

static dlp_status check_node(const claimer *self, candidate *node, operand_list outputs) {
    bool gives_inner = false;
    for (size_t i = 0; i < outputs.count; i++) {
        bool is_output = false;
        if (outputs.values[i])
            TRY_ORT(ValueInfo_IsGraphOutput(outputs.values[i], &is_output));
        node->gives_output |= is_output;
        gives_inner |= is_output && is_inner(outputs.values[i]);
    }
    const char *type = NULL;
    TRY_ORT(Node_GetOperatorType(node->node, &type));
    if (is_listed(self->left_out, type))
        return FAIL(DLP_UNSUPPORTED, "the option leave_out names it");
    TRY(dlpi_try_node(self->graph, node->node, self->options));
    return gives_inner ? FAIL(DLP_UNSUPPORTED, "it gives an output that no tensor of dlprim can hold")
                       : DLP_OK;
}

static dlp_status add_edge(const claimer *self, candidate *node, const OrtValueInfo *value, bool is_capture) {
    edge *made = &node->edges[node->edge_count++];
    *made = (edge){value, .is_capture = is_capture};
    const OrtNode *producer = NULL;
    size_t id = 0;
    TRY_ORT(ValueInfo_IsConstantInitializer(value, &made->is_weight));
    TRY_ORT(ValueInfo_GetValueProducer(value, &producer, NULL));
    if (producer)
        TRY_ORT(Node_GetId(producer, &id));
    made->producer = producer ? self->by_id[id] : NULL;
    made->is_inner = !made->is_weight && is_inner(value);
    return DLP_OK;
}

static dlp_status study(claimer *self, candidate *node) {
    operand_list inputs;
    operand_list captures;
    operand_list outputs;
    TRY(dlpi_ort_operands(&self->memory, node->node, NODE_INPUTS, &inputs));
    TRY(dlpi_ort_operands(&self->memory, node->node, NODE_CAPTURES, &captures));
    TRY(dlpi_ort_operands(&self->memory, node->node, NODE_OUTPUTS, &outputs));
    node->edges = dlpi_region_keep(&self->memory, NULL, (inputs.count + captures.count) * sizeof(edge));
    TRY(dlpi_region_status(&self->memory));
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.values[i])
            TRY(add_edge(self, node, inputs.values[i], false));
    for (size_t i = 0; i < captures.count; i++)
        TRY(add_edge(self, node, captures.values[i], true));
    const char *earlier_provider = NULL;
    TRY_ORT(Node_GetEpName(node->node, &earlier_provider));
    node->is_claimed = !earlier_provider || !*earlier_provider;
    const dlp_status status = node->is_claimed ? check_node(self, node, outputs) : DLP_OK;
    if (status == DLP_OUT_OF_MEMORY)
        return status;
    if (status != DLP_OK)
        leave(self, node);
    return DLP_OK;
}

static void find_earliest_stage(candidate *node) {
    node->stage = 0;
    node->latest_stage = INT64_MAX;
    node->is_constant = node->is_claimed;
    node->is_needed = node->gives_output || !node->is_claimed;
    for (size_t i = 0; i < node->edge_count; i++) {
        const candidate *source = node->edges[i].producer;
        node->is_constant &= source ? source->is_constant : node->edges[i].is_weight;
        if (source)
            node->stage = max_i64(node->stage, source->stage + (source->is_claimed && !node->is_claimed));
    }
}

/* A constant joins the first part that reads it, where it can be folded, or packed as a layer's weights. */
static void settle_stage(candidate *node) {
    if (node->is_constant && node->latest_stage != INT64_MAX)
        node->stage = node->latest_stage;
    for (size_t i = 0; i < node->edge_count; i++) {
        candidate *source = node->edges[i].producer;
        if (source) {
            source->is_needed |= node->is_needed;
            source->latest_stage = min_i64(source->latest_stage, node->stage - !node->is_claimed);
        }
    }
}

static bool share_part(const candidate *a, const candidate *b) {
    return a && a->is_claimed && b->is_claimed && a->stage == b->stage;
}

/* Before 1.27 a part is given what its nodes list as inputs, but not what their subgraphs capture. */
static bool part_takes(const claimer *self, const candidate *member, const OrtValueInfo *value) {
    if (dlpi_ort_version >= 27)
        return true;
    for (const candidate *node = self->nodes; node < self->nodes + self->count; node++)
        for (size_t i = 0; share_part(node, member) && i < node->edge_count; i++)
            if (node->edges[i].value == value && !node->edges[i].is_capture)
                return true;
    return false;
}

/* Leaves an end of an edge that cannot cross between parts, and says whether it did. */
static bool mend_edge(const claimer *self, candidate *node, const edge *way) {
    if (way->is_weight || share_part(way->producer, node))
        return false;
    candidate *end = node->is_claimed ? node : way->producer;
    if (way->is_inner && end && end->is_claimed)
        dlp_private_set_error("it exchanges a value that no tensor of dlprim can hold");
    else if (way->is_capture && node->is_claimed && !part_takes(self, node, way->value))
        dlp_private_set_error("its subgraph reads a value that only ONNX Runtime 1.27 and later pass on");
    else
        return false;
    leave(self, end);
    return true;
}

static void find_stages(const claimer *self) {
    for (bool has_changed = true; has_changed;) {
        for (size_t i = 0; i < self->count; i++)
            find_earliest_stage(&self->nodes[i]);
        for (size_t i = self->count; i-- > 0;)
            settle_stage(&self->nodes[i]);
        has_changed = false;
        for (candidate *node = self->nodes; node < self->nodes + self->count; node++)
            for (size_t i = 0; i < node->edge_count; i++)
                has_changed |= mend_edge(self, node, &node->edges[i]);
    }
}

static dlp_status claim_stages(claimer *self, OrtEpGraphSupportInfo *claims) {
    const OrtNode **part = dlpi_region_keep(&self->memory, NULL, self->count * sizeof(OrtNode *));
    TRY(dlpi_region_status(&self->memory));
    const OrtNodeFusionOptions options = {INTERFACE_VERSION, .drop_constant_initializers = true};
    for (int64_t stage = 0, last = 0; stage <= last; stage++) {
        size_t count = 0;
        bool is_needed = false;
        for (const candidate *node = self->nodes; node < self->nodes + self->count; node++) {
            last = max_i64(last, node->stage);
            if (node->is_claimed && node->stage == stage) {
                part[count++] = node->node;
                is_needed |= node->is_needed;
            }
        }
        if (is_needed)
            TRY(dlpi_from_ort(dlpi_ort_ep->EpGraphSupportInfo_AddNodesToFuse(claims, part, count, &options)));
    }
    return DLP_OK;
}

static dlp_status claim(claimer *self, OrtEpGraphSupportInfo *claims) {
    node_list listed;
    TRY(dlpi_ort_nodes(&self->memory, self->graph, &listed));
    size_t id = 0;
    size_t id_count = 0;
    for (size_t i = 0; i < listed.count; i++) {
        TRY_ORT(Node_GetId(listed.nodes[i], &id));
        id_count = id < id_count ? id_count : id + 1;
    }
    self->count = listed.count;
    self->nodes = dlpi_region_keep(&self->memory, NULL, listed.count * sizeof(candidate));
    self->by_id = dlpi_region_keep(&self->memory, NULL, id_count * sizeof(candidate *));
    TRY(dlpi_region_status(&self->memory));
    for (size_t i = 0; i < listed.count; i++) {
        TRY_ORT(Node_GetId(listed.nodes[i], &id));
        self->nodes[i].node = listed.nodes[i];
        self->by_id[id] = &self->nodes[i];
        TRY(study(self, &self->nodes[i]));
    }
    find_stages(self);
    return claim_stages(self, claims);
}

dlp_status dlpi_claim_nodes(const OrtGraph *graph, const OrtSessionOptions *options, const char *left_out,
                            const OrtLogger *logger, OrtEpGraphSupportInfo *claims, bool *claims_all) {
    claimer self = {graph, options, left_out, .logger = logger};
    const dlp_status status = claim(&self, claims);
    *claims_all = status == DLP_OK;
    for (size_t i = 0; *claims_all && i < self.count; i++)
        *claims_all = self.nodes[i].is_claimed;
    dlpi_region_free(&self.memory);
    return status;
}
