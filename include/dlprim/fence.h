/* Transfers that overlap with computing. An ordinary transfer waits for all earlier work; these wait only for
 * a fence, and on OpenCL go through a queue of their own. */
#ifndef DLPRIM_FENCE_H
#define DLPRIM_FENCE_H

#include <dlprim/buffer.h>

DLP_BEGIN_DECLS

typedef struct dlp_fence dlp_fence;

/* Stands for the work enqueued so far. It cannot be recorded in a plan. On failure *fence is NULL. */
DLP_API dlp_status dlp_fence_create(dlp_context *context, dlp_fence **fence);

/* Waits for the work before the fence, and for none after it. */
DLP_API dlp_status dlp_fence_wait(const dlp_fence *fence);

/* NULL is allowed. */
DLP_API void dlp_fence_release(dlp_fence *fence);

/* Both wait for the fence and return once the copy is done. No work after the fence may be using the buffer.
 */
DLP_API dlp_status dlp_buffer_upload_after(dlp_buffer *buffer, int64_t offset, const void *data,
                                           int64_t bytes, const dlp_fence *fence);
DLP_API dlp_status dlp_buffer_download_after(dlp_buffer *buffer, int64_t offset, void *data, int64_t bytes,
                                             const dlp_fence *fence);

DLP_END_DECLS

#endif
