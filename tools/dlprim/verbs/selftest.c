#include "job.h"
#include "message.h"
#include "verbs/verbs.h"

#include <stdio.h>

static const char help[] =
    "Usage: dlprim selftest [--device=ID]\n\n"
    "Checks every kernel family on a device against the reference, and prints a report\n"
    "to attach to a bug report. The exit status is 1 if a check fails.\n";

bool selftest_main(int argc, char **argv) {
    const char *device = NULL;
    const option_spec options[] = {
        {"device", "ID", parse_text, &device, "auto (the default), opencl, opencl:N, cpu or reference"},
        verbose_option,
        {0},
    };
    parse_command(argc, argv, &(command_spec){.help = help, .options = options});

    dlp_context *context = NULL;
    if (!open_context(device, &context))
        return false;
    say_fallback(context);
    dlp_selftest_report report;
    const dlp_status status = dlp_selftest(context, &report);
    fputs(report.text, stdout);
    fflush(stdout); /* so that the verdict follows the report when both go to one file */
    const bool passed = ok(status);
    dlp_context_release(context);
    return passed;
}
