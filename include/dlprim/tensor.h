/* Tensors: plain values that view a buffer.
 *
 * Every operator comes as dlp_NAME(context, input, params, output), which enqueues the work, and as
 * dlp_NAME_shape(input shape, params, output shape), which validates with no device.
 * In parameter structs zero means default.
 *
 * Any view is a valid input, and so is an empty tensor. An output is one of three things:
 *  - A zeroed tensor. The operator creates a dense one, which the caller releases.
 *  - A tensor that an operator created in that way. It is written in place. If the result has another type
 *    or shape, it is released and created again, and views of it must not be used afterwards.
 *  - Any other view with the right type and shape, which overlaps neither itself nor an input.
 * A call that is refused writes nothing and leaves `output` as it was. */
#ifndef DLPRIM_TENSOR_H
#define DLPRIM_TENSOR_H

#include <dlprim/buffer.h>
#include <dlprim/dtype.h>
#include <dlprim/shape.h>

DLP_BEGIN_DECLS

typedef struct dlp_tensor {
    dlp_buffer *buffer;
    int64_t offset; /* bytes from the buffer's start to element (0, ..., 0); a multiple of the element size */
    dlp_dtype dtype;
    dlp_shape shape;
    int64_t strides[DLP_MAX_RANK]; /* in elements; may be negative or 0 */
    bool owns_buffer;              /* dlp_tensor_release frees the buffer; false in views */
    bool is_result; /* an operator created it, so as an output it follows the result's type and shape */
} dlp_tensor;

/* Where the channels stand in the shape of pictures or feature maps, whatever the number of spatial axes.
 * Each operator names its default, which is that of the framework that it follows. */
typedef enum dlp_layout {
    DLP_DEFAULT_LAYOUT = 0,
    DLP_NHWC = 1,
    DLP_NCHW = 2,
} dlp_layout;

/* The longest axis that a pad, a tile or a block operator can make. Each index takes 8 bytes of a table. */
#define DLP_MAX_TABLE_AXIS (INT64_C(1) << 28)

/* A dense row-major tensor in a new buffer, filled from `data` unless that is NULL. */
DLP_API dlp_status dlp_tensor_create(dlp_context *context, dlp_dtype dtype, dlp_shape shape, const void *data,
                                     dlp_tensor *tensor);

/* A dense tensor over the caller's memory, on the terms of dlp_buffer_wrap. Release it as any other. */
DLP_API dlp_status dlp_tensor_wrap(dlp_context *context, dlp_dtype dtype, dlp_shape shape, void *memory,
                                   dlp_tensor *tensor);

/* A view that borrows `buffer` and must lie inside it. NULL `strides` means dense and row-major. */
DLP_API dlp_status dlp_tensor_view(dlp_buffer *buffer, int64_t offset, dlp_dtype dtype, dlp_shape shape,
                                   const int64_t *strides, dlp_tensor *view);

/* A view of a dense tensor in another shape; `dims` is as for dlp_shape_reshape. */
DLP_API dlp_status dlp_reshape_view(const dlp_tensor *input, dlp_ints dims, dlp_tensor *view);

/* Releases the buffer if the tensor owns it, and zeroes the tensor. Views of it must not be used afterwards.
 * Safe on views, zeroed tensors and NULL. */
DLP_API void dlp_tensor_release(dlp_tensor *tensor);

/* Elements times element size, whatever the strides; -1 for a tensor whose shape or type is not valid. */
DLP_API int64_t dlp_tensor_bytes(const dlp_tensor *tensor);

/* Whether the elements lie in row-major order with no gaps. */
DLP_API bool dlp_tensor_is_dense(const dlp_tensor *tensor);

/* Whether two valid tensors share a byte, be it through different buffers. */
DLP_API bool dlp_tensors_overlap(const dlp_tensor *a, const dlp_tensor *b);

/* Copy between any view and dense row-major host data of exactly dlp_tensor_bytes. Both wait for earlier work
 * and return once the copy is done. */
DLP_API dlp_status dlp_tensor_upload(const dlp_tensor *tensor, const void *data, int64_t bytes);
DLP_API dlp_status dlp_tensor_download(const dlp_tensor *tensor, void *data, int64_t bytes);

/* The operator that copies one view to another of the same type and shape. */
DLP_API dlp_status dlp_copy(dlp_context *context, const dlp_tensor *input, dlp_tensor *output);

DLP_END_DECLS

#endif
