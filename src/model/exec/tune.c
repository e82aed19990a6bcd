#include "model/exec/execute.h"

#include "base/float_mode.h"

static dlp_status call_every_plan(void *untyped, dlp_context *context) {
    const dlp_session *session = untyped;
    for (int32_t i = 0; i < session->model->ir.segment_count; i++)
        for (const segment_plan *plan = session->plans[i]; plan; plan = plan->next)
            TRY(dlpi_plan_work(&(plan_work){plan, plan->lowered->g.first, NULL}, context));
    return DLP_OK;
}

static dlp_status tune(dlp_model *model, const dlp_tensor *inputs, const dlp_tune_params *params) {
    REQUIRE_POINTER(model);
    dlp_session *session = model->session;
    dlp_session_trim(session);
    dlp_status status = dlpi_execute(&(execution){session, .goal = GOAL_PLAN, .keeps_graphs = true}, inputs);
    if (status == DLP_OK)
        status = dlp_tune(session->devices.device, call_every_plan, session, params);
    dlp_session_trim(session);
    return status;
}

dlp_status dlp_model_tune(dlp_model *model, const dlp_tensor *inputs, const dlp_tune_params *params) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("model_tune", tune(model, inputs, params));
}
