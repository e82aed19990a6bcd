/* Buffers over a camera's or a decoder's memory, and the turns that the library takes with their producer. */
#include <dlprim/camera.h>

#include "runtime/runtime.h"

static dlp_status adopt(dlp_context *context, os_external *external, const dlp_import_params *params,
                        dlp_buffer **buffer) {
    dlpi_device *device = context->device;
    const memory_table *table = device->backend->memory;
    dlpi_memory *memory = NULL;
    TRY(table->import(device, external, params, &memory));
    const int64_t usable = memory->bytes;
    if (params->bytes > usable) {
        table->release(device, memory);
        return INVALID("bytes is %" PRId64 ", but %s can use only %" PRId64 " of this buffer", params->bytes,
                       device->info.id, usable);
    }
    memory->bytes = params->bytes ? params->bytes : usable;
    memory->read_only = true;
    TRY(dlpi_buffer_adopt(context, memory, buffer));
    dlp_buffer *made = *buffer;
    made->is_constant = made->is_imported = made->awaits_acquire = context->has_imported = true;
    made->on_release = dlpi_os_external_close;
    made->owner = external;
    return DLP_OK;
}

static dlp_status import(dlp_context *context, int descriptor, void *hardware_buffer, bool is_dma_buf,
                         const dlp_import_params *given, dlp_buffer **buffer) {
    const dlp_import_params params = given ? *given : (dlp_import_params){0};
    TRY(dlpi_check_new_buffer(context, params.bytes, buffer));
    TRY(CHECK_RESERVED(&params));
    if (!is_dma_buf)
        REQUIRE_POINTER(hardware_buffer);
    os_external *external = NULL;
    TRY(dlpi_os_external_open(descriptor, hardware_buffer, &external));
    const dlp_status status = adopt(context, external, &params, buffer);
    if (status != DLP_OK)
        dlpi_os_external_close(external);
    return status;
}

dlp_status dlp_buffer_import_dma_buf(dlp_context *context, int descriptor, const dlp_import_params *params,
                                     dlp_buffer **buffer) {
    return dlpi_within("buffer_import_dma_buf", import(context, descriptor, NULL, true, params, buffer));
}

dlp_status dlp_buffer_import_hardware_buffer(dlp_context *context, struct AHardwareBuffer *hardware_buffer,
                                             const dlp_import_params *params, dlp_buffer **buffer) {
    return dlpi_within("buffer_import_hardware_buffer",
                       import(context, -1, hardware_buffer, false, params, buffer));
}

dlp_status dlpi_check_acquired(const dlp_buffer *buffer) {
    return buffer->awaits_acquire ? INVALID("an imported buffer is used without dlp_buffer_acquire") : DLP_OK;
}

dlp_status dlpi_take_turn(dlp_buffer *buffer, bool acquires) {
    dlpi_device *device = buffer->context->device;
    TRY(device->backend->memory->take_turn(device, buffer->memory, buffer->owner, acquires));
    buffer->awaits_acquire = !acquires;
    buffer->context->has_queued_work = true;
    return DLP_OK;
}

static dlp_status take_checked_turn(dlp_buffer *buffer, bool acquires) {
    REQUIRE_POINTER(buffer);
    if (!buffer->is_imported)
        return INVALID("the buffer is not imported");
    if (buffer->awaits_acquire != acquires)
        return INVALID("the buffer is %s acquired", acquires ? "already" : "not");
    if (buffer->mapping)
        return INVALID("the buffer is mapped");
    if (buffer->context->recording)
        return INVALID("it cannot be recorded in a plan");
    return dlpi_take_turn(buffer, acquires);
}

dlp_status dlp_buffer_acquire(dlp_buffer *buffer) {
    return dlpi_within("buffer_acquire", take_checked_turn(buffer, true));
}

dlp_status dlp_buffer_hand_back(dlp_buffer *buffer, dlp_fence **fence) {
    if (fence)
        *fence = NULL;
    dlp_status status = take_checked_turn(buffer, false);
    if (status == DLP_OK)
        status = fence ? dlp_fence_create(buffer->context, fence) : dlp_private_wait(buffer->context);
    return dlpi_within("buffer_hand_back", status);
}
