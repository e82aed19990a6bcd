#include "message.h"

#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_USAGE 2
#define MAX_MESSAGE_BYTES 16384

static char line[MAX_MESSAGE_BYTES];

const char *last_said(void) {
    return line;
}

PRINTF_FORMAT(1, 0) static void say_list(const char *format, va_list arguments) {
    vsnprintf(line, sizeof line, format, arguments);
    fputs("dlprim: ", stderr);
    put_escaped(stderr, line, "");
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
    if (level == DLP_LOG_INFO && !(verbose && *(const bool *)verbose))
        return;
    fputs(level == DLP_LOG_WARNING ? "dlprim: warning: " : "dlprim: ", stderr);
    put_escaped(stderr, message, "\n\t"); /* a compiler's log has many lines */
    fputc('\n', stderr);
}

void *allocate(int64_t count, size_t size) {
    void *memory = (uint64_t)count <= SIZE_MAX / size ? calloc(count > 0 ? (size_t)count : 1, size) : NULL;
    if (!memory)
        say("out of memory");
    return memory;
}

void *grow(void *list, int32_t count, size_t size) {
    const bool is_full = (count & (count - 1)) == 0; /* the room doubles at each power of two */
    if (!is_full)
        return list;
    void *grown = allocate(2 * (int64_t)count, size);
    if (grown && count > 0) {
        memcpy(grown, list, (size_t)count * size);
        free(list);
    }
    return grown;
}
