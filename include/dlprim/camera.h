/* Frames from a camera or a video decoder, read where they lie. Import each of the producer's buffers once,
 * and then acquire it and hand it back around each frame's work. */
#ifndef DLPRIM_CAMERA_H
#define DLPRIM_CAMERA_H

#include <dlprim/fence.h>
#include <dlprim/preprocess.h>

DLP_BEGIN_DECLS

struct AHardwareBuffer;

typedef struct dlp_import_params {
    /* How much to use; by default all. "cpu" cannot learn the size of a YUV AHardwareBuffer, and trusts this.
     */
    int64_t bytes;
    bool is_uncached; /* it was allocated without host caching, which Qualcomm's extensions must be told */
    DLP_RESERVED(4);
} dlp_import_params;

/* A read-only buffer over the producer's memory, which it keeps alive: the caller may close the descriptor,
 * or release the AHardwareBuffer, at once. Nothing is ever copied, so a device or a system that cannot share
 * the memory gives DLP_UNSUPPORTED. `params` may be NULL. On failure *buffer is NULL.
 *
 * Free it with dlp_buffer_release. On OpenCL it cannot be mapped or downloaded, but dlp_copy can read it. */
DLP_API dlp_status dlp_buffer_import_dma_buf(dlp_context *context, int descriptor,
                                             const dlp_import_params *params, dlp_buffer **buffer);
DLP_API dlp_status dlp_buffer_import_hardware_buffer(dlp_context *context,
                                                     struct AHardwareBuffer *hardware_buffer,
                                                     const dlp_import_params *params, dlp_buffer **buffer);

/* Takes an imported buffer from its producer, which must have finished writing it. Work that reads the buffer
 * can be recorded at any time, but runs only between this and dlp_buffer_hand_back. Neither of the two can be
 * recorded: call them around dlp_plan_run. */
DLP_API dlp_status dlp_buffer_acquire(dlp_buffer *buffer);

/* Returns it to the producer, after the work enqueued so far. With a NULL `fence` it waits for that work.
 * Otherwise it gives a new fence, or NULL on failure, and the producer may write after dlp_fence_wait. */
DLP_API dlp_status dlp_buffer_hand_back(dlp_buffer *buffer, dlp_fence **fence);

/* Zeros give a plane that follows the one before it, as V4L2 lays them out. */
typedef struct dlp_plane {
    int64_t offset; /* in bytes; 0 is the end of the plane before, if that is in the same buffer */
    int64_t pitch;  /* bytes from row to row; by default the first has no padding, and chroma follows it */
    dlp_buffer *buffer; /* for a plane that has one of its own; by default V has U's, and its pitch */
} dlp_plane;

#define DLP_MAX_PLANES 3

typedef struct dlp_frame_layout {
    dlp_pixels pixels;
    int64_t height, width;            /* of the picture, in pixels */
    dlp_plane planes[DLP_MAX_PLANES]; /* NV12 and NV21 have two, I420 has three, and the others one */
    DLP_RESERVED(4);
} dlp_frame_layout;

/* Fills `planes` with views of any buffer, and zeroes those that the format lacks. Unless `params` is NULL,
 * it sets its `pixels` and points its `chroma` into `planes`, so that dlp_preprocess can take &planes[0]. */
DLP_API dlp_status dlp_frame_view(dlp_buffer *buffer, const dlp_frame_layout *layout,
                                  dlp_tensor planes[DLP_MAX_PLANES], dlp_preprocess_params *params);

DLP_END_DECLS

#endif
