/* The self-test, on the device that the environment names. */
#include <dlprim/dlprim.h>

#include <stdio.h>

int main(void) {
    static dlp_selftest_report report;
    dlp_context *context = NULL;
    const bool failed = dlp_context_create(NULL, &context) || dlp_selftest(context, &report);
    printf("%s%s\n", report.text, failed ? dlp_last_error() : "");
    dlp_context_release(context);
    return failed;
}
