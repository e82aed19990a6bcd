#include "graph/passes.h"

#include "graph/products.h"

dlp_status dlpi_graph_compile(graph *g) {
    g->source = NULL;
    if (g->status == DLP_OK && g->optimise)
        dlpi_graph_shorten_idioms(g);
    if (g->status == DLP_OK && g->optimise)
        dlpi_graph_fuse(g);
    if (g->status == DLP_OK && g->narrows)
        dlpi_graph_narrow_floats(g);
    if (g->status == DLP_OK)
        dlpi_graph_place(g);
    if (g->status == DLP_OK)
        dlpi_graph_allocate(g);
    dlpi_graph_allow_scratch(g);
    return dlpi_graph_status(g);
}

static dlp_status bound_tensor(const void *user, const graph_value *value, dlp_tensor *tensor) {
    const graph_binding *binding = user;
    if (value->constant)
        return dlpi_constant_to_device(&binding->g->devices, value->constant, tensor);
    const graph_value *root = value->root;
    const dlp_tensor in_arena = {.buffer = binding->arena, .offset = root->arena_offset};
    const dlp_tensor *base = root->storage == STORAGE_ARENA   ? &in_arena
                             : root->storage == STORAGE_INPUT ? &binding->inputs[root->port]
                                                              : &binding->outputs[root->port];
    *tensor = value->tensor;
    tensor->buffer = base->buffer;
    tensor->offset += base->offset;
    return DLP_OK;
}

dlp_status dlpi_graph_work(void *user, dlp_context *context) {
    const graph_work *work = user;
    for (const graph_node *node = work->first; node != work->end; node = node->next)
        TRY(dlpi_within(dlpi_node_name(node),
                        dlpi_node_call(context, node, bound_tensor, work->binding, NULL)));
    return DLP_OK;
}

dlp_status dlpi_graph_record(const graph_binding *binding, const graph_node *first, const graph_node *end,
                             dlp_plan **plan) {
    return dlp_plan_record(binding->g->devices.device, dlpi_graph_work, &(graph_work){binding, first, end},
                           plan);
}
