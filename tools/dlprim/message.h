/* What the tool says on standard error. The code that finds a failure prints it, once, and returns false. */
#ifndef TOOL_MESSAGE_H
#define TOOL_MESSAGE_H

#include "os/os.h"

#include <dlprim/dlprim.h>

#define PRINTF_LIKE PRINTF_FORMAT(1, 2)

/* Prints one line, after the tool's name, with control characters escaped. */
PRINTF_LIKE void say(const char *format, ...);

const char *last_said(void);

/* Says why and is false: `return FAIL("%s is empty", path);`. */
#define FAIL(...) (say(__VA_ARGS__), false)

/* Says why and exits with 2. Only for use before any work has begun. */
PRINTF_LIKE _Noreturn void usage_error(const char *format, ...);

/* Whether a library call succeeded; if not, prints the library's message. */
bool ok(dlp_status status);

/* A dlp_log_callback that shows warnings and errors, and the rest too if `verbose` points to a true bool. */
void show_library_log(void *verbose, dlp_log_level level, const char *message);

/* Zeroed memory for the tool's own bookkeeping, or NULL after saying so. */
void *allocate(int64_t count, size_t size);

/* Makes room for one more element in a list of `count` that only ever grew this way. On failure it says so,
 * and returns NULL with the list left as it was. */
void *grow(void *list, int32_t count, size_t size);

#endif
