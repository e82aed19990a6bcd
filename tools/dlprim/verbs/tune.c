#include "message.h"
#include "model/feed.h"
#include "verbs/verbs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "Usage: dlprim tune MODEL.onnx [OPTIONS]\n\n"
    "Tries tiles, work-group sizes and algorithms for a model's convolutions and matrix products, the "
    "heaviest\n"
    "first. Each winner is stored at once in the cache folder, where later runs at the same input size and\n"
    "precision find it, so nothing is lost by stopping early.\n\n"
    "  dlprim tune resnet18.onnx --seconds=120\n"
    "  dlprim tune upscaler.onnx --dim=height=720 --dim=width=1280 --precision=fp16\n";

typedef struct tune_totals {
    int32_t layers, of_layers, improved, tried, wrong;
    double default_ms, tuned_ms;
} tune_totals;

static bool show_layer(void *user, const dlp_tuned_layer *layer) {
    tune_totals *totals = user;
    totals->layers++;
    totals->of_layers = layer->count;
    totals->improved += layer->tuned_ms < layer->default_ms;
    totals->tried += layer->tried;
    totals->wrong += layer->wrong;
    totals->default_ms += layer->uses * layer->default_ms;
    totals->tuned_ms += layer->uses * layer->tuned_ms;
    fprintf(stderr,
            "[%3" PRId32 "/%" PRId32 "] %-32s %9.3f to %9.3f ms  %2" PRId32 " of %" PRId32 " tried: %s\n",
            layer->number, layer->count, layer->product, layer->default_ms, layer->tuned_ms, layer->tried,
            layer->candidates, layer->winner);
    if (layer->wrong > 0)
        say("%" PRId32 " of them gave a wrong result, and were dropped; run 'dlprim selftest'", layer->wrong);
    return true;
}

static void report(const model_session *session, const job_options *job, const tune_totals *totals) {
    const dlp_device_info *device = dlp_context_device(session->context);
    say_fallback(session->context);
    if (totals->layers == 0)
        say("the model has no convolution or matrix product with float weights to tune");
    else
        say("tuned %" PRId32 " of %" PRId32 " layers on %s (%s): %" PRId32
            " got faster, and together they take %.3f ms instead of %.3f",
            totals->layers, totals->of_layers, device->id, device->name, totals->improved, totals->tuned_ms,
            totals->default_ms);
    if (totals->layers < totals->of_layers)
        say("the time ran out; a larger --seconds reaches the rest");
    if (!job->json)
        return;
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_device(&json, device);
    json_integer(&json, "layers", totals->of_layers);
    json_integer(&json, "layers_tuned", totals->layers);
    json_integer(&json, "layers_improved", totals->improved);
    json_integer(&json, "candidates", totals->tried);
    json_integer(&json, "wrong_candidates", totals->wrong);
    json_number(&json, "default_ms", totals->default_ms);
    json_number(&json, "tuned_ms", totals->tuned_ms);
    json_costs(&json, dlp_context_stats(session->context).launches, dlp_context_stats(session->context));
    json_close(&json, '}');
}

/* A first run also leaves every program of the tuned model in the cache. */
static bool tune(model_session *session, const dlp_tune_params *params) {
    return ok(dlp_model_tune(session->models[0], session->inputs, params)) &&
           run_session(session, &(job_options){0});
}

bool tune_main(int argc, char **argv) {
    job_options job = {0};
    feed_options feed = {0};
    int32_t seconds = 0;
    const option_spec options[] = {
        {"seconds", "N", parse_count, &seconds, "the time to spend on candidates (default 60)"},
        input_option(&feed),
        dim_option(&feed),
        precision_option(&job),
        algorithm_option(&job),
        {"device", "ID", parse_text, &job.device, "auto (the default), opencl, opencl:N or cpu"},
        {"json", NULL, parse_flag, &job.json, "print a report on standard output"},
        verbose_option,
        {0},
    };
    job.input = parse_command(argc, argv, &(command_spec){help, options, .takes_operand = true});
    if (!job.input)
        usage_error("tune needs a model; see 'dlprim tune --help'");
    if (job.device && strchr(job.device, ','))
        usage_error("tune takes one device at a time, not '%s'", job.device);

    if (job.algorithm == DLP_CONV_WINOGRAD)
        usage_error("--algorithm=winograd leaves the tuner no choice; use fastest or direct");

    tune_totals totals = {0};
    model_session session;
    const bool good =
        open_session(&job, &feed, &session) && feed_files(&session, &feed, NULL) &&
        make_up_inputs(&session, &feed) &&
        tune(&session, &(dlp_tune_params){.seconds = seconds, .progress = show_layer, .user = &totals});
    if (good)
        report(&session, &job, &totals);
    close_session(&session);
    release_feed_options(&feed);
    return good;
}
