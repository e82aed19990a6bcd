#include "backend/opencl/driver/device.h"

#include "base/integer.h"
#include "base/os/os.h"

#include <stdlib.h>

/* From here on a processor runs faster on our huge pages than on its driver's small ones. */
enum {
    OWN_PAGES_BYTES = 2 << 20
};

typedef struct own_memory {
    dlpi_memory base;
    _Atomic(cl_mem) images[2]; /* of float32, and of float16 */
    _Atomic(kept_memory *) kept;
    dlpi_device *device;
} own_memory;

static void release_kept(opencl_device *device, kept_memory *kept) {
    dlpi_opencl_memory.release(&device->base, kept->memory);
    if (kept->ready)
        device->setup.api.ReleaseEvent(kept->ready);
    free(kept);
}

static void release(dlpi_device *base, dlpi_memory *memory) {
    opencl_device *device = (opencl_device *)base;
    own_memory *own = (own_memory *)memory->whole;
    for (int32_t i = 0; own && i < COUNT_OF(own->images); i++)
        if (own->images[i])
            device->setup.api.ReleaseMemObject(own->images[i]);
    if (own && own->kept)
        release_kept(device, own->kept);
    device->setup.api.ReleaseMemObject(memory->handle);
    if (!memory->borrowed) {
        dlpi_count_bytes(base, -memory->bytes);
        device->released_bytes += memory->bytes;
    }
    free(memory);
}

static dlp_status create(opencl_device *device, cl_mem_flags flags, void *host, int64_t bytes,
                         dlpi_memory **memory) {
    TRY(dlpi_check_budget(&device->base, bytes));
    own_memory *own = calloc(1, sizeof *own);
    dlpi_memory *made = (dlpi_memory *)own;
    if (!made)
        return NO_HOST_MEMORY("a buffer");
    cl_int result = CL_SUCCESS;
    /* OpenCL has no empty buffers. */
    cl_mem handle =
        device->setup.api.CreateBuffer(device->context, flags, (size_t)max_i64(bytes, 1), host, &result);
    const dlp_status status = dlpi_opencl_check(result, "CreateBuffer");
    if (status != DLP_OK) {
        free(made);
        dlp_private_prefix_error("%" PRId64 " bytes", bytes);
        return status;
    }
    *made = (dlpi_memory){.bytes = bytes, .handle = handle, .whole = made, .space = handle};
    ((own_memory *)made)->device = &device->base;
    dlpi_count_bytes(&device->base, bytes);
    *memory = made;
    return DLP_OK;
}

static void CL_CALLBACK free_pages(cl_mem handle, void *pages) {
    (void)handle;
    dlpi_os_free(pages);
}

static dlp_status create_on_own_pages(opencl_device *device, int64_t bytes, dlpi_memory **memory) {
    void *pages = dlpi_os_allocate((size_t)bytes);
    if (!pages)
        return FAIL(DLP_OUT_OF_MEMORY, "no host memory for a buffer of %" PRId64 " bytes", bytes);
    dlp_status status = create(device, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, pages, bytes, memory);
    cl_int result = CL_SUCCESS;
    if (status == DLP_OK) {
        result = device->setup.api.SetMemObjectDestructorCallback((*memory)->handle, free_pages, pages);
        status = dlpi_opencl_check(result, "SetMemObjectDestructorCallback");
        if (status == DLP_OK)
            return DLP_OK;
        release(&device->base, *memory);
    }
    dlpi_os_free(pages);
    /* Wine passes on no callbacks. */
    return result == CL_INVALID_OPERATION ? create(device, CL_MEM_READ_WRITE, NULL, bytes, memory) : status;
}

static dlp_status allocate(dlpi_device *base, int64_t bytes, bool for_mapping, dlpi_memory **memory) {
    opencl_device *device = (opencl_device *)base;
    if (device->can.is_processor && bytes >= OWN_PAGES_BYTES)
        return create_on_own_pages(device, bytes, memory);
    /* Mali and integrated GPUs map such a buffer without a copy, but some give kernels slower memory for it.
     * A discrete GPU would reach it over the bus. */
    const cl_mem_flags place = for_mapping && base->info.shares_host_memory ? CL_MEM_ALLOC_HOST_PTR : 0;
    return create(device, CL_MEM_READ_WRITE | place, NULL, bytes, memory);
}

dlp_status dlpi_opencl_image(opencl_device *device, const dlpi_memory *memory, size_t width, cl_mem *image) {
    own_memory *own = (own_memory *)memory->whole;
    *image = own->images[width == 2];
    if (*image)
        return DLP_OK;
    const cl_image_format format = {CL_RGBA, width == 2 ? CL_HALF_FLOAT : CL_FLOAT};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER,
        .image_width = (size_t)min_i64(own->base.bytes / (4 * (int64_t)width), device->can.max_image_quads),
        .buffer = own->base.handle};
    cl_int result = CL_SUCCESS;
    cl_mem made =
        device->setup.api.CreateImage(device->context, CL_MEM_READ_ONLY, &format, &shape, NULL, &result);
    device->lacks_image = result == CL_IMAGE_FORMAT_NOT_SUPPORTED || result == CL_INVALID_OPERATION ||
                          result == CL_INVALID_IMAGE_DESCRIPTOR ||
                          result == CL_INVALID_IMAGE_FORMAT_DESCRIPTOR || result == CL_INVALID_IMAGE_SIZE;
    TRY(dlpi_opencl_check(result, "CreateImage"));
    if (atomic_compare_exchange_strong(&own->images[width == 2], image, made))
        *image = made;
    else
        device->setup.api.ReleaseMemObject(made);
    return DLP_OK;
}

const kept_memory *dlpi_opencl_kept(const dlpi_memory *weights) {
    return ((own_memory *)weights->whole)->kept;
}

dlp_status dlpi_opencl_keep(opencl_device *device, const dlpi_memory *weights, uint64_t signature,
                            dlpi_memory *memory) {
    own_memory *own = (own_memory *)weights->whole;
    kept_memory *made = malloc(sizeof *made);
    if (!made) {
        release(&device->base, memory);
        return NO_HOST_MEMORY("transformed filters");
    }
    *made = (kept_memory){signature, memory, NULL};
    dlp_status status =
        CL_CALL(&device->setup.api, EnqueueMarkerWithWaitList, device->queue, 0, NULL, &made->ready);
    if (status == DLP_OK)
        status = CL_CALL(&device->setup.api, Flush, device->queue);
    const int64_t bytes = memory->bytes;
    if (status != DLP_OK || !atomic_compare_exchange_strong(&own->kept, &(kept_memory *){NULL}, made)) {
        release_kept(device, made);
        return status;
    }
    dlpi_count_bytes(&device->base, -bytes);
    dlpi_count_bytes(own->device, bytes);
    return DLP_OK;
}

static int64_t kept_bytes(const dlpi_memory *memory) {
    const kept_memory *kept = dlpi_opencl_kept(memory);
    return kept ? kept->memory->bytes : 0;
}

dlp_status dlpi_opencl_constant(opencl_device *device, const void *data, int64_t bytes,
                                dlpi_memory **memory) {
    if (bytes > device->can.max_buffer_bytes)
        return FAIL(DLP_OUT_OF_MEMORY, "tables of %" PRId64 " bytes are more than one buffer on %s can hold",
                    bytes, device->base.info.id);
    return create(device, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, (void *)data, bytes, memory);
}

dlp_status dlpi_opencl_expect_faults(opencl_device *device) {
    dlpi_memory *records = &device->base.fault_records;
    if (records->handle)
        return DLP_OK;
    /* Two more are for replay.c. */
    fault_record *none = calloc(FAULT_RECORDS + 2, sizeof *none);
    if (!none)
        return NO_HOST_MEMORY("a launch");
    cl_int result = CL_SUCCESS;
    records->bytes = (FAULT_RECORDS + 2) * (int64_t)sizeof *none;
    records->handle = device->setup.api.CreateBuffer(
        device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, (size_t)records->bytes, none, &result);
    free(none);
    return dlpi_opencl_check(result, "CreateBuffer");
}

static dlp_status wrap_host(dlpi_device *base, void *host, int64_t bytes, dlpi_memory **memory) {
    (void)host, (void)bytes, (void)memory;
    return FAIL(DLP_UNSUPPORTED, "%s cannot use the caller's memory in place; create a buffer and map it",
                base->info.id);
}

static dlp_status upload(dlpi_device *base, dlpi_memory *memory, int64_t offset, const void *data,
                         int64_t bytes) {
    const opencl_device *device = (opencl_device *)base;
    return CL_CALL(&device->setup.api, EnqueueWriteBuffer, device->queue, memory->handle, CL_TRUE,
                   (size_t)offset, (size_t)bytes, data, 0, NULL, NULL);
}

static dlp_status download(dlpi_device *base, dlpi_memory *memory, int64_t offset, void *data,
                           int64_t bytes) {
    const opencl_device *device = (opencl_device *)base;
    return CL_CALL(&device->setup.api, EnqueueReadBuffer, device->queue, memory->handle, CL_TRUE,
                   (size_t)offset, (size_t)bytes, data, 0, NULL, NULL);
}

static dlp_status map(dlpi_device *base, dlpi_memory *memory, dlp_map_access access, void **data) {
    static const cl_map_flags flags[] = {
        [DLP_MAP_READ_WRITE] = CL_MAP_READ | CL_MAP_WRITE,
        [DLP_MAP_READ] = CL_MAP_READ,
        [DLP_MAP_OVERWRITE] = CL_MAP_WRITE_INVALIDATE_REGION,
    };
    const opencl_device *device = (opencl_device *)base;
    cl_int result = CL_SUCCESS;
    *data = device->setup.api.EnqueueMapBuffer(device->queue, memory->handle, CL_TRUE, flags[access], 0,
                                               (size_t)memory->bytes, 0, NULL, NULL, &result);
    return dlpi_opencl_check(result, "EnqueueMapBuffer");
}

static dlp_status unmap(dlpi_device *base, dlpi_memory *memory, void *data) {
    const opencl_device *device = (opencl_device *)base;
    return CL_CALL(&device->setup.api, EnqueueUnmapMemObject, device->queue, memory->handle, data, 0, NULL,
                   NULL);
}

const memory_table dlpi_opencl_memory = {allocate,
                                         wrap_host,
                                         release,
                                         upload,
                                         download,
                                         map,
                                         unmap,
                                         kept_bytes,
                                         dlpi_opencl_import,
                                         dlpi_opencl_take_turn};
