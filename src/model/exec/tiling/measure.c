#include "model/exec/tiling/cuts.h"

#include "base/integer.h"
#include "model/graph/axis_order.h"
#include "model/graph/layers.h"
#include "model/passes/plan/passes.h"

#include <string.h>

/* An allowance for a step's index tables, which only its back end knows. */
enum {
    TABLE_BYTES_PER_STEP = 2048,
    TABLE_BYTES_PER_INDEX = 64,
    /* OpenCL on a processor also has a convolution's row of zeros, and shuffles for every element of a
     * resized row. */
    ZERO_ROW_BYTES = 8192,
    SHUFFLE_BYTES_PER_TAP = 32,
};

static bool feeds_conv(const graph *g, int32_t port) {
    for (const graph_node *node = g->first; node; node = node->next)
        if (node->kind == NODE_CONV && node->inputs[0]->storage == STORAGE_INPUT &&
            node->inputs[0]->port == port)
            return true;
    return false;
}

/* A piece is copied on its way to the device anyway, so it may as well arrive in the layout that suits the
 * graph. */
static void shape_pieces(const dlp_model *model, const dlp_tensor *inputs, job_cuts *cuts) {
    for (int32_t port = 0; port < model->info.input_count; port++) {
        dlp_tensor *piece = &cuts->piece_inputs[port];
        *piece = (dlp_tensor){.dtype = inputs[port].dtype, .shape = inputs[port].shape};
        for (int32_t axis = 0; axis < cuts->rank; axis++)
            if (cuts->axes[axis].inputs[port])
                piece->shape.dims[axis] = cuts->axes[axis].piece_length;
        *piece = dense_in_order(piece, feeds_conv(&cuts->whole.g, port) ? channels_last(piece->shape.rank)
                                                                        : row_major());
        /* Building the graph reads the values of an input that a shape depends on. */
        if (model->ir.main->inputs[port]->is_read_on_host)
            *piece = inputs[port];
    }
}

static int64_t processor_table_bytes(const graph_node *node) {
    const dlp_resize_axes_params *resize = node->params;
    const dlp_tensor *output = &node->outputs[0]->tensor;
    if (traits_of(node)->is_layer)
        return ZERO_ROW_BYTES;
    if (node->kind != NODE_RESIZE_AXES || resize->mode == DLP_RESIZE_NEAREST ||
        value_elements(node->outputs[0]) == 0)
        return 0;
    /* A row holds the longest axis that changes, and whichever other one lies innermost. */
    int64_t taps = 0;
    int64_t channels = 1;
    for (int32_t axis = 0; axis < output->shape.rank; axis++) {
        const int64_t before = node->inputs[0]->tensor.shape.dims[axis];
        const int64_t after = output->shape.dims[axis];
        if (before != after)
            taps = max_i64(taps, resize->antialias ? max_i64(before, after) : after);
        else if (output->strides[axis] == 1)
            channels = max_i64(channels, after);
    }
    return (resize->mode == DLP_RESIZE_CUBIC ? 4 : 2) * taps * channels * SHUFFLE_BYTES_PER_TAP;
}

static dlp_status step_bytes(const graph_node *node, int64_t *bytes) {
    const layer_params *layer = node->params;
    dlp_tensor output = node->outputs[0]->tensor;
    *bytes = 0;
    if (node->kind == NODE_CONV && !node->inputs[LAYER_INPUT]->constant) {
        dlp_conv_params conv = layer->conv;
        conv.gates = node->inputs[LAYER_GATES] ? &node->inputs[LAYER_GATES]->tensor : NULL;
        conv.quantized = dlpi_is_integer_layer(node) ? &layer->quantized : NULL;
        TRY(dlp_conv_workspace(&node->inputs[LAYER_INPUT]->tensor, layer->weights.shape, &conv, &output,
                               bytes));
    }
    *bytes += TABLE_BYTES_PER_STEP;
    for (int32_t axis = 0; traits_of(node)->has_tables && axis < output.shape.rank; axis++)
        *bytes += TABLE_BYTES_PER_INDEX * output.shape.dims[axis];
    return DLP_OK;
}

static dlp_status count_bytes(const graph *g, int64_t copies, int64_t *bytes, int64_t *largest) {
    *largest = g->arena_bytes;
    /* While the scratch grows, the old one is still there. */
    *bytes = saturating_add(g->arena_bytes, 2 * g->scratch_bytes);
    for (const graph_value *value = g->values; value; value = value->next) {
        const int64_t size = dlp_tensor_bytes(&value->tensor);
        const bool is_port = value->storage != STORAGE_ARENA;
        /* A constant that is not on the device was folded for this graph. */
        const bool is_new = value->constant && !value->constant->device.buffer && value->uses > 0;
        for (int64_t i = 0; i < (is_port ? copies : is_new); i++)
            *bytes = saturating_add(*bytes, size);
        *largest = is_port ? max_i64(*largest, size) : *largest;
    }
    for (const graph_node *node = g->first; node; node = node->next) {
        int64_t more = 0;
        TRY(step_bytes(node, &more));
        more += strcmp(dlp_context_device(g->devices.device)->schedule, "cpu") == 0
                    ? processor_table_bytes(node)
                    : 0;
        *bytes = saturating_add(*bytes, more);
        *largest = max_i64(*largest, more);
    }
    return DLP_OK;
}

static dlp_status check_same_work(job_cuts *cuts, graph *piece) {
    graph_cut made[DLP_MAX_RANK];
    int32_t count = 0;
    for (const axis_cut *cut = cuts->axes; cut < cuts->axes + cuts->rank; cut++)
        if (cut->count > 1)
            made[count++] = (graph_cut){&cut->halo, cut->length - cut->piece_length};
    const graph_node *node = count > 0 ? dlpi_graph_departure(&cuts->whole.g, piece, made, count) : NULL;
    if (node && node->outputs[0]->storage == STORAGE_OUTPUT)
        return FAIL(DLP_UNSUPPORTED, "output %" PRId32 " is computed from the input's size",
                    node->outputs[0]->port);
    return node ? FAIL(DLP_UNSUPPORTED, "what %s does depends on the input's size", dlpi_node_name(node))
                : DLP_OK;
}

dlp_status dlpi_measure_piece(const dlp_model *model, const dlp_tensor *inputs, job_cuts *cuts,
                              int64_t *bytes, int64_t *largest) {
    shape_pieces(model, inputs, cuts);
    segment_graph piece = {0};
    dlpi_lower_model(model->session, cuts->piece_inputs, &piece);
    dlp_status status = dlpi_graph_status(&piece.g);
    /* The whole graph was built, so it is the smaller size that this one cannot take. */
    if (status == DLP_INVALID_ARGUMENT)
        status = DLP_UNSUPPORTED;
    if (status == DLP_OK)
        status = check_same_work(cuts, &piece.g);
    if (status == DLP_OK)
        status = dlpi_graph_compile(&piece.g);
    if (status == DLP_OK)
        status = count_bytes(&piece.g, min_i64(cuts->pieces, PIECES_IN_FLIGHT), bytes, largest);
    dlpi_graph_free(&piece.g);
    return status;
}
