/* Between any view and dense host data. */
#include "ops/movement.h"

#include "base/error.h"
#include "base/shape.h"

/* Transfers happen at once, even while a plan is being recorded. */
static dlp_status copy_now(const dlp_tensor *input, dlp_tensor *output) {
    dlp_context *context = input->buffer->context;
    dlp_plan *recording = context->recording;
    context->recording = NULL;
    const dlp_status status = dlpi_move(dlpi_keep, context, input, "", output);
    context->recording = recording;
    return status;
}

static dlp_status check_transfer(const dlp_tensor *tensor, const void *data, int64_t bytes) {
    footprint touched;
    TRY(dlpi_tensor_check(tensor, &touched));
    if (bytes != dlp_tensor_bytes(tensor))
        return INVALID("%s%s takes %" PRId64 " bytes, not %" PRId64, dlp_dtype_name(tensor->dtype),
                       SHAPE_TEXT(tensor->shape), dlp_tensor_bytes(tensor), bytes);
    if (bytes > 0)
        REQUIRE_POINTER(data);
    return DLP_OK;
}

static dlp_status upload(const dlp_tensor *tensor, const void *data, int64_t bytes) {
    TRY(check_transfer(tensor, data, bytes));
    if (dlp_tensor_is_dense(tensor))
        return dlp_buffer_upload(tensor->buffer, tensor->offset, data, bytes);
    dlp_tensor dense;
    dlp_tensor target = *tensor;
    TRY(dlp_tensor_create(tensor->buffer->context, tensor->dtype, tensor->shape, data, &dense));
    const dlp_status status = copy_now(&dense, &target);
    dlp_tensor_release(&dense);
    return status;
}

dlp_status dlp_tensor_upload(const dlp_tensor *tensor, const void *data, int64_t bytes) {
    return dlpi_within("tensor_upload", upload(tensor, data, bytes));
}

static dlp_status download(const dlp_tensor *tensor, void *data, int64_t bytes) {
    TRY(check_transfer(tensor, data, bytes));
    if (dlp_tensor_is_dense(tensor))
        return dlp_buffer_download(tensor->buffer, tensor->offset, data, bytes);
    dlp_tensor dense = {0};
    TRY(copy_now(tensor, &dense));
    const dlp_status status = dlp_buffer_download(dense.buffer, 0, data, bytes);
    dlp_tensor_release(&dense);
    return status;
}

dlp_status dlp_tensor_download(const dlp_tensor *tensor, void *data, int64_t bytes) {
    return dlpi_within("tensor_download", download(tensor, data, bytes));
}
