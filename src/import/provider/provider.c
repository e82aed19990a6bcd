#include "import/provider/provider.h"

#include "import/provider/claim.h"
#include "import/provider/part.h"
#include "import/provider/run.h"
#include "import/provider/values.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct session_provider {
    OrtEp base;
    const char *name;
    const OrtLogger *logger;
    const char *device, *cache_dir; /* NULL for the default */
    const char *left_out;
    OrtKeyValuePairs *entries;  /* those strings lie in it */
    OrtSessionOptions *options; /* a copy of the session's */
    int32_t threads;
    part_settings settings; /* the first compilation opens its context */
    bool claims_all;
} session_provider;

static const char *get_name(const OrtEp *base) {
    return ((const session_provider *)base)->name;
}

/* ONNX Runtime 1.24 numbers the fused nodes from 0 each time that it asks, and then refuses two of one name.
 * So only the main graph is claimed from, and only once. Subgraphs go with the nodes that own them. */
static OrtStatus *get_capability(OrtEp *base, const OrtGraph *graph, OrtEpGraphSupportInfo *claims) {
    session_provider *self = (session_provider *)base;
    bool is_main = false;
    dlp_status status = dlpi_ort_is_main(graph, &is_main);
    if (status == DLP_OK && is_main && !self->settings.context)
        status =
            dlpi_claim_nodes(graph, self->options, self->left_out, self->logger, claims, &self->claims_all);
    return dlpi_to_ort(status);
}

static void release_parts(OrtEp *base, OrtNodeComputeInfo **parts, size_t count) {
    (void)base;
    for (size_t i = 0; i < count; i++) {
        dlpi_part_release(parts[i]);
        parts[i] = NULL;
    }
}

static void pass_on_log(void *logger, dlp_log_level level, const char *message) {
    dlpi_ort_log(logger,
                 level == DLP_LOG_ERROR     ? ORT_LOGGING_LEVEL_ERROR
                 : level == DLP_LOG_WARNING ? ORT_LOGGING_LEVEL_WARNING
                                            : ORT_LOGGING_LEVEL_VERBOSE,
                 message);
}

static dlp_status open_device(session_provider *self) {
    part_settings *settings = &self->settings;
    if (settings->memory) {
        dlpi_memory_lock(settings->memory);
        const dlp_status status =
            dlpi_memory_open(settings->memory, self->device, self->cache_dir, &settings->context);
        dlpi_memory_unlock(settings->memory);
        return status;
    }
    /* ONNX Runtime's threads spin after each node of its own, so others would have to compete with them. */
    TRY(dlp_context_create(&(dlp_context_options){.device = self->device,
                                                  .cache_dir = self->cache_dir,
                                                  .threads = self->threads,
                                                  .log = pass_on_log,
                                                  .log_user = (void *)self->logger,
                                                  .parallel = self->claims_all ? NULL : dlpi_share_threads},
                           &settings->context));
    const char *reason = dlp_context_fallback_reason(settings->context);
    if (reason)
        dlpi_ort_log(self->logger, ORT_LOGGING_LEVEL_INFO, reason);
    return DLP_OK;
}

static OrtStatus *compile(OrtEp *base, const OrtGraph **graphs, const OrtNode **fused, size_t count,
                          OrtNodeComputeInfo **parts, OrtNode **saved_parts) {
    (void)saved_parts;
    session_provider *self = (session_provider *)base;
    const dlp_status status = self->settings.context ? DLP_OK : open_device(self);
    if (status != DLP_OK)
        return dlpi_to_ort(status);
    for (size_t i = 0; i < count; i++) {
        OrtStatus *failure = dlpi_to_ort(dlpi_part_create(&self->settings, graphs[i], fused[i], &parts[i]));
        if (failure) {
            release_parts(base, parts, i);
            return failure;
        }
    }
    return NULL;
}

static dlp_status read_threads(const char *text, int32_t *threads) {
    char *end = NULL;
    const int64_t number = strtoll(text, &end, 10);
    if (end == text || *end || number < 0 || number > INT32_MAX)
        return INVALID("threads '%s' is not a number of threads", text);
    *threads = (int32_t)number;
    return DLP_OK;
}

static dlp_status set_option(session_provider *self, const char *key, const char *value) {
    if (strcmp(key, "device") == 0)
        self->device = *value ? value : NULL;
    else if (strcmp(key, "cache_dir") == 0)
        self->cache_dir = *value ? value : NULL;
    else if (strcmp(key, "leave_out") == 0)
        self->left_out = value;
    else if (strcmp(key, "threads") == 0)
        return read_threads(value, &self->threads);
    else if (strcmp(key, "precision") != 0)
        return INVALID("option '%s' is not device, precision, cache_dir, threads or leave_out", key);
    else if (strcmp(value, "fp16") == 0)
        self->settings.options.precision = DLP_PRECISION_FP16;
    else if (strcmp(value, "fp32") != 0)
        return INVALID("precision '%s' is not fp32 or fp16", value);
    return DLP_OK;
}

/* They are among the session's own entries, after "ep.NAME." in lower case. */
static dlp_status read_options(session_provider *self, const OrtSessionOptions *options) {
    char prefix[64];
    const size_t length = (size_t)snprintf(prefix, sizeof prefix, "ep.%s.", self->name);
    for (char *at = prefix; *at; at++)
        *at = (char)tolower(*at);
    const char *const *keys = NULL;
    const char *const *values = NULL;
    size_t count = 0;
    TRY_ORT(CloneSessionOptions(options, &self->options));
    TRY_ORT(GetSessionOptionsConfigEntries(options, &self->entries));
    dlpi_ort->GetKeyValuePairs(self->entries, &keys, &values, &count);
    for (size_t i = 0; i < count; i++)
        if (strncmp(keys[i], prefix, length) == 0)
            TRY(set_option(self, keys[i] + length, values[i]));
    return DLP_OK;
}

dlp_status dlpi_provider_create(const char *name, device_memory *memory, const OrtSessionOptions *options,
                                const OrtLogger *logger, OrtEp **provider) {
    *provider = NULL;
    session_provider *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("the provider");
    *made = (session_provider){
        {INTERFACE_VERSION, get_name, get_capability, compile, .ReleaseNodeComputeInfos = release_parts},
        name,
        logger,
        .left_out = "",
        .settings.memory = memory};
    const dlp_status status = read_options(made, options);
    if (status == DLP_OK)
        *provider = &made->base;
    else
        dlpi_provider_release(&made->base);
    return status;
}

void dlpi_provider_release(OrtEp *provider) {
    session_provider *self = (session_provider *)provider;
    if (!self->settings.memory)
        dlp_context_release(self->settings.context);
    dlpi_ort->ReleaseKeyValuePairs(self->entries);
    dlpi_ort->ReleaseSessionOptions(self->options);
    free(self);
}
