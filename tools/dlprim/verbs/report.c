#include "job.h"
#include "message.h"
#include "os/os.h"
#include "report/supervisor.h"
#include "verbs/verbs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define USUAL_PATIENCE 90

static const char help[] =
    "Usage: dlprim report [MODEL.onnx]... [-o FILE] [OPTIONS]\n\n"
    "Lists a device's driver and limits, runs the self-test, and times movement, layers and any\n"
    "models against the device's peak rates. It takes a minute or two, and writes one Markdown\n"
    "page to paste into a bug report. The page names no user, machine or folder. A kernel that\n"
    "hangs or crashes the driver is named, and the rest goes on. The exit status is 1 if any\n"
    "step failed.\n";

static bool check_output(const char *output, const text_list *models) {
    const char *extension = strrchr(output, '.');
    bool is_model = extension && strcasecmp(extension, ".onnx") == 0;
    for (int32_t i = 0; i < models->count; i++)
        is_model |= is_same_file(output, models->values[i]);
    return !is_model || FAIL("%s: the report is Markdown, and would overwrite a model", output);
}

static bool write_report(report_run run, const char *output, const char *device, int32_t patience) {
    if (!check_output(output, &run.models))
        return false;
    const bool is_new = access(output, F_OK) != 0;
    run.page = fopen(output, "ab");
    if (!run.page)
        return FAIL("%s: %s", output, strerror(errno));
    const bool good = supervise_report(run, device, patience);
    const bool is_empty = lseek(fileno(run.page), 0, SEEK_END) == 0;
    fclose(run.page); /* Windows cannot remove an open file */
    if (is_new && is_empty)
        remove(output);
    if (good)
        say("wrote %s", output);
    return good;
}

bool report_main(int argc, char **argv) {
    const char *device = NULL;
    const char *output = NULL;
    int32_t patience = USUAL_PATIENCE;
    feed_options feed = {.is_shared = true};
    report_run run = {.page = stdout, .feed = &feed};
    const option_spec options[] = {
        {"output", "FILE", parse_text, &output, "where to write the page; by default standard output"},
        {"device", "ID", parse_text, &device, "auto (the default), opencl, opencl:N or cpu"},
        dim_option(&feed),
        {"patience", "N", parse_count, &patience, "seconds before a kernel counts as hung (default 90)"},
        verbose_option,
        {0},
    };
    parse_command(argc, argv, &(command_spec){help, options, .operands = &run.models});
    const bool good =
        output ? write_report(run, output, device, patience) : supervise_report(run, device, patience);
    free(run.models.values);
    release_feed_options(&feed);
    return good;
}
