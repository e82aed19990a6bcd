/* Runs a report's steps in a child process, which a driver may crash or hang without harm to the page. */
#ifndef TOOL_REPORT_SUPERVISOR_H
#define TOOL_REPORT_SUPERVISOR_H

#include "report/steps.h"

/* `run` has its page and models. A step is taken for hung after `patience` seconds without a new kernel.
 * False, after saying why, if any step failed. */
bool supervise_report(report_run run, const char *device, int32_t patience);

#endif
