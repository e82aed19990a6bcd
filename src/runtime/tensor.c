#include "runtime/tensor.h"

#include "base/error.h"
#include "base/shape.h"

#include <string.h>

static dlp_status dense_bytes(dlp_dtype dtype, const dlp_shape *shape, int64_t *bytes) {
    if (dlp_dtype_size(dtype) == 0)
        return INVALID("dtype %" PRId32 " is not a dlp_dtype", (int32_t)dtype);
    TRY(dlpi_shape_check(shape));
    if (__builtin_mul_overflow(dlpi_shape_elements(shape), (int64_t)dlp_dtype_size(dtype), bytes))
        return INVALID("the size of %s%s overflows 64 bits", dlp_dtype_name(dtype), SHAPE_TEXT(*shape));
    return DLP_OK;
}

dlp_status dlpi_tensor_check(const dlp_tensor *tensor, footprint *bytes) {
    REQUIRE_POINTER(tensor);
    if (!tensor->buffer)
        return INVALID("the tensor has no buffer");
    int64_t total = 0;
    TRY(dense_bytes(tensor->dtype, &tensor->shape, &total));
    const int32_t width = dlp_dtype_size(tensor->dtype);
    if (tensor->offset & (width - 1))
        return INVALID("offset %" PRId64 " is not a multiple of the size of %s", tensor->offset,
                       dlp_dtype_name(tensor->dtype));
    const int64_t size = tensor->buffer->memory->bytes;
    if (!dlpi_footprint(&tensor->shape, tensor->strides, tensor->offset, width, bytes) || bytes->low < 0 ||
        bytes->end > size) {
        dlp_shape strides = {.rank = tensor->shape.rank};
        memcpy(strides.dims, tensor->strides, sizeof strides.dims);
        return INVALID("%s%s with strides %s at offset %" PRId64 " does not lie inside its buffer of %" PRId64
                       " bytes",
                       dlp_dtype_name(tensor->dtype), SHAPE_TEXT(tensor->shape), SHAPE_TEXT(strides),
                       tensor->offset, size);
    }
    return DLP_OK;
}

/* Takes over `buffer`. */
static void own_dense(dlp_buffer *buffer, dlp_dtype dtype, const dlp_shape *shape, dlp_tensor *tensor) {
    *tensor = (dlp_tensor){.buffer = buffer, .dtype = dtype, .shape = *shape, .owns_buffer = true};
    dlpi_dense_strides(shape, tensor->strides);
}

dlp_status dlpi_tensor_create(dlp_context *context, dlp_dtype dtype, const dlp_shape *shape, const void *data,
                              dlp_tensor *tensor) {
    REQUIRE_POINTER(tensor);
    *tensor = (dlp_tensor){0};
    int64_t bytes = 0;
    TRY(dense_bytes(dtype, shape, &bytes));
    dlp_buffer *buffer = NULL;
    dlp_status status = dlp_buffer_create(context, bytes, &buffer);
    if (status == DLP_OK && data)
        status = dlp_buffer_upload(buffer, 0, data, bytes);
    if (status != DLP_OK) {
        dlp_buffer_release(buffer);
        dlp_private_prefix_error("%s%s", dlp_dtype_name(dtype), SHAPE_TEXT(*shape));
        return status;
    }
    own_dense(buffer, dtype, shape, tensor);
    return DLP_OK;
}

dlp_status dlpi_tensor_create_for_kernels(dlp_context *context, dlp_dtype dtype, dlp_shape shape,
                                          dlp_tensor *tensor) {
    int64_t bytes = 0;
    dlp_buffer *buffer = NULL;
    TRY(dense_bytes(dtype, &shape, &bytes));
    TRY(dlp_buffer_create_for_kernels(context, bytes, &buffer));
    own_dense(buffer, dtype, &shape, tensor);
    return DLP_OK;
}

dlp_status dlp_tensor_create(dlp_context *context, dlp_dtype dtype, dlp_shape shape, const void *data,
                             dlp_tensor *tensor) {
    return dlpi_within("tensor_create", dlpi_tensor_create(context, dtype, &shape, data, tensor));
}

static dlp_status wrap(dlp_context *context, dlp_dtype dtype, const dlp_shape *shape, void *memory,
                       dlp_tensor *tensor) {
    REQUIRE_POINTER(tensor);
    *tensor = (dlp_tensor){0};
    int64_t bytes = 0;
    TRY(dense_bytes(dtype, shape, &bytes));
    dlp_buffer *buffer = NULL;
    TRY(dlp_buffer_wrap(context, memory, bytes, &buffer));
    own_dense(buffer, dtype, shape, tensor);
    return DLP_OK;
}

dlp_status dlp_tensor_wrap(dlp_context *context, dlp_dtype dtype, dlp_shape shape, void *memory,
                           dlp_tensor *tensor) {
    return dlpi_within("tensor_wrap", wrap(context, dtype, &shape, memory, tensor));
}

static dlp_status make_view(dlp_tensor made, const int64_t *strides, dlp_tensor *view) {
    REQUIRE_POINTER(view);
    TRY(dlpi_shape_check(&made.shape));
    if (strides)
        memcpy(made.strides, strides, (size_t)made.shape.rank * sizeof *strides);
    else
        dlpi_dense_strides(&made.shape, made.strides);
    footprint bytes;
    TRY(dlpi_tensor_check(&made, &bytes));
    *view = made;
    return DLP_OK;
}

dlp_status dlpi_tensor_adopt(dlp_tensor made, const int64_t *strides, dlp_tensor *tensor) {
    made.owns_buffer = true;
    const dlp_status status = make_view(made, strides, tensor);
    if (status != DLP_OK)
        dlp_buffer_release(made.buffer);
    return status;
}

dlp_status dlp_tensor_view(dlp_buffer *buffer, int64_t offset, dlp_dtype dtype, dlp_shape shape,
                           const int64_t *strides, dlp_tensor *view) {
    const dlp_tensor made = {.buffer = buffer, .offset = offset, .dtype = dtype, .shape = shape};
    return dlpi_within("tensor_view", make_view(made, strides, view));
}

static dlp_status reshape_view(const dlp_tensor *input, const dlp_ints *dims, dlp_tensor *view) {
    footprint bytes;
    TRY(dlpi_within("input", dlpi_tensor_check(input, &bytes)));
    if (!dlp_tensor_is_dense(input))
        return INVALID("the input %s is not dense; dlp_copy makes one that is", SHAPE_TEXT(input->shape));
    dlp_tensor made = *input;
    made.owns_buffer = view == input && input->owns_buffer;
    TRY(dlp_shape_reshape(input->shape, *dims, &made.shape));
    return make_view(made, NULL, view);
}

dlp_status dlp_reshape_view(const dlp_tensor *input, dlp_ints dims, dlp_tensor *view) {
    return dlpi_within("reshape_view", reshape_view(input, &dims, view));
}

void dlp_tensor_release(dlp_tensor *tensor) {
    if (!tensor)
        return;
    if (tensor->owns_buffer)
        dlp_buffer_release(tensor->buffer);
    *tensor = (dlp_tensor){0};
}

int64_t dlp_tensor_bytes(const dlp_tensor *tensor) {
    int64_t bytes = 0;
    return tensor && dense_bytes(tensor->dtype, &tensor->shape, &bytes) == DLP_OK ? bytes : -1;
}

bool dlp_tensor_is_dense(const dlp_tensor *tensor) {
    const int64_t bytes = dlp_tensor_bytes(tensor);
    if (bytes <= 0)
        return bytes == 0;
    int64_t dense[DLP_MAX_RANK] = {0};
    dlpi_dense_strides(&tensor->shape, dense);
    for (int32_t axis = 0; axis < tensor->shape.rank; axis++)
        if (tensor->shape.dims[axis] != 1 && tensor->strides[axis] != dense[axis])
            return false;
    return true;
}
