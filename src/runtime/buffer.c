#include "runtime/runtime.h"

#include "base/error.h"

#include <stdlib.h>

static const memory_table *memory_of(const dlp_context *context) {
    return context->device->backend->memory;
}

dlp_status dlpi_buffer_adopt(dlp_context *context, dlpi_memory *memory, dlp_buffer **buffer) {
    *buffer = malloc(sizeof **buffer);
    if (!*buffer) {
        memory_of(context)->release(context->device, memory);
        return NO_HOST_MEMORY("a buffer");
    }
    **buffer = (dlp_buffer){.context = context, .memory = memory, .holders = 1};
    context->holders++;
    return DLP_OK;
}

dlp_status dlpi_check_new_buffer(const dlp_context *context, int64_t bytes, dlp_buffer **buffer) {
    REQUIRE_POINTER(buffer);
    *buffer = NULL;
    REQUIRE_POINTER(context);
    if (bytes < 0)
        return INVALID("size %" PRId64 " is negative", bytes);
    return DLP_OK;
}

static dlp_status create(dlp_context *context, int64_t bytes, bool for_mapping, dlp_buffer **buffer) {
    TRY(dlpi_check_new_buffer(context, bytes, buffer));
    const dlp_device_info *info = &context->device->info;
    if (bytes > info->max_buffer_bytes)
        return FAIL(DLP_OUT_OF_MEMORY,
                    "%" PRId64 " bytes is more than the %" PRId64 " that one buffer on %s can hold", bytes,
                    info->max_buffer_bytes, info->id);
    dlpi_memory *memory = NULL;
    TRY(memory_of(context)->allocate(context->device, bytes, for_mapping, &memory));
    return dlpi_buffer_adopt(context, memory, buffer);
}

dlp_status dlp_buffer_create(dlp_context *context, int64_t bytes, dlp_buffer **buffer) {
    return dlpi_within("buffer_create", create(context, bytes, true, buffer));
}

dlp_status dlp_buffer_create_for_kernels(dlp_context *context, int64_t bytes, dlp_buffer **buffer) {
    return dlpi_within("buffer_create", create(context, bytes, false, buffer));
}

static dlp_status wrap(dlp_context *context, void *memory, int64_t bytes, dlp_buffer **buffer) {
    TRY(dlpi_check_new_buffer(context, bytes, buffer));
    if (bytes > 0)
        REQUIRE_POINTER(memory);
    if ((uint64_t)bytes > SIZE_MAX / 2 || bytes > INT64_C(1) << 56)
        return INVALID("%" PRId64 " bytes is more than a process can address", bytes);
    dlpi_memory *wrapped = NULL;
    TRY(memory_of(context)->wrap_host(context->device, memory, bytes, &wrapped));
    return dlpi_buffer_adopt(context, wrapped, buffer);
}

dlp_status dlp_buffer_wrap(dlp_context *context, void *memory, int64_t bytes, dlp_buffer **buffer) {
    return dlpi_within("buffer_wrap", wrap(context, memory, bytes, buffer));
}

void dlp_buffer_retain(dlp_buffer *buffer) {
    if (buffer)
        buffer->holders++;
}

void dlp_buffer_release(dlp_buffer *buffer) {
    if (!buffer || --buffer->holders > 0)
        return;
    dlp_context *context = buffer->context;
    if (buffer->mapping && dlp_buffer_unmap(buffer) != DLP_OK)
        context->mapped_buffers--;
    if (buffer->is_imported && !buffer->awaits_acquire)
        dlpi_take_turn(buffer, false);
    if (buffer->is_window)
        free(buffer->memory);
    else
        memory_of(context)->release(context->device, buffer->memory);
    if (buffer->on_release)
        dlpi_end_loan(buffer);
    dlpi_suspects_free(&buffer->suspects);
    free(buffer);
    dlpi_context_drop(context);
}

int64_t dlp_buffer_size(const dlp_buffer *buffer) {
    return buffer ? buffer->memory->bytes : 0;
}

dlp_context *dlp_buffer_context(const dlp_buffer *buffer) {
    return buffer ? buffer->context : NULL;
}

/* Some drivers forbid the host's commands on an import. */
static dlp_status check_reachable(const dlp_buffer *buffer) {
    REQUIRE_POINTER(buffer);
    if (buffer->is_imported && buffer->memory->handle)
        return FAIL(DLP_UNSUPPORTED,
                    "on OpenCL only operators, such as dlp_copy, can use an imported buffer");
    return dlpi_check_acquired(buffer);
}

dlp_status dlpi_check_transfer(const dlp_buffer *buffer, int64_t offset, const void *data, int64_t bytes) {
    TRY(check_reachable(buffer));
    if (buffer->mapping)
        return INVALID("the buffer is mapped");
    if (offset < 0 || bytes < 0 || bytes > buffer->memory->bytes - offset)
        return INVALID("%" PRId64 " bytes at offset %" PRId64 " do not lie inside a buffer of %" PRId64,
                       bytes, offset, buffer->memory->bytes);
    if (bytes > 0)
        REQUIRE_POINTER(data);
    return DLP_OK;
}

static dlp_status check_upload(const dlp_buffer *buffer, int64_t offset, const void *data, int64_t bytes) {
    TRY(dlpi_check_transfer(buffer, offset, data, bytes));
    return buffer->is_constant ? INVALID("the buffer is read-only") : DLP_OK;
}

dlp_status dlp_buffer_upload(dlp_buffer *buffer, int64_t offset, const void *data, int64_t bytes) {
    dlp_status status = check_upload(buffer, offset, data, bytes);
    if (status == DLP_OK && bytes > 0)
        status =
            memory_of(buffer->context)->upload(buffer->context->device, buffer->memory, offset, data, bytes);
    if (status == DLP_OK)
        dlpi_clear_suspects(buffer, offset, bytes);
    return dlpi_within("buffer_upload", status);
}

dlp_status dlp_buffer_download(dlp_buffer *buffer, int64_t offset, void *data, int64_t bytes) {
    dlp_status status = dlpi_check_transfer(buffer, offset, data, bytes);
    if (status == DLP_OK)
        status = dlpi_check_readable(buffer, offset, bytes, NULL);
    if (status == DLP_OK && bytes > 0)
        status = dlpi_note_wait(buffer->context,
                                memory_of(buffer->context)
                                    ->download(buffer->context->device, buffer->memory, offset, data, bytes));
    return dlpi_within("buffer_download", status);
}

static dlp_status map(dlp_buffer *buffer, dlp_map_access access, void **data) {
    REQUIRE_POINTER(data);
    *data = NULL;
    TRY(check_reachable(buffer));
    if ((uint32_t)access > DLP_MAP_OVERWRITE)
        return INVALID("access %" PRId32 " is not a dlp_map_access", (int32_t)access);
    if (buffer->mapping)
        return INVALID("the buffer is already mapped");
    if (buffer->is_constant && access != DLP_MAP_READ)
        return INVALID("the buffer is read-only");
    if (access != DLP_MAP_OVERWRITE)
        TRY(dlpi_check_readable(buffer, 0, buffer->memory->bytes, NULL));
    /* An empty buffer still gets a pointer that memcpy and fread accept. */
    void *mapping = buffer;
    if (buffer->memory->bytes > 0)
        TRY(dlpi_note_wait(
            buffer->context,
            memory_of(buffer->context)->map(buffer->context->device, buffer->memory, access, &mapping)));
    dlpi_clear_suspects(buffer, 0, buffer->memory->bytes);
    *data = buffer->mapping = mapping;
    buffer->context->mapped_buffers++;
    return DLP_OK;
}

dlp_status dlp_buffer_map(dlp_buffer *buffer, dlp_map_access access, void **data) {
    return dlpi_within("buffer_map", map(buffer, access, data));
}

static dlp_status unmap(dlp_buffer *buffer) {
    REQUIRE_POINTER(buffer);
    if (!buffer->mapping)
        return INVALID("the buffer is not mapped");
    if (buffer->memory->bytes > 0)
        TRY(memory_of(buffer->context)->unmap(buffer->context->device, buffer->memory, buffer->mapping));
    buffer->mapping = NULL;
    buffer->context->has_queued_work = true;
    buffer->context->mapped_buffers--;
    return DLP_OK;
}

dlp_status dlp_buffer_unmap(dlp_buffer *buffer) {
    return dlpi_within("buffer_unmap", unmap(buffer));
}
