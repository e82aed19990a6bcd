#include "model/session.h"

#include "message.h"
#include "model/pieces.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool add_device(model_session *session, const char *id, const job_options *job,
                       const char *const *names) {
    if (session->device_count == DLP_MAX_SHARING_DEVICES)
        return FAIL("--device lists more than %d devices", DLP_MAX_SHARING_DEVICES);
    const int32_t place = session->device_count++;
    if (!open_context(id, &session->devices[place]))
        return false;
    const dlp_model_options options = {(dlp_precision)job->precision, (dlp_conv_algorithm)job->algorithm,
                                       .narrow_outputs = true,        .overridden_weights = names,
                                       .compiles_each_size = true,    .seed = job->seed};
    const double start = now_ms();
    session->load_status =
        dlp_model_load(session->devices[place], job->input, &options, &session->models[place]);
    session->load_ms += now_ms() - start;
    return ok(session->load_status);
}

static bool add_devices(model_session *session, const job_options *job, const char *const *names) {
    if (!job->device || !strchr(job->device, ','))
        return add_device(session, job->device, job, names);
    for (const char *rest = job->device;; rest += strcspn(rest, ",") + 1) {
        char id[64];
        snprintf(id, sizeof id, "%.*s", (int32_t)strcspn(rest, ","), rest);
        if (!*id)
            return FAIL("--device=%s has an empty entry", job->device);
        if (!add_device(session, id, job, names))
            return false;
        if (!strchr(rest, ','))
            return true;
    }
}

dlp_stats session_stats(const model_session *session) {
    dlp_stats all = {0};
    for (int32_t i = 0; i < session->device_count; i++) {
        const dlp_stats stats = dlp_context_stats(session->devices[i]);
        all.launches += stats.launches;
        all.refused_kernel = stats.refused_kernel ? stats.refused_kernel : all.refused_kernel;
        all.programs_compiled += stats.programs_compiled;
        all.programs_loaded += stats.programs_loaded;
        if (stats.peak_device_bytes > all.peak_device_bytes)
            all.peak_device_bytes = stats.peak_device_bytes;
    }
    return all;
}

bool open_session(const job_options *job, const feed_options *feed, model_session *session) {
    *session = (model_session){.is_float16 = job->precision == DLP_PRECISION_FP16};
    char **names = possible_input_names(feed);
    const bool is_loaded = names && add_devices(session, job, (const char *const *)names);
    free_names(names);
    if (!is_loaded)
        return false;
    session->context = session->devices[0];
    const dlp_model_info *info = session->info = dlp_model_describe(session->models[0]);
    return (session->inputs = allocate(info->input_count, sizeof *session->inputs)) &&
           (session->pictures = allocate(info->input_count, sizeof *session->pictures)) &&
           (session->outputs = allocate(info->output_count, sizeof *session->outputs)) &&
           ((job->max_memory == 0 && session->device_count == 1) || keep_tensors_on_host(session));
}

void close_session(model_session *session) {
    if (session->info) {
        free_tensors(session->inputs, session->info->input_count);
        free_tensors(session->outputs, session->info->output_count);
        for (int32_t i = 0; session->pictures && i < session->info->input_count; i++)
            dlp_tensor_release(&session->pictures[i].original);
    }
    free(session->pictures);
    for (int32_t i = 0; i < session->device_count; i++) {
        dlp_model_release(session->models[i]);
        dlp_context_release(session->devices[i]);
    }
    dlp_context_release(session->host);
    dlp_context_release(session->converter);
}

dlp_status prepare_session(model_session *session) {
    const double start = now_ms();
    const dlp_status status = dlp_model_prepare(session->models[0], session->inputs, session->outputs);
    session->prepare_ms = now_ms() - start;
    return status;
}

static dlp_status enqueue_model(void *work) {
    model_session *session = work;
    return dlp_model_run(session->models[0], session->inputs, session->outputs);
}

bool run_session(model_session *session, const job_options *job) {
    dlp_context *context = session->context;
    dlp_status status = session->host ? DLP_OUT_OF_MEMORY : prepare_session(session);
    const int64_t earlier_launches = dlp_context_stats(context).launches;
    if (status == DLP_OK)
        status = dlp_session_run_and_wait(dlp_model_session(session->models[0]), session->inputs,
                                          session->outputs);
    if (status == DLP_OUT_OF_MEMORY)
        return keep_tensors_on_host(session) && run_in_pieces(session, job);
    if (!ok(status))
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
    json_job(json, session->devices[0], session_stats(session), job, &session->result);
    if (session->host)
        json_pieces(json, session);
    json_number(json, "load_ms", session->load_ms);
    json_number(json, "prepare_ms", session->prepare_ms);
    json_integer(json, "weight_bytes", session->info->weight_bytes);
    json_bool(json, "widened", dlp_session_describe(dlp_model_session(session->models[0])).is_wide);
    json_plan(json, session->info);
}
