/* Linked in place of ioctl, this makes a file of raw NV12 frames pose as a V4L2 camera with padded rows and
 * memfds for buffers. CAMERA_IS_MULTIPLANAR chooses that interface. A returned buffer is wiped at once. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/dma-buf.h>
#include <linux/videodev2.h>

enum {
    SLOTS = 2,
    ROW_PADDING = 32,
    MAX_WIDTH = 1024
};

static struct {
    uint32_t type, width, rows, pitch, next;
    int memory[SLOTS];
    bool is_queued[SLOTS], is_streaming;
} camera;

static int set_format(struct v4l2_format *format) {
    camera.width = format->fmt.pix.width;
    camera.rows = format->fmt.pix.height / 2 * 3;
    camera.pitch = camera.width + ROW_PADDING;
    if (camera.type == V4L2_BUF_TYPE_VIDEO_CAPTURE) {
        format->fmt.pix.bytesperline = camera.pitch;
        format->fmt.pix.sizeimage = camera.rows * camera.pitch;
    } else {
        format->fmt.pix_mp.num_planes = 1;
        format->fmt.pix_mp.plane_fmt[0].bytesperline = camera.pitch;
        format->fmt.pix_mp.plane_fmt[0].sizeimage = camera.rows * camera.pitch;
    }
    return format->type == camera.type && camera.width <= MAX_WIDTH ? 0 : EINVAL;
}

static bool is_valid(const struct v4l2_buffer *buffer) {
    return buffer->type == camera.type && buffer->memory == V4L2_MEMORY_MMAP && buffer->index < SLOTS &&
           (camera.type == V4L2_BUF_TYPE_VIDEO_CAPTURE || (buffer->m.planes && buffer->length == 1));
}

static int queue(const struct v4l2_buffer *buffer) {
    if (!is_valid(buffer) || camera.is_queued[buffer->index])
        return EINVAL;
    camera.is_queued[buffer->index] = true;
    return fallocate(camera.memory[buffer->index], FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                     (off_t)camera.rows * camera.pitch) == 0
               ? 0
               : errno;
}

static int dequeue(int file, struct v4l2_buffer *buffer) {
    buffer->index = camera.next++ % SLOTS;
    if (!is_valid(buffer) || !camera.is_streaming || !camera.is_queued[buffer->index])
        return EINVAL;
    camera.is_queued[buffer->index] = false;
    uint8_t row[MAX_WIDTH];
    for (uint32_t y = 0; y < camera.rows; y++)
        if (read(file, row, camera.width) <= 0 ||
            pwrite(camera.memory[buffer->index], row, camera.width, (off_t)y * camera.pitch) <= 0)
            return EPIPE;
    return 0;
}

static int export_buffer(struct v4l2_exportbuffer *exported) {
    if (exported->index >= SLOTS)
        return EINVAL;
    camera.memory[exported->index] = exported->fd = memfd_create("frame", MFD_CLOEXEC);
    return ftruncate(exported->fd, (off_t)camera.rows * camera.pitch) == 0 ? 0 : errno;
}

static int answer(int file, uint32_t request, void *argument) {
    const bool is_multiplanar = getenv("CAMERA_IS_MULTIPLANAR") != NULL;
    switch (request) {
    case VIDIOC_QUERYCAP:
        camera.type = is_multiplanar ? V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE : V4L2_BUF_TYPE_VIDEO_CAPTURE;
        ((struct v4l2_capability *)argument)->device_caps =
            is_multiplanar ? V4L2_CAP_VIDEO_CAPTURE_MPLANE : V4L2_CAP_VIDEO_CAPTURE;
        return 0;
    case VIDIOC_S_FMT:
        return set_format(argument);
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = SLOTS;
        return 0;
    case VIDIOC_EXPBUF:
        return export_buffer(argument);
    case VIDIOC_STREAMON:
        camera.is_streaming = *(uint32_t *)argument == camera.type;
        return 0;
    case VIDIOC_QBUF:
        return queue(argument);
    case VIDIOC_DQBUF:
        return dequeue(file, argument);
    default:
        return request == DMA_BUF_IOCTL_SYNC ? 0 : ENOTTY;
    }
}

// NOLINTBEGIN(readability-identifier-naming): the names are the linker's
int __wrap_ioctl(int descriptor, unsigned long request, void *argument);

int __wrap_ioctl(int descriptor, unsigned long request, void *argument) {
    errno = answer(descriptor, (uint32_t)request, argument);
    return errno ? -1 : 0;
}
// NOLINTEND(readability-identifier-naming)
