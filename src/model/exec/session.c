#include "model/exec/session.h"

#include "base/float_mode.h"
#include "base/os/threads.h"
#include "model/exec/plan_cache.h"
#include "runtime/sharing.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define USUAL_MAX_PLANS 32

dlp_status dlpi_choose_devices(const ir_model *model, dlp_context *device, model_devices *devices) {
    *devices = (model_devices){device, device};
    /* In float16 the device never holds the file's own weights. */
    if (dlp_context_device(device)->backend != DLP_BACKEND_OPENCL &&
        model->options.precision != DLP_PRECISION_FP16)
        return DLP_OK;
    return dlp_context_create(&(dlp_context_options){.device = "cpu"}, &devices->host);
}

void dlpi_release_host(const model_devices *devices) {
    if (devices->host != devices->device)
        dlp_context_release(devices->host);
}

dlp_status dlpi_refuse_recording(const dlp_context *context) {
    return dlp_private_is_recording(context)
               ? INVALID("a model is a plan of its own, and a plan is already being recorded")
               : DLP_OK;
}

/* No two sessions have the same address at the same time. */
static uint64_t fresh_seed(const dlp_session *session) {
    return ((uint64_t)time(NULL) << 30 ^ (uint64_t)(dlpi_os_seconds() * 1e9)) +
           31 * (uint64_t)(uintptr_t)session;
}

dlp_status dlpi_session_open(dlp_model *model, const model_devices *devices, int32_t max_plans,
                             dlp_session **session) {
    const ir_model *ir = &model->ir;
    dlp_session *made = calloc(1, sizeof *made);
    if (!made) {
        dlpi_release_host(devices);
        return NO_HOST_MEMORY("a session");
    }
    made->model = model;
    made->devices = *devices;
    made->is_models_own = true;
    made->seed = ir->options.seed ? ir->options.seed : fresh_seed(made);
    made->max_plans = max_plans ? max_plans : USUAL_MAX_PLANS;
    made->plans = calloc((size_t)ir->segment_count, sizeof(segment_plan *));
    made->has_spares = calloc((size_t)ir->segment_count, sizeof(bool));
    made->slots = calloc((size_t)ir->slot_count + 1, sizeof(value_slot));
    made->lowered = calloc((size_t)ir->value_count + 1, sizeof(graph_value *));
    if (!dlpi_feedback_create(ir->main->input_count, ir->main->output_count, &made->loops) || !made->plans ||
        !made->has_spares || !made->slots || !made->lowered) {
        dlpi_session_close(made);
        return NO_HOST_MEMORY("a session");
    }
    *session = made;
    return DLP_OK;
}

void dlpi_session_close(dlp_session *session) {
    if (!session)
        return;
    dlp_private_forget_watcher(session->devices.device, &session->has_overflowed);
    if (session->plans)
        dlp_session_trim(session);
    dlpi_release_host(&session->devices);
    dlpi_feedback_free(&session->loops);
    free(session->plans);
    free(session->has_spares);
    free(session->slots);
    free(session->lowered);
    free(session);
}

static dlp_status create(dlp_model *model, const dlp_session_options *options, dlp_session **session) {
    REQUIRE_POINTER(session);
    *session = NULL;
    REQUIRE_POINTER(model);
    TRY(CHECK_RESERVED(options));
    if (options->max_plans < 0)
        return INVALID("max_plans %" PRId32 " is negative", options->max_plans);
    dlp_context *context = NULL;
    model_devices devices;
    TRY(dlp_private_context_fork(dlp_buffer_context(model->anchor), options->threads, &context));
    dlp_status status = dlpi_choose_devices(&model->ir, context, &devices);
    if (status == DLP_OK)
        status = dlpi_session_open(model, &devices, options->max_plans, session);
    if (!*session) {
        dlp_context_release(context);
        return status;
    }
    (*session)->is_models_own = false;
    model->holders++;
    return DLP_OK;
}

dlp_status dlp_session_create(dlp_model *model, const dlp_session_options *options, dlp_session **session) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("session_create",
                       create(model, options ? options : &(dlp_session_options){0}, session));
}

void dlp_session_release(dlp_session *session) {
    if (!session || session->is_models_own)
        return;
    dlp_model *model = session->model;
    dlp_context *context = session->devices.device;
    dlpi_session_close(session);
    dlp_context_release(context);
    dlpi_model_drop(model);
}

dlp_context *dlp_session_context(const dlp_session *session) {
    return session ? session->devices.device : NULL;
}

void dlp_session_cancel(dlp_session *session) {
    if (session)
        session->is_cancelled = true;
}

void dlp_session_set_budget(dlp_session *session, int64_t max_bytes) {
    if (session)
        session->max_bytes = max_bytes;
}

void dlp_session_widen(dlp_session *session) {
    if (!session || session->stats.is_wide)
        return;
    dlp_session_trim(session);
    session->stats.is_wide = true;
    memset(session->has_spares, 0, (size_t)session->model->ir.segment_count * sizeof(bool));
}

dlp_session_stats dlp_session_describe(const dlp_session *session) {
    return session ? session->stats : (dlp_session_stats){0};
}
