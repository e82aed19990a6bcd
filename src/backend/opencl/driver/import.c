/* dma-bufs and AHardwareBuffers as read-only OpenCL buffers, through the extension that the device has. */
#include "backend/opencl/driver/device.h"

#include <CL/cl_ext.h>

/* Older headers lack the first two, and only Qualcomm's own have the others. */
#define DMA_BUF_HANDLE_KHR 0x2067
#define HARDWARE_BUFFER_TYPE_ARM 0x41E2
#define DMA_BUF_TYPE_QCOM 0x411D
#define HARDWARE_BUFFER_TYPE_QCOM 0x4119

static dlp_status import_khronos(const opencl_device *device, os_external *external, cl_mem *handle) {
    const cl_ulong properties[] = {DMA_BUF_HANDLE_KHR, (cl_ulong)external->descriptor, 0};
    cl_int result = CL_SUCCESS;
    *handle = device->setup.api.CreateBufferWithProperties(device->context, properties, CL_MEM_READ_ONLY,
                                                           (size_t)external->bytes, NULL, &result);
    TRY(dlpi_opencl_check(result, "CreateBufferWithProperties"));
    external->descriptor = -1; /* a success gives it to the driver */
    return DLP_OK;
}

static dlp_status import_arm(const opencl_device *device, os_external *external, cl_mem *handle) {
    void *hardware = external->hardware_buffer;
    const intptr_t properties[] = {CL_IMPORT_TYPE_ARM,
                                   hardware ? HARDWARE_BUFFER_TYPE_ARM : CL_IMPORT_TYPE_DMA_BUF_ARM, 0};
    cl_int result = CL_SUCCESS;
    /* SIZE_MAX asks for the whole allocation. */
    *handle = device->setup.found.importer.import_arm(device->context, CL_MEM_READ_ONLY, properties,
                                                      hardware ? hardware : &external->descriptor,
                                                      hardware ? SIZE_MAX : (size_t)external->bytes, &result);
    return dlpi_opencl_check(result, "ImportMemoryARM");
}

static dlp_status import_qualcomm(const opencl_device *device, os_external *external, bool is_uncached,
                                  cl_mem *handle) {
    const cl_uint policy = is_uncached ? CL_MEM_HOST_UNCACHED_QCOM : CL_MEM_HOST_WRITEBACK_QCOM;
    /* The two newer extensions lay out their structs as these older ones do. */
    cl_mem_android_native_buffer_host_ptr hardware = {{HARDWARE_BUFFER_TYPE_QCOM, policy},
                                                      external->hardware_buffer};
    cl_mem_ion_host_ptr dma_buf = {
        {device->can.dma_buf_import == IMPORT_ION ? CL_MEM_ION_HOST_PTR_QCOM : DMA_BUF_TYPE_QCOM, policy},
        external->descriptor,
        NULL};
    int64_t bytes = 0; /* the driver knows a hardware buffer's */
    if (!hardware.anb_ptr) {
        bytes = external->bytes - device->can.import_padding;
        if (bytes <= 0)
            return FAIL(DLP_UNSUPPORTED, "the driver needs %" PRId64 " spare bytes at the end of a dma-buf",
                        device->can.import_padding);
        TRY(dlpi_os_external_map(external));
        dma_buf.ion_hostptr = external->address;
    }
    cl_int result = CL_SUCCESS;
    *handle = device->setup.api.CreateBuffer(
        device->context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR | CL_MEM_EXT_HOST_PTR_QCOM, (size_t)bytes,
        hardware.anb_ptr ? (void *)&hardware : &dma_buf, &result);
    return dlpi_opencl_check(result, "CreateBuffer");
}

static import_way way_for(const opencl_device *device, const os_external *external) {
    return external->hardware_buffer ? device->can.hardware_buffer_import : device->can.dma_buf_import;
}

dlp_status dlpi_opencl_import(dlpi_device *base, os_external *external, const dlp_import_params *params,
                              dlpi_memory **memory) {
    const opencl_device *device = (opencl_device *)base;
    const import_way way = way_for(device, external);
    if (way == IMPORT_NONE)
        return FAIL(DLP_UNSUPPORTED, "%s has no extension for it, such as %s; upload the frame instead",
                    base->info.name,
                    external->hardware_buffer ? "cl_arm_import_memory_android_hardware_buffer"
                                              : "cl_khr_external_memory_dma_buf");
    cl_mem handle = NULL;
    TRY(way == IMPORT_KHRONOS ? import_khronos(device, external, &handle)
        : way == IMPORT_ARM   ? import_arm(device, external, &handle)
                              : import_qualcomm(device, external, params->is_uncached, &handle));
    const dlp_status status = dlpi_opencl_wrap(base, handle, memory);
    device->setup.api.ReleaseMemObject(handle);
    return status;
}

/* The vendors' extensions have no such commands. */
dlp_status dlpi_opencl_take_turn(dlpi_device *base, dlpi_memory *memory, os_external *external,
                                 bool acquires) {
    const opencl_device *device = (opencl_device *)base;
    if (way_for(device, external) != IMPORT_KHRONOS)
        return DLP_OK;
    const memory_importer *importer = &device->setup.found.importer;
    cl_mem handle = memory->handle;
    return dlpi_opencl_check(
        (acquires ? importer->acquire : importer->release)(device->queue, 1, &handle, 0, NULL, NULL),
        acquires ? "EnqueueAcquireExternalMemObjectsKHR" : "EnqueueReleaseExternalMemObjectsKHR");
}
