/* The driver's entry points and its state. */
#include "backend/opencl/driver/internal.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void any_function(void);

driver_state test_driver;
opencl_api host;
__typeof__(clGetKernelInfo) *host_kernel_info;
cl_device_id host_device;
driver_pose *active_pose;

bool call_fails(const char *function) {
    if (test_driver.calls_to_failure <= 0 || --test_driver.calls_to_failure != 0)
        return false;
    test_driver.failed_call = function;
    return true;
}

void *count_object(void *object) {
    test_driver.record.live_objects += object != NULL;
    return object;
}

cl_int refuse(cl_int error) {
    test_driver.record.refusals++;
    return error;
}

cl_int answer(const void *value, size_t bytes, size_t capacity, void *place, size_t *needed) {
    if (place && capacity < bytes)
        return CL_INVALID_VALUE;
    if (place)
        memcpy(place, value, bytes);
    if (needed)
        *needed = bytes;
    return CL_SUCCESS;
}

/* By its full path, because this library may be standing in under the loader's name. */
static void open_host(void) {
    void *loader = dlopen(OPENCL_LOADER, RTLD_NOW | RTLD_LOCAL);
#define FIND(name) *(void **)&host.name = loader ? dlsym(loader, "cl" #name) : NULL;
    OPENCL_FUNCTIONS(FIND)
#undef FIND
    *(void **)&host_kernel_info = loader ? dlsym(loader, "clGetKernelInfo") : NULL;
    cl_platform_id platforms[16];
    cl_uint count = 0;
    if (loader)
        host.GetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16 && !host_device; i++)
        host.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &host_device, NULL);
    if (!host_device) {
        fputs("test driver: " OPENCL_LOADER " has no device to wrap\n", stderr);
        abort();
    }
}

static void read_outside_pose(void) {
    Dl_info library;
    char path[PATH_MAX];
    char keys[256] = "";
    dladdr(&host, &library);
    snprintf(path, sizeof path, "%s.platforms", library.dli_fname);
    FILE *file = fopen(path, "r");
    if (!file)
        return;
    driver_pose_as(fgets(keys, sizeof keys, file) ? keys : "");
    fclose(file);
    test_driver.broken_text = getenv("TEST_DRIVER_BREAKS");
    test_driver.crashing_kernel = getenv("TEST_DRIVER_CRASHES");
    test_driver.hanging_kernel = getenv("TEST_DRIVER_HANGS");
}

// NOLINTBEGIN(readability-identifier-naming): the names are Google's
void enableOpenCL(void);
any_function *loadOpenCLPointer(const char *wanted);

void enableOpenCL(void) {
    if (host_device)
        return;
    open_host();
    read_outside_pose();
    add_identity_functions(&test_driver.api);
    add_program_functions(&test_driver.api);
    add_queue_functions(&test_driver.api);
    add_import_functions(&test_driver.api);
}

any_function *loadOpenCLPointer(const char *wanted) {
#define OFFER(name)                                                                                          \
    if (strcmp(wanted, "cl" #name) == 0)                                                                     \
        return (any_function *)test_driver.api.name;
    OPENCL_FUNCTIONS(OFFER)
    OFFER(CreateCommandQueueWithProperties)
    OFFER(CreateBufferWithProperties)
    OFFER(GetExtensionFunctionAddressForPlatform)
#undef OFFER
    return NULL;
}
// NOLINTEND(readability-identifier-naming)
