#include <dlprim/fence.h>

#include "base/error.h"
#include "runtime/runtime.h"

#include <stdlib.h>

struct dlp_fence {
    dlp_context *context;
    void *mark; /* NULL on a back end whose work is done when its call returns */
};

static const fence_table *fences_of(const dlp_context *context) {
    return context->device->backend->fences;
}

static dlp_status create(dlp_context *context, dlp_fence **fence) {
    REQUIRE_POINTER(fence);
    *fence = NULL;
    REQUIRE_POINTER(context);
    if (context->recording)
        return INVALID("a fence cannot be recorded in a plan");
    dlp_fence *made = calloc(1, sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a fence");
    const dlp_status status =
        fences_of(context) ? fences_of(context)->mark(context->device, &made->mark) : DLP_OK;
    if (status != DLP_OK) {
        free(made);
        return status;
    }
    made->context = context;
    context->holders++;
    *fence = made;
    return DLP_OK;
}

dlp_status dlp_fence_create(dlp_context *context, dlp_fence **fence) {
    return dlpi_within("fence_create", create(context, fence));
}

void dlp_fence_release(dlp_fence *fence) {
    if (!fence)
        return;
    if (fence->mark)
        fences_of(fence->context)->release(fence->context->device, fence->mark);
    dlpi_context_drop(fence->context);
    free(fence);
}

dlp_status dlp_fence_wait(const dlp_fence *fence) {
    if (!fence)
        return INVALID("fence_wait: fence is NULL");
    return fence->mark ? dlpi_within("fence_wait",
                                     fences_of(fence->context)->wait(fence->context->device, fence->mark))
                       : DLP_OK;
}

static dlp_status check(const dlp_fence *fence, const dlp_buffer *buffer, int64_t offset, const void *data,
                        int64_t bytes) {
    REQUIRE_POINTER(fence);
    TRY(dlpi_check_transfer(buffer, offset, data, bytes));
    return buffer->context == fence->context ? DLP_OK : INVALID("the fence belongs to another context");
}

dlp_status dlp_buffer_upload_after(dlp_buffer *buffer, int64_t offset, const void *data, int64_t bytes,
                                   const dlp_fence *fence) {
    TRY(dlpi_within("buffer_upload_after", check(fence, buffer, offset, data, bytes)));
    if (!fence->mark || bytes == 0 || buffer->is_constant)
        return dlp_buffer_upload(buffer, offset, data, bytes);
    TRY(dlpi_within("buffer_upload_after",
                    fences_of(fence->context)
                        ->upload(fence->context->device, fence->mark, buffer->memory, offset, data, bytes)));
    dlpi_clear_suspects(buffer, offset, bytes);
    return DLP_OK;
}

dlp_status dlp_buffer_download_after(dlp_buffer *buffer, int64_t offset, void *data, int64_t bytes,
                                     const dlp_fence *fence) {
    TRY(dlpi_within("buffer_download_after", check(fence, buffer, offset, data, bytes)));
    if (!fence->mark || bytes == 0)
        return dlp_buffer_download(buffer, offset, data, bytes);
    TRY(dlpi_within("buffer_download_after", dlpi_check_readable(buffer, offset, bytes, fence->mark)));
    return dlpi_within("buffer_download_after", fences_of(fence->context)
                                                    ->download(fence->context->device, fence->mark,
                                                               buffer->memory, offset, data, bytes));
}
