#include "backend/opencl/driver/api.h"

#include "base/integer.h"
#include "base/os/os.h"

#include <CL/cl_ext.h>
#include <string.h>

typedef os_function *function_finder(const char *name);

static os_function *find(void *library, function_finder *finder, const char *name, const char **missing) {
    os_function *function = finder ? finder(name) : dlpi_os_library_function(library, name);
    if (!function && !*missing)
        *missing = name;
    return function;
}

dlp_status dlpi_opencl_load(const char *library, opencl_api *api) {
    char reason[512];
    void *handle = dlpi_os_library_open(library, reason, sizeof reason);
    if (!handle)
        return FAIL(DLP_NO_DEVICE, "%s", reason);

    /* Pixel phones and cars export only these two, and hand out the rest. */
    os_function *enable = dlpi_os_library_function(handle, "enableOpenCL");
    function_finder *finder = (function_finder *)dlpi_os_library_function(handle, "loadOpenCLPointer");
    if (enable)
        enable();

    const char *missing = NULL;
#define FIND(name) api->name = (__typeof__(api->name))find(handle, finder, "cl" #name, &missing);
    OPENCL_FUNCTIONS(FIND)
    if (missing)
        return FAIL(DLP_NO_DEVICE, "%s has no %s, so it is not OpenCL 1.2", library, missing);
    FIND(CreateCommandQueueWithProperties)
    FIND(GetExtensionFunctionAddressForPlatform)
    FIND(EnqueueCopyBuffer)
    FIND(CreateBufferWithProperties)
#undef FIND
    return DLP_OK;
}

static bool find_extension(const opencl_api *api, cl_platform_id platform, const char *name, void *function) {
    if (!api->GetExtensionFunctionAddressForPlatform)
        return false;
    const void *address = api->GetExtensionFunctionAddressForPlatform(platform, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

bool dlpi_find_recorder(const opencl_api *api, cl_platform_id platform, command_recorder *recorder) {
    return api->EnqueueCopyBuffer &&
           find_extension(api, platform, "clCreateCommandBufferKHR", &recorder->create) &&
           find_extension(api, platform, "clCommandNDRangeKernelKHR", &recorder->add_kernel) &&
           find_extension(api, platform, "clFinalizeCommandBufferKHR", &recorder->finalize) &&
           find_extension(api, platform, "clEnqueueCommandBufferKHR", &recorder->enqueue) &&
           find_extension(api, platform, "clReleaseCommandBufferKHR", &recorder->release);
}

bool dlpi_find_khronos_importer(const opencl_api *api, cl_platform_id platform, memory_importer *importer) {
    return api->CreateBufferWithProperties &&
           find_extension(api, platform, "clEnqueueAcquireExternalMemObjectsKHR", &importer->acquire) &&
           find_extension(api, platform, "clEnqueueReleaseExternalMemObjectsKHR", &importer->release);
}

bool dlpi_find_arm_importer(const opencl_api *api, cl_platform_id platform, memory_importer *importer) {
    return find_extension(api, platform, "clImportMemoryARM", &importer->import_arm);
}

static const char *result_name(cl_int result) {
#define NAMED(code)                                                                                          \
    { code, #code }
    static const struct {
        cl_int code;
        const char *name;
    } names[] = {
        NAMED(CL_DEVICE_NOT_FOUND),
        NAMED(CL_DEVICE_NOT_AVAILABLE),
        NAMED(CL_COMPILER_NOT_AVAILABLE),
        NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
        NAMED(CL_OUT_OF_RESOURCES),
        NAMED(CL_OUT_OF_HOST_MEMORY),
        NAMED(CL_BUILD_PROGRAM_FAILURE),
        NAMED(CL_MAP_FAILURE),
        NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
        NAMED(CL_INVALID_VALUE),
        NAMED(CL_INVALID_PLATFORM),
        NAMED(CL_INVALID_DEVICE),
        NAMED(CL_INVALID_CONTEXT),
        NAMED(CL_INVALID_COMMAND_QUEUE),
        NAMED(CL_INVALID_MEM_OBJECT),
        NAMED(CL_INVALID_BINARY),
        NAMED(CL_INVALID_ARG_SIZE),
        NAMED(CL_INVALID_KERNEL_ARGS),
        NAMED(CL_INVALID_WORK_GROUP_SIZE),
        NAMED(CL_INVALID_WORK_ITEM_SIZE),
        NAMED(CL_INVALID_EVENT_WAIT_LIST),
        NAMED(CL_INVALID_EVENT),
        NAMED(CL_INVALID_OPERATION),
        NAMED(CL_INVALID_BUFFER_SIZE),
        NAMED(CL_INVALID_PROPERTY),
        NAMED(CL_PLATFORM_NOT_FOUND_KHR),
    };
#undef NAMED
    for (int32_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].code == result)
            return names[i].name;
    return "an error";
}

dlp_status dlpi_opencl_check(cl_int result, const char *function) {
    if (result == CL_SUCCESS)
        return DLP_OK;
    const bool memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY;
    return FAIL(memory ? DLP_OUT_OF_MEMORY : DLP_DEVICE_ERROR, "cl%s gave %s (%" PRId32 ")", function,
                result_name(result), (int32_t)result);
}
