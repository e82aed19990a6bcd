/* A check of every kernel family on a device, against the scalar reference. */
#ifndef DLPRIM_SELFTEST_H
#define DLPRIM_SELFTEST_H

#include <dlprim/context.h>

DLP_BEGIN_DECLS

typedef struct dlp_selftest_report {
    int32_t passed, failed;
    char text[16384]; /* the library, device, driver and schedule, then a line for each check */
} dlp_selftest_report;

/* Blocks until done, which takes under a minute. A check that gives a wrong result or an error does not stop
 * the others; the status is then DLP_DEVICE_ERROR, and the report is complete all the same. */
DLP_API dlp_status dlp_selftest(dlp_context *context, dlp_selftest_report *report);

DLP_END_DECLS

#endif
