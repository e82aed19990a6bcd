/* Writes one JSON object to standard output, on one line. `key` is NULL for the root and inside an array. */
#ifndef TOOL_JSON_H
#define TOOL_JSON_H

#include <dlprim/dlprim.h>

typedef struct json_writer {
    int32_t depth;
    bool needs_comma;
} json_writer;

/* `bracket` is that of an object or of an array. */
void json_open(json_writer *json, const char *key, char bracket);
void json_close(json_writer *json, char bracket);

void json_string(json_writer *json, const char *key, const char *value); /* NULL gives null */
void json_integer(json_writer *json, const char *key, int64_t value);
void json_number(json_writer *json, const char *key, double value); /* null unless finite */
void json_bool(json_writer *json, const char *key, bool value);
void json_shape(json_writer *json, const char *key, dlp_shape shape);

/* The members that name a device, the same in every report. */
void json_device(json_writer *json, const dlp_device_info *device);

/* The members that count one run's launches, and a context's programs and memory. */
void json_costs(json_writer *json, int64_t launches, dlp_stats stats);

#endif
