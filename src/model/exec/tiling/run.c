#include "model/exec/tiling/worker.h"

#include "base/float_mode.h"
#include "base/together.h"
#include "model/exec/ports.h"
#include "model/exec/tiling/whole.h"

static dlp_status check_devices(dlp_model *const *models, int32_t count, const dlp_context *host) {
    REQUIRE_POINTER(models);
    REQUIRE_POINTER(host);
    if (count < 1 || count > DLP_MAX_SHARING_DEVICES)
        return INVALID("count %" PRId32 " is outside 1 to %d", count, DLP_MAX_SHARING_DEVICES);
    if (dlp_context_device(host)->backend == DLP_BACKEND_OPENCL)
        return INVALID("host is %s, not cpu", dlp_context_device(host)->id);
    for (int32_t i = 0; i < count; i++) {
        REQUIRE_POINTER(models[i]);
        if (models[i]->ir.fingerprint != models[0]->ir.fingerprint)
            return INVALID("model %" PRId32 " is not the same file as model 0", i);
        for (int32_t other = -1; other < i; other++)
            if (models[i]->session->devices.device ==
                (other < 0 ? host : models[other]->session->devices.device))
                return INVALID("model %" PRId32 " does not have a context of its own", i);
    }
    return DLP_OK;
}

/* Maps the port's buffer, unless an earlier port has. On the host, a mapping for reading is the memory
 * itself. */
static dlp_status map_port(const dlp_tensor *tensor, dlp_map_access access, host_view *ports, int32_t port) {
    host_view *view = &ports[port];
    *view = (host_view){*tensor, .bytes = dlp_buffer_size(tensor->buffer)};
    for (int32_t i = 0; i < port && !view->data; i++)
        view->data = ports[i].tensor.buffer == tensor->buffer ? ports[i].data : NULL;
    if (view->data)
        return DLP_OK;
    TRY(dlp_buffer_map(tensor->buffer, access, &view->data));
    view->owns_mapping = true;
    return DLP_OK;
}

static dlp_status report_progress(const tiled_job *job, int64_t done) {
    const bool goes_on =
        !job->params.progress || job->params.progress(job->params.progress_user, done, job->cuts->pieces);
    return goes_on || done == job->cuts->pieces ? DLP_OK : FAIL(DLP_CANCELLED, "cancelled");
}

static dlp_status run_workers(tiled_job *job, dlp_tiling_report *report) {
    void *users[DLP_MAX_SHARING_DEVICES];
    TRY(report_progress(job, 0));
    for (int32_t i = 0; i < job->worker_count; i++) {
        users[i] = &job->workers[i];
        TRY(dlpi_worker_open(&job->workers[i]));
    }
    dlpi_run_together(dlpi_worker_run, users, job->worker_count);
    for (int32_t i = 0; i < job->worker_count; i++) {
        if (job->workers[i].status != DLP_OK)
            return FAIL(job->workers[i].status, "%s", job->workers[i].message);
        report->pieces_by_device[i] = job->workers[i].done;
    }
    report->pieces = job->cuts->pieces;
    if (job->input_count > 0)
        report->piece = job->cuts->piece_inputs[0].shape;
    return report_progress(job, job->cuts->pieces);
}

/* Fills zeroed `results`, which own only the tensors that are new. */
static dlp_status accept_ports(const dlp_model *model, const job_cuts *cuts, dlp_context *host,
                               const dlp_tensor *inputs, const dlp_tensor *outputs, dlp_tensor *results,
                               host_view *ports) {
    for (int32_t i = 0; i < model->info.output_count; i++) {
        const dlp_tensor *wanted = &cuts->whole.outputs[i]->tensor;
        if (dlpi_keeps_output(&outputs[i], wanted)) {
            results[i] = outputs[i];
            results[i].owns_buffer = false;
        } else {
            TRY(dlpi_within("output",
                            dlp_tensor_create(host, wanted->dtype, wanted->shape, NULL, &results[i])));
            results[i].is_result = true;
        }
        TRY(dlpi_check_model_output(model, host, i, &results[i], wanted));
    }
    TRY(dlpi_check_model_overlaps(model, inputs, results));
    const int32_t first_output = model->info.input_count;
    for (int32_t i = 0; i < first_output; i++)
        TRY(map_port(&inputs[i], DLP_MAP_READ, ports, i));
    for (int32_t i = 0; i < model->info.output_count; i++)
        TRY(map_port(&results[i], DLP_MAP_READ_WRITE, ports, first_output + i));
    return DLP_OK;
}

static dlp_status run_cut(dlp_model *const *models, dlp_context *host, const dlp_tensor *inputs,
                          tiled_job *job, job_cuts *cuts, dlp_tensor *outputs, dlp_tiling_report *report) {
    const dlp_model *model = models[0];
    graph *g = &cuts->whole.g;
    dlp_tensor *results = dlpi_graph_keep(g, NULL, (size_t)model->info.output_count * sizeof *results);
    host_view *ports = dlpi_graph_keep(g, NULL, (size_t)job->port_count * sizeof *ports);
    job->workers = dlpi_graph_keep(g, NULL, (size_t)job->worker_count * sizeof *job->workers);
    if (!results || !ports || !job->workers)
        return dlpi_graph_status(g);
    job->ports = ports;
    for (int32_t i = 0; i < job->worker_count; i++) {
        job->workers[i].job = job;
        job->workers[i].model = models[i];
    }
    dlp_status status = accept_ports(model, cuts, host, inputs, outputs, results, ports);
    if (status == DLP_OK)
        status = run_workers(job, report);
    for (int32_t i = 0; i < job->worker_count; i++)
        dlpi_worker_close(&job->workers[i]);
    for (int32_t i = 0; i < job->port_count; i++)
        if (ports[i].owns_mapping)
            dlp_buffer_unmap(ports[i].tensor.buffer);
    for (int32_t i = 0; i < model->info.output_count; i++) {
        if (!results[i].owns_buffer)
            continue;
        dlp_tensor_release(status == DLP_OK ? &outputs[i] : &results[i]);
        if (status == DLP_OK)
            outputs[i] = results[i];
    }
    return status;
}

static dlp_status check_one_segment(const dlp_model *model) {
    const model_step *step = model->ir.main->first_step;
    if (step->is_last)
        return DLP_OK;
    step = step->control ? step : step->next;
    return FAIL(DLP_UNSUPPORTED,
                "the model cannot be tiled exactly, because what %s does is settled only as it runs",
                (step->control ? step->control : step->nodes[0])->label);
}

static dlp_status run_tiled(dlp_model *const *models, int32_t count, dlp_context *host,
                            const dlp_tensor *inputs, const dlp_tiling_params *params, dlp_tensor *outputs,
                            dlp_tiling_report *report) {
    TRY(check_devices(models, count, host));
    REQUIRE_POINTER(outputs);
    TRY(CHECK_RESERVED(params));
    if (params->max_bytes < 0)
        return INVALID("max_bytes %" PRId64 " is negative", params->max_bytes);
    const dlp_model *model = models[0];
    TRY(dlpi_check_model_inputs(model, host, inputs));
    for (int32_t i = 0; i < count; i++)
        dlp_session_trim(models[i]->session);
    if (count == 1 && !model->ir.main->first_step->is_last) {
        *report = (dlp_tiling_report){model->info.input_count > 0 ? inputs->shape : (dlp_shape){0}, 1,
                                      .pieces_by_device = {1}};
        return dlpi_run_whole(models[0], host, inputs, params->max_bytes, outputs);
    }
    TRY(check_one_segment(model));
    job_cuts cuts = {0};
    tiled_job job = {&cuts, *params, model->info.input_count,
                     model->info.input_count + model->info.output_count, .worker_count = count};
    dlp_status status = dlpi_choose_cuts(models, count, inputs, params->max_bytes, &cuts);
    if (status == DLP_OK)
        status = run_cut(models, host, inputs, &job, &cuts, outputs, report);
    dlpi_graph_free(&cuts.whole.g);
    return status;
}

static bool widen_all(dlp_model *const *models, int32_t count) {
    bool any = false;
    for (int32_t i = 0; i < count; i++) {
        models[i]->session->has_overflowed = true;
        any |= dlpi_must_redo_wider(models[i]->session);
    }
    return any;
}

dlp_status dlp_model_run_tiled(dlp_model *const *models, int32_t count, dlp_context *host,
                               const dlp_tensor *inputs, const dlp_tiling_params *params, dlp_tensor *outputs,
                               dlp_tiling_report *report) {
    USE_DEFAULT_FLOAT_MODE();
    dlp_tiling_report made = {0};
    const dlp_tiling_params defaults = {0};
    params = params ? params : &defaults;
    dlp_status status = run_tiled(models, count, host, inputs, params, outputs, &made);
    if (status == DLP_OVERFLOW && widen_all(models, count))
        status = run_tiled(models, count, host, inputs, params, outputs, &made);
    TRY(dlpi_within("model_run_tiled", status));
    if (report)
        *report = made;
    return DLP_OK;
}
