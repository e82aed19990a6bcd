#include "json.h"

#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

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
    if (key) {
        put_quoted(key);
        fputs(": ", stdout);
    }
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

void json_shape(json_writer *json, const char *key, dlp_shape shape) {
    json_open(json, key, '[');
    for (int32_t axis = 0; axis < shape.rank; axis++)
        json_integer(json, NULL, shape.dims[axis]);
    json_close(json, ']');
}

void json_device(json_writer *json, const dlp_device_info *device) {
    json_string(json, "device", device->id);
    json_string(json, "device_name", device->name);
    json_string(json, "backend", dlp_backend_name(device->backend));
    json_string(json, "schedule", device->schedule);
}

void json_costs(json_writer *json, int64_t launches, dlp_stats stats) {
    json_integer(json, "launches", launches);
    json_string(json, "refused_kernel", stats.refused_kernel);
    json_integer(json, "programs_compiled", stats.programs_compiled);
    json_integer(json, "programs_loaded", stats.programs_loaded);
    json_integer(json, "peak_device_bytes", stats.peak_device_bytes);
}
