#include "message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define EXIT_USAGE 2

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list arguments) {
    fputs("dlprim: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    exit(EXIT_USAGE);
}

bool ok(dlp_status status) {
    return status == DLP_OK || FAIL("%s", dlp_last_error());
}

void show_library_log(void *verbose, dlp_log_level level, const char *message) {
    if (level != DLP_LOG_INFO || (verbose && *(const bool *)verbose))
        say("%s%s", level == DLP_LOG_WARNING ? "warning: " : "", message);
}

void *allocate(int64_t count, size_t size) {
    void *memory = (uint64_t)count <= SIZE_MAX / size ? calloc(count > 0 ? (size_t)count : 1, size) : NULL;
    if (!memory)
        say("out of memory");
    return memory;
}
