/* Kernels record an index out of range in one buffer of the device's. The host looks at it only when it has
 * to wait anyway, and only if such a kernel has run since it last looked. */
#include "backend/opencl/driver/device.h"

static const index_fault no_fault;

dlp_status dlpi_opencl_expect_index_faults(opencl_device *device) {
    if (device->index_faults.bytes > 0)
        return DLP_OK;
    cl_int result = CL_SUCCESS;
    device->index_faults.handle =
        device->setup.api.CreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                       sizeof no_fault, (void *)&no_fault, &result);
    TRY(dlpi_opencl_check(result, "CreateBuffer"));
    device->index_faults.bytes = sizeof no_fault;
    return DLP_OK;
}

dlp_status dlpi_opencl_report_index_faults(opencl_device *device) {
    if (!device->may_have_index_faults)
        return DLP_OK;
    index_fault fault = no_fault;
    TRY(CL_CALL(&device->setup.api, EnqueueReadBuffer, device->queue, device->index_faults.handle, CL_TRUE, 0,
                sizeof fault, &fault, 0, NULL, NULL));
    if (fault.found)
        TRY(CL_CALL(&device->setup.api, EnqueueWriteBuffer, device->queue, device->index_faults.handle,
                    CL_TRUE, 0, sizeof fault, &no_fault, 0, NULL, NULL));
    device->may_have_index_faults = false;
    return dlpi_report_fault(&fault);
}
