#include "support/expect.h"

#include <check.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With a message this stays under the 4 KB that Check can report. */
static char description[2560];

static void append_list(const char *format, va_list arguments) {
    const size_t length = strlen(description);
    vsnprintf(description + length, sizeof description - length, format, arguments);
}

PRINTF_FORMAT(1, 2) static void append(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(format, arguments);
    va_end(arguments);
}

void describe_case(const char *format, ...) {
    append("\n    ");
    va_list arguments;
    va_start(arguments, format);
    append_list(format, arguments);
    va_end(arguments);
}

void describe_ints(const char *name, const int64_t *values, int32_t count) {
    append(" %s=", name);
    for (int32_t i = 0; i < count; i++)
        append("%s%" PRId64, i ? "," : "", values[i]);
}

const char *case_description(void) {
    return description;
}

void forget_case(void) {
    description[0] = '\0';
}

void fail_at(source_line where, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    _ck_assert_failed(where.file, where.line, "Failed", "%s%s", message, description);
    abort();
}

void expect_ok(source_line where, const char *call, dlp_status status) {
    if (status != DLP_OK)
        fail_at(where, "%s gave \"%s\": %s", call, dlp_status_name(status), dlp_last_error());
}

void expect_failure(source_line where, const char *call, dlp_status status, dlp_status wanted,
                    const char *const *words) {
    const char *message = status == DLP_OK ? "" : dlp_last_error();
    if (status != wanted)
        fail_at(where, "wanted \"%s\", got \"%s\" (%s) from %s", dlp_status_name(wanted),
                dlp_status_name(status), message, call);
    for (; *words; words++)
        if (!strstr(message, *words))
            fail_at(where, "the message \"%s\" does not mention \"%s\"", message, *words);
}

void expect_shape(source_line where, dlp_shape shape, dlp_shape wanted) {
    if (shape.rank != wanted.rank ||
        memcmp(shape.dims, wanted.dims, (size_t)shape.rank * sizeof(int64_t)) != 0)
        fail_at(where, "the shape is %s, not %s", dlp_shape_print(shape).text, dlp_shape_print(wanted).text);
}

uint8_t *allocate_bytes(int64_t bytes) {
    uint8_t *memory = calloc((size_t)bytes + 1, 1);
    EXPECT(memory, "no memory for %" PRId64 " bytes", bytes);
    return memory;
}
