/* A check of every kernel family on a device, against the scalar reference. */
#ifndef DLPRIM_SELFTEST_H
#define DLPRIM_SELFTEST_H

#include <dlprim/context.h>
#include <dlprim/dtype.h>

DLP_BEGIN_DECLS

typedef struct dlp_selftest_report {
    int32_t passed, failed;
    char text[16384]; /* the library, device, driver and schedule, then a line for each check */
} dlp_selftest_report;

/* Blocks until done, which takes under a minute. A check that gives a wrong result or an error does not stop
 * the others; the status is then DLP_DEVICE_ERROR, and the report is complete all the same. */
DLP_API dlp_status dlp_selftest(dlp_context *context, dlp_selftest_report *report);

/* The same one check at a time, for a caller that shows progress. They are numbered from 0. */
DLP_API int32_t dlp_selftest_count(void);

typedef struct dlp_selftest_check {
    const char *name; /* static; empty if there is no such check */
    dlp_dtype dtype;
} dlp_selftest_check;

DLP_API dlp_selftest_check dlp_selftest_describe(int32_t check);

/* A wrong result, or a kernel that needed a fallback, gives DLP_DEVICE_ERROR. *kernel is the static name of
 * the last one launched. It is NULL if there was none, as when a device lacks the 64-bit integers for the
 * check. */
DLP_API dlp_status dlp_selftest_run(dlp_context *context, int32_t check, const char **kernel);

DLP_END_DECLS

#endif
