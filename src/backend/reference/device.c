#include "backend/reference/reference.h"

#include "base/error.h"
#include "primitive/host.h"

#include <stdio.h>
#include <stdlib.h>

static void destroy(dlpi_device *device) {
    free(device);
}

static dlp_status fork_device(const dlpi_device *original, int32_t threads, dlpi_device **device) {
    (void)original, (void)threads;
    return dlpi_reference_open(device);
}

static const backend_table reference_backend = {
    .memory = &dlpi_host_memory,
    .fork = fork_device,
    .destroy = destroy,
    .prepare_map = dlpi_reference_map,
    .prepare_gather = dlpi_reference_indexing,
    .prepare_scatter = dlpi_reference_indexing,
    .prepare_reduce = dlpi_reference_reduce,
    .prepare_pool = dlpi_reference_pool,
    .prepare_attention = dlpi_reference_attention,
    .prepare_gather_sum = dlpi_reference_gather_sum,
    .prepare_suppression = dlpi_reference_suppression,
    .prepare_compaction = dlpi_reference_compaction,
    .prepare_wide_gemm = dlpi_reference_wide_gemm,
    .prepare_recurrence = dlpi_reference_recurrence,
    .prepare_remap = dlpi_reference_remap,
    .prepare_resample = dlpi_reference_resample,
    .prepare_gemm = dlpi_reference_gemm,
    .prepare_packing = dlpi_reference_packing,
    .prepare_ceiling = dlpi_reference_ceiling,
};

void dlpi_reference_describe(dlp_device_info *info) {
    dlpi_host_describe(DLP_BACKEND_REFERENCE, info);
    snprintf(info->name, sizeof info->name, "scalar reference");
}

dlp_status dlpi_reference_open(dlpi_device **device) {
    *device = calloc(1, sizeof **device);
    if (!*device)
        return NO_HOST_MEMORY("a device");
    (*device)->backend = &reference_backend;
    dlpi_reference_describe(&(*device)->info);
    return DLP_OK;
}
