#include "report/steps.h"

#include "bench/arithmetic.h"
#include "bench/model.h"
#include "bench/throughput.h"
#include "job.h"
#include "message.h"
#include "report/page.h"

#ifdef TOOL_HAS_MODELS
#include "model/feed.h"
#endif

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>

#define COUNT_OF(array) ((int32_t)(sizeof(array) / sizeof *(array)))
#define MIB (INT64_C(1) << 20)
#define REPEAT 7
#define PRECISIONS 2
/* A device with more than this would finish a single picture's layer before it was full. */
#define LARGE_GFLOPS 5000
#define LARGE_BATCH 8

/* Rows of `dlprim bench`. */
static const char *const movement_names[] = {
    "crop feature maps",        "crop 4K frame",           "slice every second pixel", "slice BGR to RGB 4K",
    "slice mirror 1080p",       "split rows with overlap", "split detector head",      "resize x2 NHWC",
    "resize 1080p to 4K",       "resize linear to 1080p",  "resize linear x2 NCHW",    "preprocess NV12 720p",
    "permute to NCHW 64ch f32", "elementwise add 4M",      "softmax attention",        "pool max 3x3/2 NHWC",
};

static const char *const layer_names[] = {
    "matmul 197x768x768 packed",
    "matmul 1x2048x1000 packed",
    "conv resnet50 7x7/2 3 to 64 at 224",
    "conv resnet50 3x3/1 64 to 64 at 56",
    "conv resnet50 1x1/1 64 to 256 at 56",
    "conv resnet50 3x3/1 512 to 512 at 7",
    "conv mobilenetv2 1x1/1 576 to 96 at 14",
    "conv mobilenetv2 3x3/1 depthwise 144 at 56",
    "matmul 4-bit 1x2048x4096",
    "matmul 4-bit 128x1024x1024",
};

/* These have one precision. */
static const char *const integer_layer_names[] = {
    "matmul int8 197x768x768 packed", "matmul int8 attention scores",        "conv int8 7x7/2 3 to 64 at 224",
    "conv int8 3x3/1 64 to 64 at 56", "conv int8 3x3/1 depthwise 144 at 56",
};

/* A job that each optional path serves. Most are rows of `dlprim bench`. */
static const struct {
    dlp_path path;
    dlp_dtype dtype;
    const char *job;
} twins[] = {
    {DLP_PATH_WEIGHT_IMAGES, DLP_FLOAT32, "conv resnet50 1x1/1 64 to 256 at 56"},
    {DLP_PATH_WEIGHT_IMAGES, DLP_FLOAT16, "conv resnet50 3x3/1 512 to 512 at 7"},
    {DLP_PATH_INPUT_IMAGES, DLP_FLOAT32, "conv resnet50 1x1/1 64 to 256 at 56"},
    {DLP_PATH_INPUT_IMAGES, DLP_FLOAT16, "conv resnet50 3x3/1 512 to 512 at 7"},
    {DLP_PATH_INPUT_IMAGES, DLP_FLOAT16, "conv mobilenetv2 3x3/1 depthwise 144 at 56"},
    {DLP_PATH_SUB_GROUPS, DLP_FLOAT32, "softmax attention"},
    {DLP_PATH_TENSOR_CORES, DLP_FLOAT16, "matmul 197x768x768 packed"},
    {DLP_PATH_INTEGER_DOTS, DLP_UINT8, "conv int8 3x3/1 64 to 64 at 56"},
    {DLP_PATH_RECORDED_QUEUES, DLP_FLOAT32, "a plan of 99 small steps"},
};

static void put_fact(FILE *page, const char *name, const char *text) {
    fprintf(page, "| %s | ", name);
    put_code(page, text);
    fputs(" |\n", page);
}

static const char *yes_or_no(bool fact) {
    return fact ? "yes" : "no";
}

void describe_device(const report_run *run) {
    const dlp_device_info *info = dlp_context_device(run->context);
    FILE *page = run->page;
    struct utsname system = {0};
    uname(&system);
    fprintf(page, "\n| Fact | Value |\n|---|---|\n| System | %s on %s, %zu-bit |\n", system.sysname,
            system.machine, 8 * sizeof(void *));
    put_fact(page, "Device", info->name);
    put_fact(page, "Schedule", info->schedule);
    fprintf(page,
            "| Compute units | %" PRId32 " |\n| Memory | %" PRId64 " MiB%s, at most %" PRId64
            " MiB in a buffer |\n",
            info->compute_units, info->memory_bytes / MIB,
            info->shares_host_memory ? ", shared with the host" : "", info->max_buffer_bytes / MIB);
    if (dlp_context_fallback_reason(run->context)) {
        fputs("| Why no GPU | ", page);
        put_reason(page, dlp_context_fallback_reason(run->context), run->models);
        fputs(" |\n", page);
    }
    if (info->backend != DLP_BACKEND_OPENCL)
        return;
    put_fact(page, "Family", info->family);
    put_fact(page, "Platform", info->platform);
    put_fact(page, "Driver", info->driver);
    fprintf(page,
            "| Clock | %" PRId32 " MHz |\n| Largest work-group | %" PRId64 " |\n| Local memory | %" PRId64
            " KiB |\n",
            info->megahertz, info->max_group_size, info->local_bytes >> 10);
    fprintf(page,
            "| Float16 arithmetic | %s |\n| Float64 | %s |\n| 64-bit integers | %s |\n| Correctly rounded "
            "division | %s |\n",
            yes_or_no(info->has_float16), yes_or_no(info->has_float64), yes_or_no(info->has_int64),
            yes_or_no(info->rounds_division));
}

static step_name named(const char *name, const char *detail) {
    step_name made;
    snprintf(made.text, sizeof made.text, "%s%s%s", name, *detail ? ", " : "", detail);
    return made;
}

static int32_t count_checks(const report_run *run) {
    (void)run;
    return dlp_selftest_count();
}

static step_name name_check(const report_run *run, int32_t step) {
    (void)run;
    const dlp_selftest_check check = dlp_selftest_describe(step);
    return named(check.name, dlp_dtype_name(check.dtype));
}

static bool run_check(const report_run *run, int32_t step, bool *is_right) {
    const char *kernel = NULL;
    *is_right = ok(dlp_selftest_run(run->context, step, &kernel));
    if (*is_right)
        fprintf(run->page, " %s |", kernel ? kernel : "none: it needs 64-bit integers");
    return *is_right;
}

static int32_t count_limits(const report_run *run) {
    (void)run;
    return 2;
}

static step_name name_limit(const report_run *run, int32_t step) {
    (void)run;
    return named(step == 0 ? "copy" : "multiply-adds", step == 0 ? "bytes read and written" : "float32");
}

static bool measure_limit(const report_run *run, int32_t step, bool *is_right) {
    const dlp_device_info *info = dlp_context_device(run->context);
    *is_right = true;
    if (step == 1)
        return measure_ceiling(run->context, &run->limits->gflops) &&
               fprintf(run->page, " %.0f GFLOP/s |", run->limits->gflops) > 0;
    /* Far more than any cache, and still little of the memory. */
    const int64_t bytes = (int64_t)fmin(fmin((double)info->memory_bytes / 16, (double)info->max_buffer_bytes),
                                        (double)((info->shares_host_memory ? 256 : 1024) * MIB));
    double ms = 0;
    if (!time_copy(run->context, DLP_FLOAT32, bytes, REPEAT, &ms))
        return false;
    run->limits->gb_per_s = (double)bytes / ms * 1e-6;
    return fprintf(run->page, " %.1f GB/s |", run->limits->gb_per_s) > 0;
}

/* A limit is 0 if it could not be measured. */
static void put_share(FILE *page, double rate, double limit) {
    if (limit > 0)
        fprintf(page, " %.0f%% |", 100 * rate / limit);
    else
        fputs(" |", page);
}

static int32_t count_movement(const report_run *run) {
    (void)run;
    return COUNT_OF(movement_names);
}

static step_name name_movement(const report_run *run, int32_t step) {
    (void)run;
    return named(movement_names[step], "");
}

static bool time_case(dlp_context *context, dlp_context *reference, const char *name, throughput *row) {
    int32_t place = 0;
    while (place < bench_case_count && strcmp(bench_cases[place].name, name) != 0)
        place++;
    if (place == bench_case_count)
        return FAIL("there is no such case");
    solved_case solved;
    const bool good = solve_case(reference, &bench_cases[place], &solved) &&
                      measure_throughput(context, &solved, REPEAT, row);
    release_solved_case(&solved);
    return good;
}

static bool measure_movement(const report_run *run, int32_t step, bool *is_right) {
    throughput row;
    if (!time_case(run->context, run->reference, movement_names[step], &row))
        return false;
    const double rate = (double)row.moved_bytes / row.median_ms * 1e-6;
    fprintf(run->page, " %s | %.3f | %.1f |", row.kernel, row.median_ms, rate);
    put_share(run->page, rate, run->limits->gb_per_s);
    put_share(run->page, row.copy_ms, row.median_ms);
    *is_right = row.correct;
    return true;
}

static dlp_dtype precision_of(int32_t step) {
    return step % PRECISIONS ? DLP_FLOAT16 : DLP_FLOAT32;
}

static int32_t count_layers(const report_run *run) {
    (void)run;
    return PRECISIONS * COUNT_OF(layer_names) + COUNT_OF(integer_layer_names);
}

static const char *layer_of(int32_t step, dlp_dtype *dtype) {
    const int32_t integer = step - PRECISIONS * COUNT_OF(layer_names);
    *dtype = integer < 0 ? precision_of(step) : DLP_UINT8;
    return integer < 0 ? layer_names[step / PRECISIONS] : integer_layer_names[integer];
}

static step_name name_layer(const report_run *run, int32_t step) {
    (void)run;
    dlp_dtype dtype;
    const char *name = layer_of(step, &dtype);
    return named(name, dlp_dtype_name(dtype));
}

/* `spec` becomes the layer as it was timed. */
static bool time_layer(const report_run *run, dlp_context *context, const char *name, dlp_dtype dtype,
                       layer_case *spec, arithmetic *row) {
    int32_t place = 0;
    while (place < layer_case_count && strcmp(layer_cases[place].name, name) != 0)
        place++;
    if (place == layer_case_count)
        return FAIL("there is no such layer");
    *spec = layer_cases[place];
    spec->dtype = dtype;
    spec->input.dims[0] *= spec->stride && run->limits->gflops > LARGE_GFLOPS ? LARGE_BATCH : 1;
    return measure_arithmetic(context, run->reference, spec, REPEAT, row);
}

static bool measure_layer(const report_run *run, int32_t step, bool *is_right) {
    layer_case spec;
    arithmetic row;
    dlp_dtype dtype;
    const char *name = layer_of(step, &dtype);
    if (!time_layer(run, run->context, name, dtype, &spec, &row))
        return false;
    const int64_t batch = spec.stride ? spec.input.dims[0] : 1;
    const double rate = row.flops / row.median_ms * 1e-6;
    fprintf(run->page, " %s | %" PRId64 " | %.3f | %.1f |", row.kernel, batch, row.median_ms, rate);
    put_share(run->page, rate, run->limits->gflops);
    put_share(run->page, (double)row.moved_bytes / row.median_ms * 1e-6, run->limits->gb_per_s);
    *is_right = row.correct;
    return true;
}

static int32_t count_twins(const report_run *run) {
    (void)run;
    return COUNT_OF(twins);
}

static step_name name_twin(const report_run *run, int32_t step) {
    (void)run;
    step_name made;
    snprintf(made.text, sizeof made.text, "%s: %s, %s", dlp_path_name(twins[step].path), twins[step].job,
             dlp_dtype_name(twins[step].dtype));
    return made;
}

static dlp_status negate_often(dlp_context *context, const dlp_tensor *input, const void *params,
                               dlp_tensor *output) {
    (void)params;
    dlp_status status = DLP_OK;
    for (int32_t i = 0; status == DLP_OK && i < 99; i++)
        status = dlp_unary(context, i == 0 ? input : output, DLP_OP_NEG, output);
    return status;
}

static bool time_plan(dlp_context *context, throughput *row) {
    float value = 1;
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    const bool good = ok(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(1), &value, &input)) &&
                      time_operation(context, &(operation){negate_often, NULL, 1}, &input, &output,
                                     WARM_UP_MS, REPEAT, &row->median_ms) &&
                      ok(dlp_tensor_download(&output, &value, sizeof value));
    row->correct = value == -1;
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    return good;
}

typedef struct twin_time {
    double ms;
    bool took_path;
} twin_time;

static bool time_twin(const report_run *run, int32_t step, bool takes_path, twin_time *time, bool *is_right) {
    char paths[32];
    snprintf(paths, sizeof paths, "%s%s", takes_path ? "" : "no-", dlp_path_name(twins[step].path));
    dlp_context_options options = *context_options();
    options.device = dlp_context_device(run->context)->id;
    options.paths = paths;
    /* A traced context records nothing. */
    options.trace = twins[step].path == DLP_PATH_RECORDED_QUEUES ? NULL : options.trace;
    dlp_context *context = NULL;
    layer_case spec;
    arithmetic layer = {0};
    throughput other = {0};
    const bool good = ok(dlp_context_create(&options, &context)) &&
                      (twins[step].path == DLP_PATH_RECORDED_QUEUES ? time_plan(context, &other)
                       : twins[step].path == DLP_PATH_SUB_GROUPS
                           ? time_case(context, run->reference, twins[step].job, &other)
                           : time_layer(run, context, twins[step].job, twins[step].dtype, &spec, &layer));
    *time = (twin_time){layer.median_ms + other.median_ms,
                        dlp_context_stats(context).paths_taken & twins[step].path};
    dlp_context_release(context);
    *is_right &= layer.correct || other.correct;
    return good;
}

static bool measure_twins(const report_run *run, int32_t step, bool *is_right) {
    const dlp_device_info *info = dlp_context_device(run->context);
    *is_right = true;
    if (!(info->paths & twins[step].path))
        return fputs(" absent | | | |", run->page) >= 0;
    twin_time with;
    twin_time without;
    if (!time_twin(run, step, true, &with, is_right))
        return false;
    if (!with.took_path)
        return fputs(" not used for this job | | | |", run->page) >= 0;
    return time_twin(run, step, false, &without, is_right) &&
           fprintf(run->page, " %s | %.3f | %.3f | %.2f |",
                   info->usual_paths & twins[step].path ? "on" : "off", with.ms, without.ms,
                   without.ms / with.ms) > 0;
}

#ifdef TOOL_HAS_MODELS
static int32_t count_models(const report_run *run) {
    return PRECISIONS * run->models.count;
}

static step_name name_model(const report_run *run, int32_t step) {
    const char *path = run->models.values[step / PRECISIONS];
    const char *slash = strrchr(path, '/');
    step_name made;
    snprintf(made.text, sizeof made.text, "%" PRId32 ": %.100s, %s", step / PRECISIONS + 1,
             slash ? slash + 1 : path, dlp_dtype_name(precision_of(step)));
    return made;
}

static bool measure_network(const report_run *run, int32_t step, bool *is_right) {
    const job_options job = {run->models.values[step / PRECISIONS], .repeat = REPEAT,
                             .precision = step % PRECISIONS ? DLP_PRECISION_FP16 : DLP_PRECISION_FP32};
    model_row row;
    if (!measure_model(job, dlp_context_device(run->context)->id, run->feed, &row))
        return false;
    const double rate = row.info.flops / row.median_ms * 1e-6;
    fprintf(run->page, " %" PRId64 " | %.3f | %.1f |", row.launches, row.median_ms, rate);
    put_share(run->page, rate, run->limits->gflops);
    fprintf(run->page, " %.0f |", row.load_ms + row.prepare_ms);
    *is_right = true;
    return true;
}

bool check_models(const report_run *run) {
    bool good = true;
    for (int32_t i = 0; good && i < run->models.count; i++) {
        model_session session;
        char note[MAX_NOTE_BYTES];
        good = open_session(&(job_options){run->models.values[i], .device = "cpu"}, &(feed_options){0},
                            &session) &&
               (!find_open_size(&session, run->feed, note) || FAIL("%s: %s", run->models.values[i], note));
        close_session(&session);
    }
    return good;
}
#else
bool check_models(const report_run *run) {
    return run->models.count == 0 ||
           FAIL("this build has no ONNX reader; configure it with -DDLPRIM_BUILD_ONNX=ON");
}
#endif

/* clang-format off */
const report_section report_sections[] = {
    {"## Self-test\n\nEach result is compared with the reference's.\n\n"
     "| Check | Kernel | Result |\n|---|---|---|\n",
     1, count_checks, name_check, run_check},
    {"## Peak rates\n\n"
     "| Job | Rate | Result |\n|---|---:|---|\n",
     1, count_limits, name_limit, measure_limit},
    {"## Movement\n\nTimes are medians from enqueue to completion, and each result is compared with the reference's.\n\n"
     "| Job | Kernel | ms | GB/s | Of peak copy | Of a copy of its size | Result |\n"
     "|---|---|---:|---:|---:|---:|---|\n",
     5, count_movement, name_movement, measure_movement},
    {"## Layers\n\nWinograd's method, tensor cores and integer dot products can pass the peak rate of multiply-adds.\n\n"
     "| Layer | Kernel | Batch | ms | GFLOP/s | Of peak multiply-adds | Of peak copy | Result |\n"
     "|---|---|---:|---:|---:|---:|---:|---|\n",
     6, count_layers, name_layer, measure_layer},
    {"## Optional paths\n\nEach is timed beside its plain twin. A speed-up of over 1 means that it should be on.\n\n"
     "| Path and job | By default | ms with it | ms without | Speed-up | Result |\n"
     "|---|---|---:|---:|---:|---|\n",
     4, count_twins, name_twin, measure_twins},
#ifdef TOOL_HAS_MODELS
    {"## Models\n\nTheir inputs are made up, and their results are not compared. A cold start compiles one program at a time.\n\n"
     "| Model | Launches | ms | GFLOP/s | Of peak multiply-adds | Cold start ms | Result |\n"
     "|---|---:|---:|---:|---:|---:|---|\n",
     5, count_models, name_model, measure_network},
#endif
};
/* clang-format on */

const int32_t report_section_count = COUNT_OF(report_sections);
