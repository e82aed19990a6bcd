/* What every operator verb does: read a file, run one operation on a device, write the results, report. */
#ifndef TOOL_JOB_H
#define TOOL_JOB_H

#include "json.h"
#include "operation.h"
#include "options.h"

/* In a new process, clocks and the placing of threads take this long to settle. */
#define WARM_UP_MS 200.0

typedef struct job_options {
    const char *input;
    const dlp_shape *raw_frame; /* of an input with no header, or NULL */
    const char *output;
    const char *device;
    int32_t repeat;     /* 0 when nothing is timed */
    int64_t max_memory; /* of each device, for a model; 0 for no budget */
    int32_t precision;  /* of a model: a dlp_precision */
    int32_t algorithm;  /* of its convolutions: a dlp_conv_algorithm */
    uint64_t seed;      /* of its random operators; 0 for a new one each time */
    bool json;
    /* Adds the verb's own members to the JSON report; may be NULL. */
    void (*report)(json_writer *json, const dlp_tensor *input, const void *params);
} job_options;

/* Parses the verb's own options together with those of every job. Exits after --help or wrong usage. */
job_options parse_job(int argc, char **argv, const char *help, const option_spec *options);

/* The same for a verb that has its own --output, or none. It supplies the command's shared options. */
void parse_job_command(int argc, char **argv, command_spec command, job_options *job);

/* --verbose, which makes the contexts opened here show each kernel that is built or loaded. */
extern const option_spec verbose_option;

/* --precision and --algorithm, for the verbs that load a model. */
option_spec precision_option(job_options *job);
option_spec algorithm_option(job_options *job);

/* The options, other than the device, of the contexts that are opened from now on. */
dlp_context_options *context_options(void);

/* `device` may be NULL for the default. The library's warnings and errors go to standard error. */
bool open_context(const char *device, dlp_context **context);

/* Says why "auto" took the CPU, if it did. */
void say_fallback(const dlp_context *context);

typedef struct job_result {
    const dlp_tensor *outputs;
    int32_t output_count;
    const char *plural; /* what to call several outputs */
    int64_t launches;
    double median_ms;
} job_result;

void say_what_ran(const dlp_context *context, const job_options *job, const job_result *result);

/* The members that every job's report has. */
void json_job(json_writer *json, const dlp_context *context, dlp_stats stats, const job_options *job,
              const job_result *result);

bool run_job(const job_options *job, const operation *op);

/* The same on an open context, for a verb that has more files to read first. */
bool run_job_on(dlp_context *context, const job_options *job, const operation *op);

#endif
