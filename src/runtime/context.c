#include "runtime/runtime.h"

#include "backend/cpu/cpu.h"
#include "backend/opencl/opencl.h"
#include "backend/reference/reference.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/os/os.h"
#include "base/paths.h"
#include "runtime/launch_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *or_environment(const char *value, const char *variable) {
    return value && *value ? value : dlpi_os_environment(variable);
}

static dlp_status resolve_count(int32_t *count, const char *name, const char *variable, int32_t most) {
    const char *text = *count ? NULL : dlpi_os_environment(variable);
    char *end = NULL;
    const int64_t value = text ? strtoll(text, &end, 10) : *count;
    if (text && (*end || value < 0 || value > most))
        return INVALID("%s '%s' is not a number from 0 to %" PRId32, variable, text, most);
    if (value < 0 || value > most)
        return INVALID("%s %" PRId64 " is outside 0 to %" PRId32, name, value, most);
    *count = (int32_t)value;
    return DLP_OK;
}

static dlp_status check_threads(int32_t threads) {
    return threads < 0 || threads > CPU_MAX_THREADS
               ? INVALID("threads %" PRId32 " is outside 0 to %d", threads, CPU_MAX_THREADS)
               : DLP_OK;
}

dlp_status dlpi_resolve_options(const dlp_context_options *given, dlp_context_options *options) {
    *options = given ? *given : (dlp_context_options){0};
    options->device = or_environment(options->device, "DLPRIM_DEVICE");
    options->schedule = or_environment(options->schedule, "DLPRIM_SCHEDULE");
    options->cpu = or_environment(options->cpu, "DLPRIM_CPU");
    options->cache_dir = or_environment(options->cache_dir, "DLPRIM_CACHE_DIR");
    options->shipped_cache_dir = or_environment(options->shipped_cache_dir, "DLPRIM_SHIPPED_CACHE_DIR");
    options->opencl_library = or_environment(options->opencl_library, "DLPRIM_OPENCL_LIBRARY");
    options->paths = or_environment(options->paths, "DLPRIM_PATHS");

    /* A misspelt option is an error even on a device that would not have used it. */
    TRY(CHECK_RESERVED(options));
    TRY(resolve_count(&options->threads, "threads", "DLPRIM_THREADS", CPU_MAX_THREADS));
    if (options->cache_max_bytes < 0)
        return INVALID("cache_max_bytes %" PRId64 " is negative", options->cache_max_bytes);
    TRY(resolve_count(&options->build_threads, "build_threads", "DLPRIM_BUILD_THREADS",
                      OPENCL_MAX_BUILD_THREADS));
    TRY(resolve_count(&options->launch_items, "launch_items", "DLPRIM_LAUNCH_ITEMS",
                      OPENCL_MAX_LAUNCH_ITEMS));
    TRY(resolve_count(&options->flush_launches, "flush_launches", "DLPRIM_FLUSH_LAUNCHES",
                      OPENCL_MAX_FLUSH_LAUNCHES));
    TRY(dlpi_parse_paths(options->paths, &(path_choice){0}));
    if ((uint32_t)options->priority > DLP_PRIORITY_HIGH)
        return INVALID("priority %" PRId32 " is not a dlp_priority", (int32_t)options->priority);
    TRY(dlpi_opencl_check_schedule(options->schedule));
    return dlpi_cpu_check_level(options->cpu);
}

/* The N of "opencl:N", 0 for "opencl", or -1. */
static int32_t opencl_index(const char *device) {
    static const char prefix[] = "opencl:";
    if (strcmp(device, "opencl") == 0)
        return 0;
    if (strncmp(device, prefix, strlen(prefix)) != 0)
        return -1;
    const char *digits = device + strlen(prefix);
    const size_t length = strspn(digits, "0123456789");
    return length >= 1 && length <= 9 && !digits[length] ? (int32_t)strtol(digits, NULL, 10) : -1;
}

static dlp_status open_device(const dlp_context_options *options, dlpi_device **device, char *fallback_reason,
                              size_t capacity) {
    const char *name = options->device ? options->device : "auto";
    if (strcmp(name, "reference") == 0)
        return dlpi_reference_open(device);
    if (strcmp(name, "auto") == 0) {
        if (dlpi_opencl_open(options, OPENCL_BEST_GPU, device) == DLP_OK)
            return DLP_OK;
        snprintf(fallback_reason, capacity, "%s", dlp_last_error());
        return dlpi_cpu_open(options, device);
    }
    if (strcmp(name, "cpu") == 0)
        return dlpi_cpu_open(options, device);
    if (opencl_index(name) < 0)
        return INVALID("device '%s' is not one of auto, opencl, opencl:N, cpu and reference", name);
    return dlpi_opencl_open(options, opencl_index(name), device);
}

static void warn(const dlp_context_options *options, const char *consequence) {
    dlp_private_prefix_error("%s", consequence);
    if (options->log)
        options->log(options->log_user, DLP_LOG_WARNING, dlp_last_error());
}

/* Other devices have nothing to store until they are tuned. */
static void open_cache(const dlp_context_options *options, dlpi_device *device) {
    if (dlpi_cache_open(options, &device->cache) != DLP_OK)
        warn(options, "the shipped cache is not used");
    if (device->info.backend == DLP_BACKEND_OPENCL && !options->no_disk_cache &&
        dlpi_cache_make_folder(&device->cache) != DLP_OK)
        warn(options, "programs are not cached on disk");
}

static dlp_status take_device(dlpi_device *device, dlp_context **context) {
    *context = calloc(1, sizeof **context);
    if (!*context) {
        device->backend->destroy(device);
        return NO_HOST_MEMORY("a context");
    }
    device->stats.last_kernel = "";
    (*context)->device = device;
    (*context)->holders = 1;
    return DLP_OK;
}

dlp_status dlpi_context_adopt(const dlp_context_options *options, dlpi_device *device,
                              dlp_context **context) {
    TRY(take_device(device, context));
    open_cache(options, device);
    return DLP_OK;
}

dlp_status dlp_private_context_fork(dlp_context *original, int32_t threads, dlp_context **fork) {
    TRY(check_threads(threads));
    dlpi_device *device = NULL;
    TRY(original->device->backend->fork(original->device, threads, &device));
    TRY(take_device(device, fork));
    dlpi_cache_reopen(&original->device->cache, &device->cache);
    memcpy((*fork)->fallback_reason, original->fallback_reason, sizeof original->fallback_reason);
    (*fork)->original = original->original ? original->original : original;
    (*fork)->original->holders++;
    return DLP_OK;
}

static dlp_status create(const dlp_context_options *given, dlp_context **context) {
    REQUIRE_POINTER(context);
    *context = NULL;
    dlp_context_options options;
    TRY(dlpi_resolve_options(given, &options));
    dlpi_device *device = NULL;
    char reason[sizeof(*context)->fallback_reason] = "";
    TRY(open_device(&options, &device, reason, sizeof reason));
    TRY(dlpi_context_adopt(&options, device, context));
    memcpy((*context)->fallback_reason, reason, sizeof reason);
    return DLP_OK;
}

dlp_status dlp_context_create(const dlp_context_options *options, dlp_context **context) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("context_create", create(options, context));
}

static dlp_status list_devices(const dlp_context_options *given, dlp_device_list *list) {
    REQUIRE_POINTER(list);
    memset(list, 0, sizeof *list);
    dlp_context_options options;
    TRY(dlpi_resolve_options(given, &options));
    dlp_device_info cpu;
    TRY(dlpi_cpu_describe(&options, &cpu));
    TRY(dlpi_opencl_list(&options, list));
    list->devices[list->count++] = cpu;
    dlpi_reference_describe(&list->devices[list->count++]);
    return DLP_OK;
}

dlp_status dlp_list_devices(const dlp_context_options *options, dlp_device_list *list) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("list_devices", list_devices(options, list));
}

void dlpi_context_drop(dlp_context *context) {
    while (context && --context->holders == 0) {
        dlp_context *original = context->original;
        dlpi_launch_cache_clear(context);
        dlpi_fault_log_free(&context->faults);
        dlpi_cache_close(&context->device->cache);
        dlpi_block_cache_close(&context->device->freed);
        context->device->backend->destroy(context->device);
        free(context->tunings.own.entries);
        free(context->tunings.shipped.entries);
        free(context);
        context = original;
    }
}

void dlp_context_release(dlp_context *context) {
    if (!context)
        return;
    /* An open recording holds the context, and nobody is left to end it. */
    dlp_plan_release(context->recording);
    context->recording = NULL;
    context->is_released = true;
    dlp_finish(context);
    dlpi_poll_loans(context, true);
    dlpi_block_cache_close(&context->device->freed);
    dlpi_context_drop(context);
}

const dlp_device_info *dlp_context_device(const dlp_context *context) {
    return context ? &context->device->info : NULL;
}

const char *dlp_context_fallback_reason(const dlp_context *context) {
    return context && context->fallback_reason[0] ? context->fallback_reason : NULL;
}

dlp_status dlp_private_wait(dlp_context *context) {
    dlpi_device *device = context->device;
    return dlpi_note_wait(context, device->backend->finish ? device->backend->finish(device) : DLP_OK);
}

void dlp_private_set_build_policy(dlp_context *context, build_policy policy) {
    context->device->policy = policy;
}

dlp_status dlp_finish(dlp_context *context) {
    if (!context)
        return INVALID("finish: context is NULL");
    const dlp_status status = dlp_private_wait(context);
    return dlpi_within("finish", status == DLP_OK ? dlpi_report_new_fault(context) : status);
}

dlp_stats dlp_context_stats(const dlp_context *context) {
    if (!context)
        return (dlp_stats){.last_kernel = ""};
    dlp_stats stats = context->device->stats;
    stats.device_bytes = context->device->bytes;
    stats.peak_device_bytes = context->device->peak_bytes;
    return stats;
}
