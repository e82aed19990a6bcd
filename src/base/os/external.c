#include "base/os/external.h"

#ifdef __linux__

#include "base/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* From linux/dma-buf.h, which musl's toolchains lack. */
#define DMA_BUF_IOCTL_SYNC _IOW('b', 0, uint64_t)
#define DMA_BUF_SYNC_READ 1U
#define DMA_BUF_SYNC_END 4U

/* From android/hardware_buffer.h. Its library is found at run time, because Android 7 does not have it. */
#define ANDROID_LIBRARY "libnativewindow.so"
#define USAGE_CPU_READ_MASK 0xFU

enum {
    FORMAT_RGBA = 1,
    FORMAT_RGBX = 2,
    FORMAT_RGB = 3,
    FORMAT_BLOB = 0x21,
};

typedef struct hardware_description {
    uint32_t width, height, layers, format;
    uint64_t usage;
    uint32_t stride, reserved[3];
} hardware_description;

typedef void hold_function(void *buffer);
typedef void describe_function(const void *buffer, hardware_description *description);
typedef int lock_function(void *buffer, uint64_t usage, int32_t fence, const void *rectangle, void **address);
typedef int unlock_function(void *buffer, int32_t *fence);

typedef struct linux_external {
    os_external base;
    hold_function *release;
    lock_function *lock;
    unlock_function *unlock;
    uint64_t read_usage;
} linux_external;

static dlp_status open_hardware_buffer(void *buffer, linux_external *own) {
    char reason[256] = "its functions are missing";
    void *library = dlpi_os_library_open(ANDROID_LIBRARY, reason, sizeof reason);
#define FIND(type, name)                                                                                     \
    (library ? (type *)dlpi_os_library_function(library, "AHardwareBuffer_" #name) : NULL)
    hold_function *acquire = FIND(hold_function, acquire);
    describe_function *describe = FIND(describe_function, describe);
    own->release = FIND(hold_function, release);
    own->lock = FIND(lock_function, lock);
    own->unlock = FIND(unlock_function, unlock);
#undef FIND
    if (!acquire || !describe || !own->release || !own->lock || !own->unlock)
        return FAIL(DLP_UNSUPPORTED, "an AHardwareBuffer needs Android 8 or later: %s", reason);
    hardware_description about = {0};
    describe(buffer, &about);
    acquire(buffer);
    const int64_t pixels = (int64_t)about.stride * about.height;
    own->base.hardware_buffer = buffer;
    own->base.bytes = about.format == FORMAT_BLOB                                  ? about.width
                      : about.format == FORMAT_RGBA || about.format == FORMAT_RGBX ? 4 * pixels
                      : about.format == FORMAT_RGB                                 ? 3 * pixels
                                                                                   : 0;
    own->read_usage = about.usage & USAGE_CPU_READ_MASK;
    return DLP_OK;
}

static dlp_status open_dma_buf(int descriptor, os_external *external) {
    struct stat facts;
    external->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (external->descriptor < 0 || fstat(descriptor, &facts) != 0)
        return FAIL(errno == EBADF ? DLP_INVALID_ARGUMENT : DLP_DEVICE_ERROR, "descriptor %d: %s", descriptor,
                    strerror(errno));
    /* Older kernels tell a dma-buf's size only by a seek, which would move a memfd's place. */
    external->bytes = facts.st_size > 0 ? facts.st_size : lseek(descriptor, 0, SEEK_END);
    if (external->bytes <= 0 || (uint64_t)external->bytes > SIZE_MAX / 2)
        return INVALID("descriptor %d is not a dma-buf: it has no size that can be mapped", descriptor);
    return DLP_OK;
}

dlp_status dlpi_os_external_open(int descriptor, void *hardware_buffer, os_external **external) {
    linux_external *own = calloc(1, sizeof *own);
    if (!own)
        return NO_HOST_MEMORY("a buffer");
    own->base.descriptor = -1;
    const dlp_status status =
        hardware_buffer ? open_hardware_buffer(hardware_buffer, own) : open_dma_buf(descriptor, &own->base);
    if (status == DLP_OK)
        *external = &own->base;
    else
        dlpi_os_external_close(own);
    return status;
}

void dlpi_os_external_close(void *external) {
    linux_external *own = external;
    if (own->base.hardware_buffer)
        own->release(own->base.hardware_buffer);
    else if (own->base.address)
        munmap(own->base.address, (size_t)own->base.bytes);
    if (own->base.descriptor >= 0)
        close(own->base.descriptor);
    free(own);
}

dlp_status dlpi_os_external_map(os_external *external) {
    void *address = mmap(NULL, (size_t)external->bytes, PROT_READ, MAP_SHARED, external->descriptor, 0);
    if (address == MAP_FAILED)
        return FAIL(errno == ENOMEM ? DLP_OUT_OF_MEMORY : DLP_UNSUPPORTED,
                    "the descriptor cannot be mapped for reading: %s", strerror(errno));
    external->address = address;
    return DLP_OK;
}

static dlp_status lock_hardware_buffer(linux_external *own, bool locks) {
    void *buffer = own->base.hardware_buffer;
    void *address = NULL;
    if (!own->read_usage)
        return FAIL(DLP_UNSUPPORTED, "the AHardwareBuffer was allocated without a CPU_READ usage");
    const int result =
        locks ? own->lock(buffer, own->read_usage, -1, NULL, &address) : own->unlock(buffer, NULL);
    if (result != 0)
        return FAIL(DLP_DEVICE_ERROR, "AHardwareBuffer_%s gave %d", locks ? "lock" : "unlock", result);
    own->base.address = address;
    return DLP_OK;
}

dlp_status dlpi_os_external_read(os_external *external, bool begins) {
    if (external->hardware_buffer)
        return lock_hardware_buffer((linux_external *)external, begins);
    uint64_t flags = DMA_BUF_SYNC_READ | (begins ? 0 : DMA_BUF_SYNC_END);
    /* Plain shared memory, such as a memfd, does not know the request and has no need of it. */
    while (ioctl(external->descriptor, DMA_BUF_IOCTL_SYNC, &flags) != 0 && errno != ENOTTY)
        if (errno != EINTR && errno != EAGAIN)
            return FAIL(DLP_DEVICE_ERROR, "DMA_BUF_IOCTL_SYNC: %s", strerror(errno));
    return DLP_OK;
}

#else

static dlp_status refuse(void) {
    return FAIL(DLP_UNSUPPORTED, "only Linux and Android have such buffers");
}

dlp_status dlpi_os_external_open(int descriptor, void *hardware_buffer, os_external **external) {
    (void)descriptor, (void)hardware_buffer, (void)external;
    return refuse();
}

void dlpi_os_external_close(void *external) {
    (void)external;
}

dlp_status dlpi_os_external_map(os_external *external) {
    (void)external;
    return refuse();
}

dlp_status dlpi_os_external_read(os_external *external, bool begins) {
    (void)external, (void)begins;
    return refuse();
}

#endif
