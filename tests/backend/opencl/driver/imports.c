/* The extensions that import memory, each with its own rules. A memfd's pages serve the buffer in place. */
#include "backend/opencl/driver/hardware_buffer.h"
#include "backend/opencl/driver/internal.h"

#include <CL/cl_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define KHRONOS "cl_khr_external_memory_dma_buf"

typedef struct imported_pages {
    void *address;
    size_t bytes;
    int owned_descriptor;
} imported_pages;

static driver_record *const record = &test_driver.record;

/* Khronos' imports, which a kernel may read only while they are acquired. */
static struct watched_buffer {
    _Atomic(cl_mem) buffer;
    bool is_acquired;
} watched[8];

/* A NULL buffer finds a free place. */
static struct watched_buffer *find_watched(cl_mem buffer) {
    for (size_t i = 0; i < sizeof watched / sizeof *watched; i++)
        if (watched[i].buffer == buffer)
            return &watched[i];
    return NULL;
}

static void CL_CALLBACK forget(cl_mem buffer, void *user) {
    imported_pages *pages = user;
    struct watched_buffer *entry = find_watched(buffer);
    if (entry)
        entry->buffer = NULL;
    munmap(pages->address, pages->bytes);
    if (pages->owned_descriptor >= 0)
        close(pages->owned_descriptor);
    free(pages);
    record->live_imports--;
}

static cl_mem refuse_import(cl_int error, cl_int *result) {
    *result = refuse(error);
    return NULL;
}

static cl_mem import(const char *extension, cl_context context, cl_mem_flags flags, int descriptor,
                     size_t bytes, size_t padding, cl_int *result) {
    struct stat facts;
    if (!active_pose->extensions || !strstr(active_pose->extensions, extension) ||
        flags != CL_MEM_READ_ONLY || fstat(descriptor, &facts) != 0)
        return refuse_import(CL_INVALID_VALUE, result);
    if (bytes == 0 || bytes + padding > (size_t)facts.st_size)
        return refuse_import(CL_INVALID_BUFFER_SIZE, result);
    void *address = mmap(NULL, bytes, PROT_READ, MAP_SHARED, descriptor, 0);
    cl_mem buffer = CREATE(CreateBuffer, result, context, flags | CL_MEM_USE_HOST_PTR, bytes, address);
    if (!buffer) {
        munmap(address, bytes);
        return NULL;
    }
    imported_pages *pages = malloc(sizeof *pages);
    if (!pages)
        abort();
    *pages = (imported_pages){address, bytes, strcmp(extension, KHRONOS) == 0 ? descriptor : -1};
    host.SetMemObjectDestructorCallback(buffer, forget, pages);
    record->import_extension = extension;
    record->live_imports++;
    return buffer;
}

static cl_mem import_khronos(cl_context context, const cl_ulong *properties, cl_mem_flags flags, size_t bytes,
                             void *data, cl_int *result) {
    if (properties[0] != CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR || properties[2] != 0 || data)
        return refuse_import(CL_INVALID_PROPERTY, result);
    struct watched_buffer *entry = find_watched(NULL);
    if (!entry)
        return refuse_import(CL_OUT_OF_RESOURCES, result);
    entry->is_acquired = false;
    cl_mem buffer = import(KHRONOS, context, flags, (int)properties[1], bytes, 0, result);
    entry->buffer = buffer;
    return buffer;
}

static cl_mem import_arm(cl_context context, cl_mem_flags flags, const cl_import_properties_arm *properties,
                         void *memory, size_t bytes, cl_int *result) {
    const struct AHardwareBuffer *hardware = memory;
    if (properties[0] != CL_IMPORT_TYPE_ARM || properties[2] != 0)
        return refuse_import(CL_INVALID_PROPERTY, result);
    if (properties[1] == CL_IMPORT_TYPE_DMA_BUF_ARM)
        return import("cl_arm_import_memory_dma_buf", context, flags, *(int *)memory, bytes, 0, result);
    if (properties[1] != CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM ||
        bytes != CL_IMPORT_MEMORY_WHOLE_ALLOCATION_ARM)
        return refuse_import(CL_INVALID_PROPERTY, result);
    return import("cl_arm_import_memory_android_hardware_buffer", context, flags, hardware->descriptor,
                  hardware->bytes, 0, result);
}

cl_mem import_qualcomm(cl_context context, cl_mem_flags flags, size_t bytes, void *data, cl_int *result) {
    const cl_mem_ext_host_ptr *head = data;
    record->import_cache_policy = head->host_cache_policy;
    flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_EXT_HOST_PTR_QCOM; /* both must be set */
    if (head->allocation_type == 0x4119) { /* CL_MEM_ANDROID_AHARDWAREBUFFER_HOST_PTR_QCOM */
        const struct AHardwareBuffer *hardware = ((cl_mem_android_native_buffer_host_ptr *)data)->anb_ptr;
        return import("cl_qcom_android_ahardwarebuffer_host_ptr", context, flags, hardware->descriptor,
                      hardware->bytes, 0, result);
    }
    const cl_mem_ion_host_ptr *ion = data;
    const bool is_ion = head->allocation_type == CL_MEM_ION_HOST_PTR_QCOM;
    if ((!is_ion && head->allocation_type != 0x411D) || /* CL_MEM_DMABUF_HOST_PTR_QCOM */
        !ion->ion_hostptr || (uintptr_t)ion->ion_hostptr % 4096 != 0)
        return refuse_import(CL_INVALID_VALUE, result);
    return import(is_ion ? "cl_qcom_ion_host_ptr" : "cl_qcom_dmabuf_host_ptr", context, flags,
                  ion->ion_filedesc, bytes, active_pose->import_padding, result);
}

static cl_int take_turn(bool acquires, cl_command_queue queue, cl_uint count, const cl_mem *buffers,
                        cl_uint wait_count, const cl_event *waits, cl_event *event) {
    struct watched_buffer *entry = count == 1 && buffers[0] ? find_watched(buffers[0]) : NULL;
    if (!entry || entry->is_acquired == acquires)
        return refuse(CL_INVALID_MEM_OBJECT);
    const cl_int result = PASS(EnqueueBarrierWithWaitList, queue, wait_count, waits, event);
    if (result == CL_SUCCESS) {
        entry->is_acquired = acquires;
        ++*(acquires ? &record->acquires : &record->releases);
    }
    return result;
}

static cl_int acquire(cl_command_queue queue, cl_uint count, const cl_mem *buffers, cl_uint wait_count,
                      const cl_event *waits, cl_event *event) {
    return take_turn(true, queue, count, buffers, wait_count, waits, event);
}

static cl_int release(cl_command_queue queue, cl_uint count, const cl_mem *buffers, cl_uint wait_count,
                      const cl_event *waits, cl_event *event) {
    return take_turn(false, queue, count, buffers, wait_count, waits, event);
}

void note_argument(const void *value, size_t bytes) {
    cl_mem buffer = NULL;
    if (value && bytes == sizeof(cl_mem))
        memcpy(&buffer, value, bytes);
    const struct watched_buffer *entry = buffer ? find_watched(buffer) : NULL;
    if (entry && !entry->is_acquired)
        refuse(CL_INVALID_MEM_OBJECT);
}

static void *find_extension_function(cl_platform_id platform, const char *name) {
    (void)platform;
    const union {
        memory_importer functions;
        void *addresses[3];
    } offered = {{acquire, release, import_arm}};
    static const char *const names[] = {"clEnqueueAcquireExternalMemObjectsKHR",
                                        "clEnqueueReleaseExternalMemObjectsKHR", "clImportMemoryARM"};
    for (size_t i = 0; !test_driver.hides_extension_functions && i < sizeof names / sizeof *names; i++)
        if (strcmp(name, names[i]) == 0)
            return offered.addresses[i];
    return NULL;
}

void add_import_functions(opencl_api *api) {
    api->CreateBufferWithProperties = import_khronos;
    api->GetExtensionFunctionAddressForPlatform = find_extension_function;
}
