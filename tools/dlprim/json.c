#include "json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* The length of the well-formed multi-byte UTF-8 sequence at `text`, or 0. */
static size_t utf8_length(const uint8_t *text) {
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*text < 0xC0 || *text >= 0xF8)
        return 0;
    size_t length = 2U + (*text >= 0xE0) + (*text >= 0xF0);
    uint32_t code = *text & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= smallest[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

/* File and device names are arbitrary bytes, so what is not UTF-8 is escaped as if it were Latin-1. */
static void put_quoted(const char *value) {
    putchar('"');
    for (const uint8_t *at = (const uint8_t *)value; *at;) {
        size_t length = utf8_length(at);
        if (length)
            fwrite(at, 1, length, stdout);
        else if (*at == '"' || *at == '\\')
            printf("\\%c", *at);
        else if (*at < ' ' || *at > '~')
            printf("\\u%04x", *at);
        else
            putchar(*at);
        at += length ? length : 1;
    }
    putchar('"');
}

static void begin_value(json_writer *json, const char *key) {
    if (json->needs_comma)
        fputs(", ", stdout);
    json->needs_comma = true;
    if (key)
        printf("\"%s\": ", key);
}

void json_open(json_writer *json, const char *key, char bracket) {
    begin_value(json, key);
    putchar(bracket);
    json->depth++;
    json->needs_comma = false;
}

void json_close(json_writer *json, char bracket) {
    putchar(bracket);
    json->needs_comma = true;
    if (--json->depth == 0)
        putchar('\n');
}

void json_string(json_writer *json, const char *key, const char *value) {
    begin_value(json, key);
    if (value)
        put_quoted(value);
    else
        fputs("null", stdout);
}

void json_integer(json_writer *json, const char *key, int64_t value) {
    begin_value(json, key);
    printf("%" PRId64, value);
}

void json_number(json_writer *json, const char *key, double value) {
    begin_value(json, key);
    if (isfinite(value))
        printf("%.6g", value);
    else
        fputs("null", stdout);
}

void json_bool(json_writer *json, const char *key, bool value) {
    begin_value(json, key);
    fputs(value ? "true" : "false", stdout);
}

void json_device(json_writer *json, const dlp_device_info *device) {
    json_string(json, "device", device->id);
    json_string(json, "device_name", device->name);
    json_string(json, "backend", dlp_backend_name(device->backend));
    json_string(json, "schedule", device->schedule);
}
