/* What every operator verb does: read a file, run one operation on a device, write the results, report. */
#ifndef TOOL_JOB_H
#define TOOL_JOB_H

#include "json.h"
#include "operation.h"
#include "options.h"

typedef struct job_options {
    const char *input;
    const char *output;
    const char *device;
    int32_t repeat; /* 0 when nothing is timed */
    bool json;
    /* Adds the verb's own members to the JSON report; may be NULL. */
    void (*report)(json_writer *json, const dlp_tensor *input, const void *params);
} job_options;

/* Parses the verb's own options together with those of every job. Exits after --help or wrong usage. */
job_options parse_job(int argc, char **argv, const char *help, const option_spec *options);

/* --verbose, which makes the contexts opened here show each kernel that is built or loaded. */
extern const option_spec verbose_option;

/* `device` may be NULL for the default. The library's warnings and errors go to standard error. */
bool open_context(const char *device, dlp_context **context);

/* Says why "auto" took the CPU, if it did. */
void say_fallback(const dlp_context *context);

bool run_job(const job_options *job, const operation *op);

/* The same on an open context, for a verb that has more files to read first. */
bool run_job_on(dlp_context *context, const job_options *job, const operation *op);

#endif
