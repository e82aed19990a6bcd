#include "model/session.h"

#include "message.h"

#include <stdlib.h>

bool open_session(const job_options *job, model_session *session) {
    *session = (model_session){0};
    if (!open_context(job->device, &session->context))
        return false;
    const double start = now_ms();
    if (!ok(dlp_model_load(session->context, job->input, &session->model)))
        return false;
    session->load_ms = now_ms() - start;

    const dlp_model_info *info = session->info = dlp_model_describe(session->model);
    return (session->inputs = allocate(info->input_count, sizeof *session->inputs)) &&
           (session->pictures = allocate(info->input_count, sizeof *session->pictures)) &&
           (session->outputs = allocate(info->output_count, sizeof *session->outputs));
}

void close_session(model_session *session) {
    if (session->info) {
        free_tensors(session->inputs, session->info->input_count);
        free_tensors(session->outputs, session->info->output_count);
    }
    free(session->pictures);
    dlp_model_release(session->model);
    dlp_context_release(session->context);
}

dlp_status prepare_session(model_session *session) {
    const double start = now_ms();
    const dlp_status status = dlp_model_prepare(session->model, session->inputs, session->outputs);
    session->prepare_ms = now_ms() - start;
    return status;
}

static dlp_status enqueue_model(void *work) {
    model_session *session = work;
    return dlp_model_run(session->model, session->inputs, session->outputs);
}

bool run_session(model_session *session, const job_options *job) {
    dlp_context *context = session->context;
    if (!ok(prepare_session(session)))
        return false;
    const int64_t earlier_launches = dlp_context_stats(context).launches;
    if (!ok(enqueue_model(session)) || !ok(dlp_finish(context)))
        return false;
    session->result = (job_result){session->outputs, session->info->output_count, "outputs",
                                   .launches = dlp_context_stats(context).launches - earlier_launches};
    return !job->repeat ||
           time_work(context, enqueue_model, session, WARM_UP_MS, job->repeat, &session->result.median_ms);
}

void json_plan(json_writer *json, const dlp_model_info *info) {
    json_integer(json, "arena_bytes", info->arena_bytes);
    json_integer(json, "live_bytes", info->live_bytes);
    json_integer(json, "steps", info->step_count);
    json_number(json, "flops", info->flops);
}

void json_session(json_writer *json, const model_session *session, const job_options *job) {
    json_job(json, session->context, job, &session->result);
    json_number(json, "load_ms", session->load_ms);
    json_number(json, "prepare_ms", session->prepare_ms);
    json_integer(json, "weight_bytes", session->info->weight_bytes);
    json_plan(json, session->info);
}
