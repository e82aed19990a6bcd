#include "model/pieces.h"

#include "message.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define BAR_WIDTH 30

void parse_bytes(const option_spec *option, const char *text) {
    static const char units[] = "KMG";
    char *end = NULL;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((uint8_t)*end)) : NULL;
    if (unit) {
        bytes *= (double)(INT64_C(1) << 10 * (unit - units + 1));
        end++;
    }
    const bool ends = !*end || strcasecmp(end, "B") == 0 || (unit && strcasecmp(end, "iB") == 0);
    if (!ends || !(bytes >= 1 && bytes < (double)INT64_MAX))
        usage_error("--%s takes a size such as 256M or 1.5G, not '%s'", option->name, text);
    *(int64_t *)option->target = (int64_t)bytes;
}

bool move_tensor(dlp_context *context, dlp_tensor *tensor) {
    dlp_tensor moved = {0};
    void *data = NULL;
    const bool good = ok(dlp_tensor_create(context, tensor->dtype, tensor->shape, NULL, &moved)) &&
                      ok(dlp_buffer_map(moved.buffer, DLP_MAP_OVERWRITE, &data)) &&
                      ok(dlp_tensor_download(tensor, data, dlp_tensor_bytes(tensor))) &&
                      ok(dlp_buffer_unmap(moved.buffer));
    dlp_tensor_release(tensor);
    *tensor = moved;
    return good;
}

bool keep_tensors_on_host(model_session *session) {
    if (session->host)
        return true;
    bool good = open_context("cpu", &session->host);
    session->context = session->host;
    for (int32_t i = 0; good && i < session->info->input_count; i++)
        good = !session->inputs[i].buffer || move_tensor(session->host, &session->inputs[i]);
    return good;
}

static bool show_progress(void *user, int64_t done, int64_t pieces) {
    (void)user;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)(done * BAR_WIDTH / pieces));
    fprintf(stderr, "\r[%-*s] %" PRId64 " of %" PRId64 " pieces", BAR_WIDTH, bar, done, pieces);
    return true;
}

typedef struct tiled_work {
    model_session *session;
    dlp_tiling_params params;
} tiled_work;

static dlp_status run_once(void *untyped) {
    tiled_work *work = untyped;
    model_session *session = work->session;
    return dlp_model_run_tiled(session->models, session->device_count, session->host, session->inputs,
                               &work->params, session->outputs, &session->pieces);
}

bool run_in_pieces(model_session *session, const job_options *job) {
    tiled_work work = {
        session, {.max_bytes = job->max_memory, .progress = isatty(STDERR_FILENO) ? show_progress : NULL}};
    const int64_t earlier_launches = session_stats(session).launches;
    const dlp_status status = run_once(&work);
    if (work.params.progress)
        fputs("\r\033[K", stderr);
    if (!ok(status))
        return false;
    session->result = (job_result){session->outputs, session->info->output_count, "outputs",
                                   .launches = session_stats(session).launches - earlier_launches};
    work.params.progress = NULL;
    return !job->repeat ||
           time_work(session->host, run_once, &work, 0, job->repeat, &session->result.median_ms);
}

void json_pieces(json_writer *json, const model_session *session) {
    json_integer(json, "pieces", session->pieces.pieces);
    json_shape(json, "piece_shape", session->pieces.piece);
    json_open(json, "devices", '[');
    for (int32_t i = 0; i < session->device_count; i++) {
        json_open(json, NULL, '{');
        json_device(json, dlp_context_device(session->devices[i]));
        json_integer(json, "pieces", session->pieces.pieces_by_device[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
}
