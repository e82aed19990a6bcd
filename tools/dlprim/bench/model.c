#include "bench/model.h"

#include "message.h"
#include "model/feed.h"

#include <inttypes.h>
#include <stdio.h>

bool measure_model(job_options job, const char *device, const feed_options *feed, model_row *row) {
    job.device = device;
    model_session session;
    const bool good = open_session(&job, feed, &session) && feed_files(&session, feed, NULL) &&
                      make_up_inputs(&session, feed) && run_session(&session, &job);
    if (good)
        *row = (model_row){*dlp_context_device(session.context),
                           *session.info,
                           dlp_context_stats(session.context),
                           session.load_ms,
                           session.prepare_ms,
                           session.result.median_ms,
                           session.result.launches};
    close_session(&session);
    return good;
}

static double gflop_per_s(const model_row *row) {
    return row->info.flops / row->median_ms * 1e-6;
}

static void print_table(const model_row *rows, int32_t count) {
    printf("%-10s %9s %8s %9s %9s %8s %11s %9s  %s\n", "device", "ms", "GFLOP/s", "launches", "programs",
           "load ms", "prepare ms", "peak MiB", "name");
    for (const model_row *row = rows; row < rows + count; row++)
        printf("%-10s %9.3f %8.1f %9" PRId64 " %9" PRId64 " %8.1f %11.1f %9.1f  %s\n", row->device.id,
               row->median_ms, gflop_per_s(row), row->launches,
               row->stats.programs_compiled + row->stats.programs_loaded, row->load_ms, row->prepare_ms,
               (double)row->stats.peak_device_bytes / (1 << 20), row->device.name);
}

static void print_json(const model_row *rows, int32_t count) {
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_open(&json, "devices", '[');
    for (const model_row *row = rows; row < rows + count; row++) {
        json_open(&json, NULL, '{');
        json_device(&json, &row->device);
        json_number(&json, "median_ms", row->median_ms);
        json_number(&json, "gflop_per_s", gflop_per_s(row));
        json_costs(&json, row->launches, row->stats);
        json_number(&json, "load_ms", row->load_ms);
        json_number(&json, "prepare_ms", row->prepare_ms);
        json_integer(&json, "weight_bytes", row->info.weight_bytes);
        json_plan(&json, &row->info);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

static bool measure_every_device(const job_options *job, const feed_options *feed, model_row *rows,
                                 int32_t *count) {
    dlp_device_list list;
    if (!ok(dlp_list_devices(NULL, &list)))
        return false;
    if (list.devices[0].backend != DLP_BACKEND_OPENCL)
        say("no OpenCL device: %s", list.note);
    for (const dlp_device_info *device = list.devices; device < list.devices + list.count; device++)
        if (device->backend != DLP_BACKEND_REFERENCE &&
            !measure_model(*job, device->id, feed, &rows[(*count)++]))
            return false;
    return true;
}

bool bench_model(const job_options *job, const feed_options *feed) {
    model_row rows[DLP_MAX_DEVICES];
    int32_t count = 0;
    const bool good = job->device ? measure_model(*job, job->device, feed, &rows[count++])
                                  : measure_every_device(job, feed, rows, &count);
    if (good)
        (job->json ? print_json : print_table)(rows, count);
    return good;
}
