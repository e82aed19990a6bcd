#include "model/exec/spares.h"

#include "runtime/sharing.h"

static bool sizes_vary(const ir_model *model) {
    bool varies = model->segment_count > 1;
    for (int32_t port = 0; port < model->main->input_count; port++) {
        const dlp_shape *shape = &model->main->input_ports[port].shape;
        varies |= shape->rank < 0 || model->main->inputs[port]->is_read_on_host;
        for (int32_t axis = 0; axis < shape->rank; axis++)
            varies |= shape->dims[axis] < 0;
    }
    return varies;
}

static dlp_status copy_both_ways(dlp_context *context, dlp_dtype dtype) {
    dlp_tensor square = {.dtype = dtype, .shape = DLP_SHAPE(64, 64), .strides = {64, 1}};
    dlp_tensor from = {0};
    dlp_tensor to = {0};
    dlp_status status = dlp_private_placeholder_create(context, &square, 0, &from);
    if (status == DLP_OK)
        status = dlp_private_placeholder_create(context, &square, 0, &to);
    for (int32_t turns = 0; status == DLP_OK && turns < 2; turns++) {
        status = dlp_copy(context, &from, &to);
        from.strides[0] = 1;
        from.strides[1] = 64;
    }
    dlp_tensor_release(&from);
    dlp_tensor_release(&to);
    return status;
}

/* What is a view at one size may be a copy at another. */
static dlp_status copy_each_width(void *untyped, dlp_context *context) {
    const graph *g = untyped;
    int32_t widths = 0;
    for (const graph_value *value = g->values; value; value = value->next) {
        const int32_t width = dlp_dtype_size(value->tensor.dtype);
        if (!value->constant && !(widths & width))
            TRY(copy_both_ways(context, value->tensor.dtype));
        widths |= value->constant ? 0 : width;
    }
    return DLP_OK;
}

dlp_status dlpi_record_with_spares(dlp_session *session, segment_plan *plan, bool wants_best,
                                   bool keeps_graph) {
    const ir_model *model = &session->model->ir;
    dlp_context *context = session->devices.device;
    bool *has_spares = &session->has_spares[plan->step->segment];
    if (dlp_context_device(context)->backend != DLP_BACKEND_OPENCL || model->options.compiles_each_size ||
        !sizes_vary(model) || (*has_spares && wants_best))
        return dlpi_plan_record(plan, keeps_graph);
    dlp_private_set_build_policy(context, *has_spares ? BUILD_NOTHING : BUILD_WITH_SPARES);
    dlp_plan *copies = NULL;
    if (!*has_spares)
        dlp_plan_record(context, copy_each_width, &plan->lowered->g, &copies);
    dlp_plan_release(copies);
    const dlp_status status = dlpi_plan_record(plan, keeps_graph);
    dlp_private_set_build_policy(context, BUILD_BEST);
    *has_spares |= status == DLP_OK;
    return status;
}
