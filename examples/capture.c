#define _POSIX_C_SOURCE 200809L // NOLINT(readability-identifier-naming): the name is POSIX's
#include "capture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/dma-buf.h>
#include <linux/videodev2.h>

#define WANTED_SLOTS 4

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "%s%s%s\n", what, errno ? ": " : "", errno ? strerror(errno) : "");
    exit(EXIT_FAILURE);
}

static bool ask(int descriptor, uint32_t request, void *argument) {
    while (ioctl(descriptor, request, argument) != 0)
        if (errno != EINTR)
            return false;
    errno = 0;
    return true;
}

#define REQUEST(source, request, argument) require(ask((source)->descriptor, request, argument), #request)

/* Many boards have only the multi-planar interface, even for a frame in one buffer. */
static bool is_multiplanar(const capture *source) {
    return source->camera_type == V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
}

static void choose_format(capture *source, uint32_t width, uint32_t height) {
    /* The two interfaces' formats start with the same three fields. */
    struct v4l2_format format = {
        .type = source->camera_type,
        .fmt.pix = {.width = width, .height = height, .pixelformat = V4L2_PIX_FMT_NV12}};
    REQUEST(source, VIDIOC_S_FMT, &format);
    const struct v4l2_pix_format_mplane *planar = &format.fmt.pix_mp;
    struct v4l2_pix_format got = format.fmt.pix;
    if (is_multiplanar(source)) {
        got.bytesperline = planar->plane_fmt[0].bytesperline;
        got.sizeimage = planar->plane_fmt[0].sizeimage;
        got.colorspace = planar->colorspace;
        got.ycbcr_enc = planar->ycbcr_enc;
        got.quantization = planar->quantization;
    }
    require(got.pixelformat == V4L2_PIX_FMT_NV12 || got.pixelformat == V4L2_PIX_FMT_YUYV,
            "the camera offers neither NV12 nor YUYV");
    source->layout =
        (dlp_frame_layout){.pixels = got.pixelformat == V4L2_PIX_FMT_NV12 ? DLP_PIXELS_NV12 : DLP_PIXELS_YUYV,
                           .height = got.height,
                           .width = got.width,
                           .planes = {{.pitch = got.bytesperline}}};
    source->frame_bytes = got.sizeimage;
    const uint32_t encoding = got.ycbcr_enc ? got.ycbcr_enc : V4L2_MAP_YCBCR_ENC_DEFAULT(got.colorspace);
    source->matrix = encoding == V4L2_YCBCR_ENC_709 ? DLP_BT709 : DLP_BT601;
    source->full_range = got.quantization ? got.quantization == V4L2_QUANTIZATION_FULL_RANGE
                                          : got.colorspace == V4L2_COLORSPACE_JPEG;
}

static void start_camera(capture *source) {
    struct v4l2_requestbuffers buffers = {
        .count = WANTED_SLOTS, .type = source->camera_type, .memory = V4L2_MEMORY_MMAP};
    REQUEST(source, VIDIOC_REQBUFS, &buffers);
    source->slot_count = buffers.count < MAX_SLOTS ? (int32_t)buffers.count : MAX_SLOTS;
    for (int32_t slot = 0; slot < source->slot_count; slot++) {
        struct v4l2_exportbuffer exported = {
            .type = source->camera_type, .index = (uint32_t)slot, .flags = O_RDONLY | O_CLOEXEC};
        REQUEST(source, VIDIOC_EXPBUF, &exported);
        source->slots[slot].dma_buf = exported.fd;
        capture_return(source, slot);
    }
    REQUEST(source, VIDIOC_STREAMON, &source->camera_type);
}

static void choose_raw_format(capture *source, uint32_t width, uint32_t height, const char *name) {
    static const struct {
        const char *name;
        dlp_pixels pixels;
        size_t bytes_of_two_pixels;
    } formats[] = {{"nv12", DLP_PIXELS_NV12, 3}, {"nv21", DLP_PIXELS_NV21, 3}, {"i420", DLP_PIXELS_I420, 3},
                   {"yuyv", DLP_PIXELS_YUYV, 4}, {"rgb", DLP_PIXELS_RGB, 6},   {"bgr", DLP_PIXELS_BGR, 6},
                   {"grey", DLP_PIXELS_GREY, 2}};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (strcmp(name, formats[i].name) == 0) {
            source->layout =
                (dlp_frame_layout){.pixels = formats[i].pixels, .height = height, .width = width};
            source->frame_bytes = (size_t)width * height / 2 * formats[i].bytes_of_two_pixels;
            return;
        }
    errno = 0;
    require(false, "the format is not " RAW_FORMATS);
}

void capture_open(capture *source, const char *path, uint32_t width, uint32_t height, const char *format) {
    *source = (capture){.descriptor =
                            strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC)};
    require(source->descriptor >= 0, path);
    struct v4l2_capability camera = {0};
    if (ask(source->descriptor, VIDIOC_QUERYCAP, &camera)) {
        source->camera_type = camera.device_caps & V4L2_CAP_VIDEO_CAPTURE_MPLANE
                                  ? V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE
                                  : V4L2_BUF_TYPE_VIDEO_CAPTURE;
        choose_format(source, width, height);
        start_camera(source);
        return;
    }
    choose_raw_format(source, width, height, format);
    source->slot_count = 1;
    source->slots[0] = (capture_slot){-1, malloc(source->frame_bytes)};
    require(source->slots[0].pixels, "a frame");
}

void capture_close(capture *source) {
    for (capture_slot *slot = source->slots; slot < source->slots + source->slot_count; slot++) {
        if (!source->camera_type) {
            free(slot->pixels);
            continue;
        }
        if (slot->pixels)
            munmap(slot->pixels, source->frame_bytes);
        close(slot->dma_buf);
    }
    close(source->descriptor);
}

static bool read_raw(const capture *source) {
    for (size_t done = 0; done < source->frame_bytes;) {
        errno = 0;
        const ssize_t count =
            read(source->descriptor, (uint8_t *)source->slots[0].pixels + done, source->frame_bytes - done);
        if (count == 0 && done == 0)
            return false;
        require(count > 0, "the input ends within a frame");
        done += (size_t)count;
    }
    return true;
}

/* Queues or dequeues a buffer. Gives its slot, or -1 if the driver refuses. */
static int32_t exchange(const capture *source, uint32_t request, int32_t slot) {
    struct v4l2_plane plane = {0};
    struct v4l2_buffer buffer = {
        .index = (uint32_t)slot, .type = source->camera_type, .memory = V4L2_MEMORY_MMAP};
    if (is_multiplanar(source)) {
        buffer.m.planes = &plane;
        buffer.length = 1;
    }
    return ask(source->descriptor, request, &buffer) ? (int32_t)buffer.index : -1;
}

int32_t capture_next(capture *source) {
    if (!source->camera_type)
        return read_raw(source) ? 0 : -1;
    const int32_t slot = exchange(source, VIDIOC_DQBUF, 0);
    require(slot >= 0 || errno == EPIPE, "VIDIOC_DQBUF"); /* EPIPE follows a stream's last frame */
    return slot;
}

void capture_return(const capture *source, int32_t slot) {
    require(!source->camera_type || exchange(source, VIDIOC_QBUF, slot) >= 0, "VIDIOC_QBUF");
}

static void synchronise(const capture_slot *slot, uint64_t step) {
    struct dma_buf_sync sync = {DMA_BUF_SYNC_READ | step};
    require(slot->dma_buf < 0 || ask(slot->dma_buf, DMA_BUF_IOCTL_SYNC, &sync), "DMA_BUF_IOCTL_SYNC");
}

const void *capture_read(capture *source, int32_t slot) {
    capture_slot *own = &source->slots[slot];
    if (!own->pixels)
        own->pixels = mmap(NULL, source->frame_bytes, PROT_READ, MAP_SHARED, own->dma_buf, 0);
    require(own->pixels != MAP_FAILED, "mmap");
    synchronise(own, DMA_BUF_SYNC_START);
    return own->pixels;
}

void capture_end_read(const capture *source, int32_t slot) {
    synchronise(&source->slots[slot], DMA_BUF_SYNC_END);
}
