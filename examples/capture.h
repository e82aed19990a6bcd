/* Frames from a V4L2 camera, or raw frames from a file or a pipe. A failure ends the program with a
 * message. */
#ifndef EXAMPLES_CAPTURE_H
#define EXAMPLES_CAPTURE_H

#include <dlprim/camera.h>

#define MAX_SLOTS 32
#define RAW_FORMATS "nv12, nv21, i420, yuyv, rgb, bgr or grey"

typedef struct capture_slot {
    int dma_buf;  /* a camera's, or -1 */
    void *pixels; /* NULL until capture_read needs them */
} capture_slot;

typedef struct capture {
    int descriptor;
    uint32_t camera_type; /* a v4l2_buf_type, or 0 for raw frames */
    dlp_frame_layout layout;
    dlp_yuv_matrix matrix;
    bool full_range;
    size_t frame_bytes;
    int32_t slot_count;
    capture_slot slots[MAX_SLOTS];
} capture;

/* "-" is standard input. `format` names that of raw frames. A camera gives NV12 or YUYV, and may choose
 * another size. */
void capture_open(capture *source, const char *path, uint32_t width, uint32_t height, const char *format);
void capture_close(capture *source);

/* Waits for a frame and gives its slot, or -1 at the end. The slot is the caller's until it is returned. */
int32_t capture_next(capture *source);
void capture_return(const capture *source, int32_t slot);

/* These two go around the host's reading of a slot. */
const void *capture_read(capture *source, int32_t slot);
void capture_end_read(const capture *source, int32_t slot);

#endif
