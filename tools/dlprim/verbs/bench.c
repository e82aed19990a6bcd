#include "bench/model.h"
#include "bench/report.h"
#include "job.h"
#include "message.h"
#include "verbs/verbs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DEFAULT_REPEAT 30
#define REFERENCE_REPEAT 1 /* it is there to be right, not to be fast */

static const char help[] =
    "Usage: dlprim bench [PATTERN | MODEL.onnx] [OPTIONS]\n\n"
    "Times the operators on every device, beside a plain copy of as many bytes, and checks each result\n"
    "against the reference. It also shows the cost of one small call, and a cold start against a warm one.\n"
    "Matrix products and convolutions are set against the most arithmetic that the device can do.\n"
    "PATTERN picks the cases with that text in their name, such as 'resize' or '4k'.\n\n"
    "A model is timed on every device but the reference. Inputs that are not given are made up.\n";

typedef struct bench {
    const char *pattern;
    int32_t repeat; /* 0 for each device's default */
    bool json;
    dlp_context *reference;
    dlp_context *contexts[DLP_MAX_DEVICES];
    bench_report report;
} bench;

static bool is_chosen(const char *name, const char *pattern) {
    for (const char *rest = name; pattern && *rest; rest++)
        if (strncasecmp(rest, pattern, strlen(pattern)) == 0)
            return true;
    return !pattern;
}

static bool any_is_chosen(const char *pattern) {
    for (int32_t i = 0; i < bench_case_count; i++)
        if (is_chosen(bench_cases[i].name, pattern))
            return true;
    for (int32_t i = 0; i < layer_case_count; i++)
        if (is_chosen(layer_cases[i].name, pattern))
            return true;
    return FAIL("no case has '%s' in its name", pattern);
}

static bool add_device(bench *run, const char *id) {
    int32_t i = run->report.device_count++;
    return open_context(id, &run->contexts[i]) && measure_overhead(run->contexts[i], &run->report.devices[i]);
}

static bool add_every_device(bench *run) {
    dlp_device_list list;
    bool good = ok(dlp_list_devices(NULL, &list));
    if (good && list.devices[0].backend != DLP_BACKEND_OPENCL)
        say("no OpenCL device: %s", list.note);
    for (int32_t i = 0; good && i < list.count; i++)
        good = add_device(run, list.devices[i].id);
    return good;
}

static int32_t repeat_on(const bench *run, int32_t device) {
    bool is_reference = run->report.devices[device].device->backend == DLP_BACKEND_REFERENCE;
    return run->repeat ? run->repeat : is_reference ? REFERENCE_REPEAT : DEFAULT_REPEAT;
}

static bool run_case(bench *run, const bench_case *spec) {
    bench_report *report = &run->report;
    solved_case solved;
    bool good = solve_case(run->reference, spec, &solved);
    for (int32_t i = 0; good && i < report->device_count; i++) {
        good = measure_throughput(run->contexts[i], &solved, repeat_on(run, i),
                                  &report->rows[report->row_count++]);
        if (good && !run->json)
            print_last_row(report);
    }
    release_solved_case(&solved);
    return good;
}

/* The reference would take minutes over the layers, so it times them only when it is the one device. */
static bool times_layers(const bench_report *report, int32_t device) {
    return report->device_count == 1 || report->devices[device].device->backend != DLP_BACKEND_REFERENCE;
}

static bool run_layer(bench *run, const layer_case *spec) {
    bench_report *report = &run->report;
    for (int32_t i = 0; report->layer_count == 0 && i < report->device_count; i++)
        if (times_layers(report, i) && !measure_ceiling(run->contexts[i], &report->ceilings[i]))
            return false;
    for (int32_t i = 0; i < report->device_count; i++) {
        if (!times_layers(report, i))
            continue;
        if (!measure_arithmetic(run->contexts[i], run->reference, spec, repeat_on(run, i),
                                &report->layers[report->layer_count++]))
            return false;
        if (!run->json)
            print_last_layer(report, i);
    }
    return true;
}

static bool run_cases(bench *run) {
    bench_report *report = &run->report;
    report->rows = allocate((int64_t)bench_case_count * report->device_count, sizeof *report->rows);
    report->layers = allocate((int64_t)layer_case_count * report->device_count, sizeof *report->layers);
    if (!report->rows || !report->layers || !open_context("reference", &run->reference))
        return false;
    if (!run->json)
        print_devices(report);
    for (int32_t i = 0; i < bench_case_count; i++)
        if (is_chosen(bench_cases[i].name, run->pattern) && !run_case(run, &bench_cases[i]))
            return false;
    if (!run->json)
        print_means(report);
    for (int32_t i = 0; i < layer_case_count; i++)
        if (is_chosen(layer_cases[i].name, run->pattern) && !run_layer(run, &layer_cases[i]))
            return false;
    if (run->json)
        print_report_as_json(report);

    int32_t wrong = 0;
    for (int32_t i = 0; i < report->row_count; i++)
        wrong += !report->rows[i].correct;
    for (int32_t i = 0; i < report->layer_count; i++)
        wrong += !report->layers[i].correct;
    return wrong == 0 || FAIL("%" PRId32 " of %" PRId32 " results differ from the reference", wrong,
                              report->row_count + report->layer_count);
}

static bool bench_operators(bench *run, const char *device) {
    disable_driver_caches();
    bool good = any_is_chosen(run->pattern) && (device ? add_device(run, device) : add_every_device(run)) &&
                run_cases(run);
    for (int32_t i = 0; i < run->report.device_count; i++)
        dlp_context_release(run->contexts[i]);
    dlp_context_release(run->reference);
    free(run->report.rows);
    free(run->report.layers);
    return good;
}

static bool is_model(const char *operand) {
    const char *extension = operand ? strrchr(operand, '.') : NULL;
    return extension && strcasecmp(extension, ".onnx") == 0;
}

bool bench_main(int argc, char **argv) {
    bench run = {0};
    const char *device = NULL;
    feed_options feed = {0};
    job_options job = {0};
    const option_spec options[] = {
        input_option(&feed),
        dim_option(&feed),
        precision_option(&job),
        algorithm_option(&job),
        {"device", "ID", parse_text, &device, "only this one: auto, opencl, opencl:N, cpu or reference"},
        {"repeat", "N", parse_count, &run.repeat, "timed runs of each case (default 30; 1 on reference)"},
        verbose_option,
        {"json", NULL, parse_flag, &run.json, "print the results as JSON"},
        {0},
    };
    run.pattern = parse_command(argc, argv, &(command_spec){help, options, .takes_operand = true});
    if (!is_model(run.pattern)) {
        if (feed.files.count || feed.sizes.count || job.precision || job.algorithm)
            usage_error(
                "--input, --dim, --precision and --algorithm are for a model, whose name ends in .onnx");
        return bench_operators(&run, device);
    }
#ifdef TOOL_HAS_MODELS
    job.input = run.pattern;
    job.device = device;
    job.repeat = run.repeat ? run.repeat : DEFAULT_REPEAT;
    job.json = run.json;
    const bool good = bench_model(&job, &feed);
#else
    const bool good = FAIL("this build has no ONNX reader; configure it with -DDLPRIM_BUILD_ONNX=ON");
#endif
    release_feed_options(&feed);
    return good;
}
