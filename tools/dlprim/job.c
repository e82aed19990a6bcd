#include "job.h"

#include "files/files.h"
#include "json.h"
#include "message.h"

#include <inttypes.h>
#include <stdio.h>

static bool verbose;

const option_spec verbose_option = {"verbose", NULL, parse_flag, &verbose,
                                    "show each OpenCL kernel as it is compiled or loaded"};

option_spec precision_option(job_options *job) {
    return (option_spec){"precision", "fp32|fp16", parse_choice, &job->precision,
                         "fp16 halves a model's weights and activations"};
}

option_spec algorithm_option(job_options *job) {
    return (option_spec){"algorithm", "fastest|direct|winograd", parse_choice, &job->algorithm,
                         "for a model's 3x3 convolutions"};
}

void parse_job_command(int argc, char **argv, command_spec command, job_options *job) {
    const option_spec shared[] = {
        {"device", "ID", parse_text, &job->device, "auto (the default), opencl, opencl:N, cpu or reference"},
        {"repeat", "N", parse_count, &job->repeat, "time N more runs, with the data already on the device"},
        {"json", NULL, parse_flag, &job->json, "print a report on standard output"},
        verbose_option,
        {0},
    };
    command.shared = shared;
    command.takes_operand = true;
    job->input = parse_command(argc, argv, &command);
    if (!job->input)
        usage_error("%s needs an input file; see 'dlprim %s --help'", argv[0], argv[0]);
}

job_options parse_job(int argc, char **argv, const char *help, const option_spec *options) {
    job_options job = {0};
    const option_spec output[] = {
        {"output", "FILE", parse_text, &job.output, "where to write: .npy, .png, .jpg or .jpeg"},
        {0},
    };
    parse_job_command(argc, argv, (command_spec){help, options, .group = output}, &job);
    if (!job.output)
        usage_error("%s needs an output file: -o FILE", argv[0]);
    return job;
}

dlp_context_options *context_options(void) {
    static dlp_context_options options = {.log = show_library_log, .log_user = &verbose};
    return &options;
}

bool open_context(const char *device, dlp_context **context) {
    dlp_context_options options = *context_options();
    options.device = device;
    return ok(dlp_context_create(&options, context));
}

void say_fallback(const dlp_context *context) {
    const char *reason = dlp_context_fallback_reason(context);
    if (reason)
        say("no GPU: %s", reason);
}

void say_what_ran(const dlp_context *context, const job_options *job, const job_result *result) {
    const dlp_device_info *device = dlp_context_device(context);
    char made[sizeof(dlp_shape_text) + 16];
    char timing[64] = "";
    if (result->output_count == 1)
        snprintf(made, sizeof made, "%s %s", dlp_dtype_name(result->outputs->dtype),
                 dlp_shape_print(result->outputs->shape).text);
    else
        snprintf(made, sizeof made, "%" PRId32 " %s", result->output_count, result->plural);
    if (job->repeat)
        snprintf(timing, sizeof timing, " in %.3f ms (median of %" PRId32 ")", result->median_ms,
                 job->repeat);
    say_fallback(context);
    say("made %s on %s (%s)%s", made, device->id, device->name, timing);
}

void json_job(json_writer *json, const dlp_context *context, dlp_stats stats, const job_options *job,
              const job_result *result) {
    json_device(json, dlp_context_device(context));
    json_string(json, "fallback_reason", dlp_context_fallback_reason(context));
    if (job->repeat)
        json_number(json, "median_ms", result->median_ms);
    json_costs(json, result->launches, stats);
}

static void print_json(const dlp_context *context, const job_options *job, const operation *op,
                       const dlp_tensor *input, const job_result *result) {
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_job(&json, context, dlp_context_stats(context), job, result);
    json_string(&json, "kernel", dlp_context_stats(context).last_kernel);
    json_string(&json, "dtype", dlp_dtype_name(result->outputs->dtype));
    json_open(&json, "shapes", '[');
    for (int32_t i = 0; i < result->output_count; i++)
        json_shape(&json, NULL, result->outputs[i].shape);
    json_close(&json, ']');
    if (job->report)
        job->report(&json, input, op->params);
    json_close(&json, '}');
}

static bool process(dlp_context *context, const job_options *job, const operation *op,
                    const dlp_tensor *input, const colour_profile *profile, dlp_tensor *outputs) {
    int64_t earlier_launches = dlp_context_stats(context).launches;
    if (!run_operation(context, op, input, outputs))
        return false;
    job_result result = {outputs, op->output_count, "pieces",
                         .launches = dlp_context_stats(context).launches - earlier_launches};
    if (job->repeat &&
        !time_operation(context, op, input, outputs, WARM_UP_MS, job->repeat, &result.median_ms))
        return false;
    if (!save_tensors(job->output, outputs, op->output_count, profile))
        return false;
    say_what_ran(context, job, &result);
    if (job->json)
        print_json(context, job, op, input, &result);
    return true;
}

bool run_job_on(dlp_context *context, const job_options *job, const operation *op) {
    dlp_tensor input = {0};
    colour_profile profile = {0};
    bool is_picture;
    dlp_tensor *outputs = allocate(op->output_count, sizeof *outputs);
    bool good = outputs && check_output_name(job->output) &&
                load_tensor_or_picture(context, job->input, job->raw_frame, &input, &is_picture, &profile) &&
                process(context, job, op, &input, &profile, outputs);
    free_tensors(outputs, op->output_count);
    dlp_tensor_release(&input);
    release_colour_profile(&profile);
    return good;
}

bool run_job(const job_options *job, const operation *op) {
    dlp_context *context = NULL;
    bool good = open_context(job->device, &context) && run_job_on(context, job, op);
    dlp_context_release(context);
    return good;
}
