#include "primitive/host.h"

#include "base/error.h"
#include "base/integer.h"
#include "base/os/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Freed blocks take at most one part in so many of the memory. */
#define FREED_SHARE 32

static dlp_status wrap_host(dlpi_device *device, void *host, int64_t bytes, dlpi_memory **memory) {
    (void)device;
    *memory = malloc(sizeof **memory);
    if (!*memory)
        return NO_HOST_MEMORY("a buffer");
    **memory =
        (dlpi_memory){.bytes = bytes, .host = host, .origin = (int64_t)(uintptr_t)host, .borrowed = true};
    return DLP_OK;
}

/* Freed blocks never take the device past its budget, nor past what it has held before. */
static int64_t room_for_freed(const dlpi_device *device, int64_t new_bytes) {
    const int64_t peak = device->peak_bytes;
    return (device->max_bytes > 0 ? min_i64(peak, device->max_bytes) : peak) - device->bytes - new_bytes;
}

static dlp_status allocate(dlpi_device *device, int64_t bytes, bool for_mapping, dlpi_memory **memory) {
    (void)for_mapping;
    TRY(dlpi_check_budget(device, bytes));
    void *host = dlpi_block_allocate(&device->freed, bytes, room_for_freed(device, bytes));
    if (!host)
        return FAIL(DLP_OUT_OF_MEMORY, "no host memory for a buffer of %" PRId64 " bytes", bytes);
    const dlp_status status = wrap_host(device, host, bytes, memory);
    if (status != DLP_OK) {
        dlpi_os_free(host);
        return status;
    }
    (*memory)->borrowed = false;
    dlpi_count_bytes(device, bytes);
    return DLP_OK;
}

static void release(dlpi_device *device, dlpi_memory *memory) {
    if (!memory->borrowed) {
        dlpi_count_bytes(device, -memory->bytes);
        dlpi_block_free(&device->freed, memory->host, memory->bytes,
                        device->info.max_buffer_bytes / FREED_SHARE);
    }
    free(memory);
}

static void transfer(dlpi_device *device, void *to, const void *from, int64_t bytes) {
    if (device->backend->transfer)
        device->backend->transfer(device, to, from, bytes);
    else
        memmove(to, from, (size_t)bytes);
}

static dlp_status upload(dlpi_device *device, dlpi_memory *memory, int64_t offset, const void *data,
                         int64_t bytes) {
    transfer(device, memory->host + offset, data, bytes);
    return DLP_OK;
}

static dlp_status download(dlpi_device *device, dlpi_memory *memory, int64_t offset, void *data,
                           int64_t bytes) {
    transfer(device, data, memory->host + offset, bytes);
    return DLP_OK;
}

static dlp_status map(dlpi_device *device, dlpi_memory *memory, dlp_map_access access, void **data) {
    (void)device, (void)access;
    *data = memory->host;
    return DLP_OK;
}

static dlp_status unmap(dlpi_device *device, dlpi_memory *memory, void *data) {
    (void)device, (void)memory, (void)data;
    return DLP_OK;
}

static dlp_status import(dlpi_device *device, os_external *external, const dlp_import_params *params,
                         dlpi_memory **memory) {
    const int64_t bytes = external->bytes ? external->bytes : params->bytes;
    if (bytes == 0)
        return INVALID("bytes is 0, but the size of an AHardwareBuffer of this format must be given");
    if (!external->hardware_buffer)
        TRY(dlpi_os_external_map(external));
    TRY(wrap_host(device, NULL, bytes, memory));
    (*memory)->space = external;
    return DLP_OK;
}

/* Each lock of a hardware buffer may give another address. */
static dlp_status take_turn(dlpi_device *device, dlpi_memory *memory, os_external *external, bool acquires) {
    (void)device;
    TRY(dlpi_os_external_read(external, acquires));
    memory->host = acquires ? external->address : NULL;
    return DLP_OK;
}

const memory_table dlpi_host_memory = {allocate, wrap_host, release, upload, download,
                                       map,      unmap,     NULL,    import, take_turn};

void dlpi_host_describe(dlp_backend backend, dlp_device_info *info) {
    *info = (dlp_device_info){.backend = backend, .shares_host_memory = true, .compute_units = 1};
    snprintf(info->id, sizeof info->id, "%s", dlp_backend_name(backend));
    info->memory_bytes = dlpi_os_memory_bytes();
    /* Overcommit would grant more than the machine has, and kill the process when it is touched. */
    info->max_buffer_bytes = min_i64(info->memory_bytes, PTRDIFF_MAX);
}

const char *dlp_backend_name(dlp_backend backend) {
    static const char *const names[] = {"opencl", "cpu", "reference"};
    return (uint32_t)backend < COUNT_OF(names) ? names[backend] : "unknown";
}
