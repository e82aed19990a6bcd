#include "json.h"
#include "message.h"
#include "options.h"
#include "verbs/verbs.h"

#include <inttypes.h>
#include <stdio.h>

#define BYTES_PER_GIB 1073741824.0

static const char help[] = "Usage: dlprim devices [--json]\n\n"
                           "Lists the OpenCL devices, best first, then cpu and reference.\n"
                           "The first column is what --device takes.\n";

static void print_detail(const char *label, const char *value) {
    if (*value)
        printf("%-11s%s: %s\n", "", label, value);
}

static void print_paths(const char *label, uint32_t paths) {
    if (!paths)
        return;
    printf("%-11s%s:", "", label);
    for (uint32_t path = 1; path <= paths; path *= 2)
        if (paths & path)
            printf(" %s", dlp_path_name((dlp_path)path));
    putchar('\n');
}

static void json_paths(json_writer *json, const char *key, uint32_t paths) {
    json_open(json, key, '[');
    for (uint32_t path = 1; path <= paths; path *= 2)
        if (paths & path)
            json_string(json, NULL, dlp_path_name((dlp_path)path));
    json_close(json, ']');
}

static void print_text(const dlp_device_list *list) {
    for (int32_t i = 0; i < list->count; i++) {
        const dlp_device_info *device = &list->devices[i];
        printf("%-11s%s%s\n", device->id, device->name, device->is_gpu ? " (GPU)" : "");
        if (device->backend == DLP_BACKEND_REFERENCE)
            continue;
        print_detail("family", device->family);
        print_detail("platform", device->platform);
        print_detail("driver", device->driver);
        print_detail("schedule", device->schedule);
        print_paths("paths that are on", device->usual_paths);
        print_paths("paths that are off", device->paths & ~device->usual_paths);
        printf("%-11scompute units: %" PRId32 "\n", "", device->compute_units);
        printf("%-11smemory: %.1f GiB%s, at most %.1f GiB in one buffer\n", "",
               (double)device->memory_bytes / BYTES_PER_GIB,
               device->shares_host_memory ? " shared with the host" : "",
               (double)device->max_buffer_bytes / BYTES_PER_GIB);
    }
    if (*list->note)
        printf("\n%s: %s\n", list->devices[0].backend == DLP_BACKEND_OPENCL ? "Note" : "No OpenCL device",
               list->note);
}

static void print_json(const dlp_device_list *list) {
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_open(&json, "devices", '[');
    for (int32_t i = 0; i < list->count; i++) {
        const dlp_device_info *device = &list->devices[i];
        json_open(&json, NULL, '{');
        json_device(&json, device);
        json_string(&json, "family", device->family);
        json_string(&json, "platform", device->platform);
        json_string(&json, "driver", device->driver);
        json_bool(&json, "is_gpu", device->is_gpu);
        json_bool(&json, "shares_host_memory", device->shares_host_memory);
        json_integer(&json, "compute_units", device->compute_units);
        json_integer(&json, "memory_bytes", device->memory_bytes);
        json_integer(&json, "max_buffer_bytes", device->max_buffer_bytes);
        json_bool(&json, "has_float16", device->has_float16);
        json_bool(&json, "has_float64", device->has_float64);
        json_bool(&json, "has_int64", device->has_int64);
        json_bool(&json, "rounds_division", device->rounds_division);
        json_paths(&json, "paths", device->paths);
        json_paths(&json, "usual_paths", device->usual_paths);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_string(&json, "note", *list->note ? list->note : NULL);
    json_close(&json, '}');
}

bool devices_main(int argc, char **argv) {
    bool json = false;
    const option_spec options[] = {{"json", NULL, parse_flag, &json, "print the list as JSON"}, {0}};
    parse_command(argc, argv, &(command_spec){.help = help, .options = options});

    dlp_device_list list;
    if (!ok(dlp_list_devices(NULL, &list)))
        return false;
    (json ? print_json : print_text)(&list);
    return true;
}
