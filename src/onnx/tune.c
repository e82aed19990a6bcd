#include "onnx/model.h"

#include "onnx/ports.h"

#include <stdlib.h>

static dlp_status tune_plan(const dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs,
                            const dlp_tune_params *params) {
    const model_plan *plan = model->plan;
    dlp_context *context = plan->g.devices.device;
    for (int32_t i = 0; i < model->info.output_count; i++) {
        const dlp_tensor *result = &plan->outputs[i]->tensor;
        TRY(dlp_tensor_create(context, result->dtype, result->shape, NULL, &outputs[i]));
    }
    graph_work work = {&(graph_binding){&plan->g, plan->arena, inputs, outputs}, plan->g.first, NULL};
    return dlp_tune(context, dlpi_graph_work, &work, params);
}

static dlp_status tune(dlp_model *model, const dlp_tensor *inputs, const dlp_tune_params *params) {
    REQUIRE_POINTER(model);
    TRY(dlpi_check_model_inputs(&model->network, model->network.devices.device, inputs));
    dlp_tensor *outputs = calloc((size_t)model->info.output_count + 1, sizeof *outputs);
    if (!outputs)
        return NO_HOST_MEMORY("the outputs");
    dlp_status status = dlpi_model_make_plan(model, inputs, NULL);
    if (status == DLP_OK)
        status = tune_plan(model, inputs, outputs, params);
    for (int32_t i = 0; i < model->info.output_count; i++)
        dlp_tensor_release(&outputs[i]);
    free(outputs);
    dlpi_model_forget_plan(model);
    return status;
}

dlp_status dlp_model_tune(dlp_model *model, const dlp_tensor *inputs, const dlp_tune_params *params) {
    return dlpi_within("model_tune", tune(model, inputs, params));
}
