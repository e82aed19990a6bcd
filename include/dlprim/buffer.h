/* Buffers: bytes on a context's device. Tensors are views of them. */
#ifndef DLPRIM_BUFFER_H
#define DLPRIM_BUFFER_H

#include <dlprim/context.h>

DLP_BEGIN_DECLS

typedef struct dlp_buffer dlp_buffer;

/* The contents start undefined. Zero bytes is allowed. On failure *buffer is NULL. */
DLP_API dlp_status dlp_buffer_create(dlp_context *context, int64_t bytes, dlp_buffer **buffer);

/* The same for what the host seldom or never maps, such as weights and intermediate results. Some GPUs that
 * share the host's memory run faster on it, and mapping it may copy. */
DLP_API dlp_status dlp_buffer_create_for_kernels(dlp_context *context, int64_t bytes, dlp_buffer **buffer);

/* Uses the caller's memory in place, on "cpu" and "reference". The memory must outlive the buffer and any
 * plan that uses it. An OpenCL context gives DLP_UNSUPPORTED: map one of its own buffers instead. */
DLP_API dlp_status dlp_buffer_wrap(dlp_context *context, void *memory, int64_t bytes, dlp_buffer **buffer);

/* Takes one more hold, which needs a release of its own. */
DLP_API void dlp_buffer_retain(dlp_buffer *buffer);

/* Gives up the caller's hold; queued work and plans keep what they use. NULL is allowed. */
DLP_API void dlp_buffer_release(dlp_buffer *buffer);

DLP_API int64_t dlp_buffer_size(const dlp_buffer *buffer);

/* The context that it belongs to, which lasts at least as long as the buffer. */
DLP_API dlp_context *dlp_buffer_context(const dlp_buffer *buffer);

/* Both wait for earlier work and return once the copy is done. */
DLP_API dlp_status dlp_buffer_upload(dlp_buffer *buffer, int64_t offset, const void *data, int64_t bytes);
DLP_API dlp_status dlp_buffer_download(dlp_buffer *buffer, int64_t offset, void *data, int64_t bytes);

typedef enum dlp_map_access {
    DLP_MAP_READ_WRITE = 0,
    DLP_MAP_READ = 1,
    DLP_MAP_OVERWRITE = 2, /* the old contents are not needed, and are undefined */
} dlp_map_access;

/* Waits for earlier work and gives the host a pointer to the whole buffer, with no copy on a device that
 * shares host memory. Until it is unmapped, every other use of the buffer is refused. */
DLP_API dlp_status dlp_buffer_map(dlp_buffer *buffer, dlp_map_access access, void **data);
DLP_API dlp_status dlp_buffer_unmap(dlp_buffer *buffer);

DLP_END_DECLS

#endif
