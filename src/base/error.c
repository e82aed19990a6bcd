#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[DLPI_MESSAGE_BYTES];

void dlp_private_set_error(const char *format, ...) {
    /* An argument may be the current message. */
    char text[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

void dlp_private_prefix_error(const char *format, ...) {
    char prefix[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    dlp_private_set_error("%s: %s", prefix, message);
}

const char *dlp_last_error(void) {
    return message;
}

const char *dlp_status_name(dlp_status status) {
    switch (status) {
    case DLP_OK:
        return "ok";
    case DLP_INVALID_ARGUMENT:
        return "invalid argument";
    case DLP_UNSUPPORTED:
        return "unsupported";
    case DLP_OUT_OF_MEMORY:
        return "out of memory";
    case DLP_NO_DEVICE:
        return "no such device";
    case DLP_DEVICE_ERROR:
        return "device error";
    case DLP_CANCELLED:
        return "cancelled";
    case DLP_OVERFLOW:
        return "float16 overflow";
    }
    return "unknown status";
}

const char *dlp_version(void) {
    return DLPRIM_VERSION;
}
