#include "import/provider/device_memory.h"

#include "base/os/threads.h"

#include <stdlib.h>
#include <string.h>

#define ALIGNMENT 256

/* ONNX Runtime adds offsets to the addresses that it is given. So each buffer stands behind as much of the
 * host's address space, which nothing touches. */
typedef struct allocation {
    void *address;
    dlp_buffer *buffer;
    struct allocation *next;
} allocation;

struct device_memory {
    OrtAllocator allocator;
    OrtDataTransferImpl transfer;
    OrtMemoryInfo *info;
    os_mutex *mutex;
    dlp_context *context;
    const char *cache_dir;
    allocation *allocations;
    region names;
};

#define MEMORY_OF(part, field) ((device_memory *)((char *)(part)-offsetof(device_memory, field)))

/* A run holds the lock while ONNX Runtime allocates its outputs. */
static _Thread_local int32_t lock_depth;

void dlpi_memory_lock(device_memory *memory) {
    if (memory && lock_depth++ == 0)
        dlpi_os_mutex_lock(memory->mutex);
}

void dlpi_memory_unlock(device_memory *memory) {
    if (memory && --lock_depth == 0)
        dlpi_os_mutex_unlock(memory->mutex);
}

static dlp_status open_context(device_memory *memory, const char *device, const char *cache_dir) {
    if (!device) {
        const char *usual = getenv("DLPRIM_DEVICE");
        device = usual && strncmp(usual, "opencl", strlen("opencl")) == 0 ? usual : "opencl";
    }
    memory->cache_dir = dlpi_region_text(&memory->names, cache_dir);
    TRY(dlpi_region_status(&memory->names));
    return dlp_context_create(&(dlp_context_options){.device = device, .cache_dir = cache_dir},
                              &memory->context);
}

dlp_status dlpi_memory_open(device_memory *memory, const char *device, const char *cache_dir,
                            dlp_context **context) {
    if (device && strncmp(device, "opencl", strlen("opencl")) != 0)
        return INVALID("device '%s' is not an OpenCL device, and this provider keeps its tensors on one",
                       device);
    if (!memory->context)
        TRY(open_context(memory, device, cache_dir));
    const char *open_device = dlp_context_device(memory->context)->id;
    if (device && strcmp(device, "opencl") != 0 && strcmp(device, open_device) != 0)
        return INVALID("device '%s' comes too late: an earlier session or tensor has opened %s", device,
                       open_device);
    if (cache_dir && strcmp(cache_dir, memory->cache_dir) != 0)
        return INVALID("cache_dir '%s' comes too late: an earlier session or tensor has opened another",
                       cache_dir);
    *context = memory->context;
    return DLP_OK;
}

static void free_allocation(allocation *made) {
    dlp_buffer_release(made->buffer);
    free(made->address);
    free(made);
}

static void *allocate(OrtAllocator *allocator, size_t bytes) {
    device_memory *memory = MEMORY_OF(allocator, allocator);
    allocation *made = calloc(1, sizeof *made);
    if (!made)
        return NULL;
    dlp_context *context = NULL;
    dlpi_memory_lock(memory);
    if (dlpi_memory_open(memory, NULL, NULL, &context) == DLP_OK &&
        dlp_buffer_create(context, (int64_t)bytes, &made->buffer) == DLP_OK)
        made->address = aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT);
    void *address = made->address;
    if (address) {
        made->next = memory->allocations;
        memory->allocations = made;
    } else {
        free_allocation(made);
    }
    dlpi_memory_unlock(memory);
    return address;
}

static void deallocate(OrtAllocator *allocator, void *address) {
    device_memory *memory = MEMORY_OF(allocator, allocator);
    dlpi_memory_lock(memory);
    allocation **link = &memory->allocations;
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    allocation *found = *link;
    if (found) {
        *link = found->next;
        free_allocation(found);
    }
    dlpi_memory_unlock(memory);
}

static const OrtMemoryInfo *describe(const OrtAllocator *allocator) {
    return MEMORY_OF(allocator, allocator)->info;
}

dlp_status dlpi_memory_view(const device_memory *memory, const void *address, dlp_dtype dtype,
                            dlp_shape shape, dlp_tensor *view) {
    if (dlp_shape_total_size(shape) == 0)
        return dlp_tensor_create(memory->context, dtype, shape, NULL, view);
    for (const allocation *at = memory->allocations; at; at = at->next) {
        const uintptr_t offset = (uintptr_t)address - (uintptr_t)at->address;
        if (offset < (uint64_t)dlp_buffer_size(at->buffer))
            return dlp_tensor_view(at->buffer, (int64_t)offset, dtype, shape, NULL, view);
    }
    return INVALID("its memory does not come from this provider's allocator");
}

static bool is_ours(const device_memory *memory, const OrtMemoryDevice *device) {
    return dlpi_ort_ep->MemoryDevice_AreEqual(device, dlpi_ort_ep->MemoryInfo_GetMemoryDevice(memory->info));
}

bool dlpi_memory_holds(const device_memory *memory, const OrtValue *tensor) {
    return is_ours(memory, dlpi_ort_ep->Value_GetMemoryDevice(tensor));
}

static bool is_host(const OrtMemoryDevice *device) {
    return dlpi_ort_ep->MemoryDevice_GetDeviceType(device) == OrtMemoryInfoDeviceType_CPU;
}

static bool can_copy(const OrtDataTransferImpl *transfer, const OrtMemoryDevice *from,
                     const OrtMemoryDevice *to) {
    const device_memory *memory = MEMORY_OF(transfer, transfer);
    return is_ours(memory, from) ? is_ours(memory, to) || is_host(to) : is_host(from) && is_ours(memory, to);
}

static dlp_status copy_tensor(device_memory *memory, const OrtValue *source, OrtValue *target) {
    size_t bytes = 0;
    size_t room = 0;
    const void *from = NULL;
    void *to = NULL;
    TRY_ORT(GetTensorSizeInBytes(source, &bytes));
    TRY_ORT(GetTensorSizeInBytes(target, &room));
    if (bytes != room)
        return INVALID("a tensor of %zu bytes cannot be copied to one of %zu", bytes, room);
    if (bytes == 0)
        return DLP_OK;
    TRY_ORT(GetTensorData(source, &from));
    TRY_ORT(GetTensorMutableData(target, &to));
    dlp_tensor read = {0};
    dlp_tensor written = {0};
    if (dlpi_memory_holds(memory, source))
        TRY(dlpi_memory_view(memory, from, DLP_UINT8, DLP_SHAPE((int64_t)bytes), &read));
    if (dlpi_memory_holds(memory, target))
        TRY(dlpi_memory_view(memory, to, DLP_UINT8, DLP_SHAPE((int64_t)bytes), &written));
    if (!read.buffer)
        return dlp_tensor_upload(&written, from, (int64_t)bytes);
    if (!written.buffer)
        return dlp_tensor_download(&read, to, (int64_t)bytes);
    return from == to ? DLP_OK : dlp_copy(memory->context, &read, &written);
}

static OrtStatus *copy_tensors(OrtDataTransferImpl *transfer, const OrtValue **sources, OrtValue **targets,
                               OrtSyncStream **streams, size_t count) {
    (void)streams;
    device_memory *memory = MEMORY_OF(transfer, transfer);
    dlp_status status = DLP_OK;
    dlpi_memory_lock(memory);
    for (size_t i = 0; status == DLP_OK && i < count; i++)
        status = copy_tensor(memory, sources[i], targets[i]);
    dlpi_memory_unlock(memory);
    return dlpi_to_ort(status);
}

static void keep_transfer(OrtDataTransferImpl *transfer) {
    (void)transfer;
}

dlp_status dlpi_memory_create(device_memory **memory) {
    device_memory *made = *memory = calloc(1, sizeof *made);
    if (made)
        made->mutex = dlpi_os_mutex_create();
    if (!made || !made->mutex)
        return NO_HOST_MEMORY("the provider");
    made->allocator = (OrtAllocator){INTERFACE_VERSION, allocate, deallocate, describe, .Reserve = allocate};
    made->transfer = (OrtDataTransferImpl){INTERFACE_VERSION, keep_transfer, can_copy, copy_tensors};
    return dlpi_from_ort(dlpi_ort->CreateMemoryInfo_V2("dlprim", OrtMemoryInfoDeviceType_GPU, VENDOR_ID, 0,
                                                       OrtDeviceMemoryType_DEFAULT, 0, OrtDeviceAllocator,
                                                       &made->info));
}

void dlpi_memory_release(device_memory *memory) {
    if (!memory)
        return;
    while (memory->allocations)
        deallocate(&memory->allocator, memory->allocations->address);
    dlp_context_release(memory->context);
    dlpi_ort->ReleaseMemoryInfo(memory->info);
    dlpi_os_mutex_destroy(memory->mutex);
    dlpi_region_free(&memory->names);
    free(memory);
}

const OrtMemoryInfo *dlpi_memory_info(const device_memory *memory) {
    return memory->info;
}

OrtAllocator *dlpi_memory_allocator(device_memory *memory) {
    return &memory->allocator;
}

OrtDataTransferImpl *dlpi_memory_transfer(device_memory *memory) {
    return &memory->transfer;
}
