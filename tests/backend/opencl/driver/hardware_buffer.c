#include "backend/opencl/driver/hardware_buffer.h"

#include <errno.h>
#include <sys/mman.h>

// NOLINTBEGIN(readability-identifier-naming): the names are Android's
void AHardwareBuffer_acquire(struct AHardwareBuffer *buffer);
void AHardwareBuffer_release(struct AHardwareBuffer *buffer);
void AHardwareBuffer_describe(const struct AHardwareBuffer *buffer, hardware_description *description);
int AHardwareBuffer_lock(struct AHardwareBuffer *buffer, uint64_t usage, int32_t fence, const void *rectangle,
                         void **address);
int AHardwareBuffer_unlock(struct AHardwareBuffer *buffer, const int32_t *fence);

void AHardwareBuffer_acquire(struct AHardwareBuffer *buffer) {
    buffer->holds++;
}

void AHardwareBuffer_release(struct AHardwareBuffer *buffer) {
    buffer->holds--;
}

void AHardwareBuffer_describe(const struct AHardwareBuffer *buffer, hardware_description *description) {
    *description = buffer->description;
}

int AHardwareBuffer_lock(struct AHardwareBuffer *buffer, uint64_t usage, int32_t fence, const void *rectangle,
                         void **address) {
    if (buffer->locked || !usage || (usage & ~buffer->description.usage) || fence >= 0 || rectangle)
        return -EINVAL;
    if (buffer->lock_result == 0)
        *address = buffer->locked = mmap(NULL, buffer->bytes, PROT_READ, MAP_SHARED, buffer->descriptor, 0);
    return buffer->lock_result;
}

int AHardwareBuffer_unlock(struct AHardwareBuffer *buffer, const int32_t *fence) {
    if (!buffer->locked || fence)
        return -EINVAL;
    munmap(buffer->locked, buffer->bytes);
    buffer->locked = NULL;
    return 0;
}
// NOLINTEND(readability-identifier-naming)
