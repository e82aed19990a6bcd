#include "onnx/model.h"

#include "base/os/threads.h"
#include "base/text.h"

#include <math.h>

/* No step writes what it reads, so each can run again. */
enum {
    RUNS = 4
};

static dlp_status time_step(dlp_context *context, dlp_plan *plan, dlp_step_profile *step) {
    const dlp_stats before = dlp_context_stats(context);
    step->milliseconds = INFINITY;
    TRY(dlp_finish(context));
    for (int32_t i = 0; i < RUNS; i++) {
        const double start = dlpi_os_seconds();
        TRY(dlp_plan_run(plan));
        TRY(dlp_finish(context));
        step->milliseconds = fmin(step->milliseconds, 1e3 * (dlpi_os_seconds() - start));
    }
    const dlp_stats after = dlp_context_stats(context);
    step->launches = (after.launches - before.launches) / RUNS;
    step->kernel = step->launches > 0 ? after.last_kernel : "";
    step->refused_kernel = after.fallback_launches > before.fallback_launches ? after.refused_kernel : NULL;
    return DLP_OK;
}

static int64_t bytes_of(const graph_node *node) {
    const dlp_weights *packed =
        node->kind == NODE_GEMM ? ((const gemm_params *)node->params)->weights.packed : NULL;
    int64_t bytes = packed ? dlp_weights_bytes(packed) : 0;
    for (int32_t i = 0; i < node->input_count; i++)
        bytes += node->inputs[i] ? dlp_tensor_bytes(&node->inputs[i]->tensor) : 0;
    for (int32_t i = 0; i < node->output_count; i++)
        bytes += dlp_tensor_bytes(&node->outputs[i]->tensor);
    return bytes;
}

static dlp_status profile(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs,
                          dlp_profile_callback *report, void *user) {
    REQUIRE_POINTER(report);
    TRY(dlpi_model_bind(model, inputs, outputs));
    const graph_binding binding = {&model->plan->g, model->plan->arena, inputs, outputs};
    for (const graph_node *node = binding.g->first; node; node = node->next) {
        char sources[NODE_MAX_SOURCES * (sizeof(onnx_node){0}.label + 3)] = "";
        for (int32_t i = 0; i < node->source_count; i++)
            dlpi_append(sources, sizeof sources, "%s%s", i > 0 ? " + " : "", node->sources[i]);
        dlp_step_profile step = {node->operation, sources, .shape = node->outputs[0]->tensor.shape,
                                 .flops = node->flops, .bytes = bytes_of(node)};
        dlp_plan *plan = NULL;
        TRY(dlpi_graph_record(&binding, node, node->next, &plan));
        const dlp_status status = time_step(binding.g->devices.device, plan, &step);
        dlp_plan_release(plan);
        TRY(status);
        report(user, &step);
    }
    return DLP_OK;
}

dlp_status dlp_model_profile(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs,
                             dlp_profile_callback *report, void *user) {
    return dlpi_within("model_profile", profile(model, inputs, outputs, report, user));
}
