#include "model/exec/execute.h"

#include "base/float_mode.h"
#include "base/os/threads.h"
#include "base/text.h"
#include "model/graph/layers.h"

#include <math.h>

/* Each step gives the same result when it runs again. */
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
        traits_of(node)->is_layer ? ((const layer_params *)node->params)->weights.packed : NULL;
    int64_t bytes = packed ? dlp_weights_bytes(packed) : 0;
    for (int32_t i = 0; i < node->input_count; i++)
        bytes += node->inputs[i] ? dlp_tensor_bytes(&node->inputs[i]->tensor) : 0;
    for (int32_t i = 0; i < node->output_count; i++)
        bytes += dlp_tensor_bytes(&node->outputs[i]->tensor);
    return bytes;
}

typedef struct listener {
    dlp_profile_callback *report;
    void *user;
} listener;

static dlp_status profile_plan(void *untyped, const segment_plan *plan) {
    const listener *to = untyped;
    const graph *g = &plan->lowered->g;
    for (const graph_node *node = g->first; node; node = node->next) {
        char sources[NODE_MAX_SOURCES * 100] = "";
        for (int32_t i = 0; i < node->source_count; i++)
            dlpi_append(sources, sizeof sources, "%s%s", i > 0 ? " + " : "", node->sources[i]);
        dlp_step_profile step = {dlpi_node_operation(node), sources, .shape = node->outputs[0]->tensor.shape,
                                 .flops = dlpi_node_flops(node), .bytes = bytes_of(node)};
        dlp_plan *alone = NULL;
        TRY(dlp_plan_record(g->devices.device, dlpi_plan_work, &(plan_work){plan, node, node->next}, &alone));
        const dlp_status status = time_step(g->devices.device, alone, &step);
        dlp_plan_release(alone);
        TRY(status);
        to->report(to->user, &step);
    }
    return DLP_OK;
}

static dlp_status profile(dlp_session *session, const dlp_tensor *inputs, dlp_tensor *outputs,
                          dlp_profile_callback *report, void *user) {
    REQUIRE_POINTER(session);
    REQUIRE_POINTER(outputs);
    REQUIRE_POINTER(report);
    /* An overflow must not start the list of steps again. */
    if (!session->stats.is_wide)
        TRY(dlpi_execute(&(execution){session, outputs, .waits = true, .is_rehearsal = true}, inputs));
    /* The plans that it has were made without keeping their graphs. */
    dlp_session_trim(session);
    return dlpi_execute(&(execution){session, outputs, .keeps_graphs = true, .run_plan = profile_plan,
                                     .user = &(listener){report, user}},
                        inputs);
}

dlp_status dlp_session_profile(dlp_session *session, const dlp_tensor *inputs, dlp_tensor *outputs,
                               dlp_profile_callback *report, void *user) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("session_profile", profile(session, inputs, outputs, report, user));
}

dlp_status dlp_model_profile(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs,
                             dlp_profile_callback *report, void *user) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("model_profile", model ? profile(model->session, inputs, outputs, report, user)
                                              : INVALID("model is NULL"));
}
