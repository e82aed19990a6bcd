/* Platforms, devices and contexts: where the pose shows. */
#include "backend/opencl/driver/internal.h"

#include <CL/cl_ext.h>
#include <string.h>

#define ANSWER(value) answer(&(value), sizeof(value), capacity, place, needed)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, capacity, place, needed)

static cl_int list_platforms(cl_uint capacity, cl_platform_id *platforms, cl_uint *count) {
    if (call_fails("GetPlatformIDs"))
        return CL_OUT_OF_HOST_MEMORY;
    *count = (cl_uint)test_driver.platform_count;
    for (cl_uint i = 0; i < *count && i < capacity; i++)
        platforms[i] = (cl_platform_id)&test_driver.platforms[i];
    return *count ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info what, size_t capacity, void *place,
                            size_t *needed) {
    if (call_fails("GetPlatformInfo"))
        return CL_OUT_OF_HOST_MEMORY;
    const char *text = what == CL_PLATFORM_NAME ? ((driver_pose *)platform)->key : "OpenCL 3.0 test driver";
    return ANSWER_TEXT(text);
}

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                           cl_device_id *devices, cl_uint *count) {
    const driver_pose *pose = (driver_pose *)platform;
    if (call_fails("GetDeviceIDs"))
        return CL_OUT_OF_RESOURCES;
    if (pose->listing_error)
        return pose->listing_error;
    *count = (pose->type & type) != 0;
    if (capacity > 0)
        devices[0] = (cl_device_id)platform;
    return *count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int device_info(cl_device_id device, cl_device_info what, size_t capacity, void *place,
                          size_t *needed) {
    if (call_fails("GetDeviceInfo"))
        return CL_OUT_OF_RESOURCES;
    const driver_pose *pose = (driver_pose *)device;
    const size_t dimension_sizes[] = {pose->dimension_size, pose->dimension_size, pose->dimension_size};
    const cl_bool has_compiler = !pose->lacks_compiler;
    const char *profile = pose->is_embedded ? "EMBEDDED_PROFILE" : "FULL_PROFILE";
    const cl_device_fp_config config = (CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA |
                                        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) &
                                       ~pose->lacks_config;
    if (what == CL_DEVICE_EXTENSIONS && pose->extensions)
        return ANSWER_TEXT(pose->extensions);
    const struct {
        cl_uint version;
        char name[64];
    } features[] = {{3 << 22, "__opencl_c_images"}, {3 << 22, "__opencl_c_int64"}};
    if (what == 0x106F) /* CL_DEVICE_OPENCL_C_FEATURES */
        return answer(features, (1 + pose->has_int64_feature) * sizeof *features, capacity, place, needed);
    switch (what) {
    case CL_DEVICE_PLATFORM:
        return answer(&device, sizeof(cl_platform_id), capacity, place, needed);
    case CL_DEVICE_NAME:
        return ANSWER_TEXT(pose->name);
    case CL_DEVICE_VENDOR:
        return ANSWER_TEXT(pose->vendor);
    case CL_DEVICE_VERSION:
        return ANSWER_TEXT(pose->version);
    case CL_DRIVER_VERSION:
        return ANSWER_TEXT(pose->driver_version);
    case CL_DEVICE_TYPE:
        return ANSWER(pose->type);
    case CL_DEVICE_COMPILER_AVAILABLE:
        return ANSWER(has_compiler);
    case CL_DEVICE_PROFILE:
        return ANSWER_TEXT(profile);
    case CL_DEVICE_HALF_FP_CONFIG:
    case CL_DEVICE_SINGLE_FP_CONFIG:
    case CL_DEVICE_DOUBLE_FP_CONFIG:
        return ANSWER(config);
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
        return ANSWER(pose->cuda_major);
    case CL_DEVICE_EXT_MEM_PADDING_IN_BYTES_QCOM:
        return ANSWER(pose->import_padding);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(pose->unified_memory);
    case CL_DEVICE_LOCAL_MEM_TYPE:
        return ANSWER(pose->local_type);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(pose->local_bytes);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(pose->buffer_bytes);
    case CL_DEVICE_MAX_PARAMETER_SIZE:
        return ANSWER(pose->argument_bytes);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(pose->device_group_size);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return ANSWER(dimension_sizes);
    default:
        return host.GetDeviceInfo(host_device, what, capacity, place, needed);
    }
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *), void *user,
                                 cl_int *result) {
    /* With several platforms installed, a context that names none may land on the wrong one. */
    if (!properties || properties[1] != (cl_context_properties)devices[0]) {
        *result = refuse(CL_INVALID_PLATFORM);
        return NULL;
    }
    active_pose = (driver_pose *)devices[0];
    test_driver.record.context_hint[0] = properties[2];
    test_driver.record.context_hint[1] = properties[2] ? properties[3] : 0;
    return CREATE(CreateContext, result, NULL, count, &host_device, notify, user);
}

static cl_int retain_context(cl_context context) {
    return RETAIN(RetainContext, context);
}

static cl_int release_context(cl_context context) {
    return RELEASE(ReleaseContext, context);
}

void add_identity_functions(opencl_api *api) {
    api->GetPlatformIDs = list_platforms;
    api->GetPlatformInfo = platform_info;
    api->GetDeviceIDs = list_devices;
    api->GetDeviceInfo = device_info;
    api->CreateContext = create_context;
    api->RetainContext = retain_context;
    api->ReleaseContext = release_context;
}
