/* Programs and kernels. */
#include "backend/opencl/driver/internal.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static driver_record *const record = &test_driver.record;
static size_t bytes_set;

static cl_program from_source(cl_context context, cl_uint count, const char **texts, const size_t *lengths,
                              cl_int *result) {
    const char *broken = "#error the test driver breaks this build\n";
    if (test_driver.broken_text && strstr(texts[0], test_driver.broken_text)) {
        record->broken_builds++;
        return CREATE(CreateProgramWithSource, result, context, 1, &broken, NULL);
    }
    return CREATE(CreateProgramWithSource, result, context, count, texts, lengths);
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                              const size_t *lengths, const uint8_t **binaries, cl_int *statuses,
                              cl_int *result) {
    (void)devices;
    return CREATE(CreateProgramWithBinary, result, context, count, &host_device, lengths, binaries, statuses);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *user) {
    (void)devices;
    const char *vendors = active_pose->cuda_major ? strstr(options, "-cl-nv-") : NULL;
    char standard[256];
    snprintf(standard, sizeof standard, "%.*s", (int32_t)(vendors ? vendors - options : 255), options);
    const bool rounds = strstr(options, "-cl-fp32-correctly-rounded-divide-sqrt");
    if (rounds && active_pose->lacks_config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        return refuse(CL_INVALID_BUILD_OPTIONS);
    record->builds++;
    record->rounding_builds += rounds;
    const int64_t building = ++record->building;
    for (int64_t most = record->most_building; most < building;)
        atomic_compare_exchange_strong(&record->most_building, &most, building);
    for (int32_t i = 0; i < 5000 && record->most_building < test_driver.builds_to_gather; i++)
        usleep(1000);
    const cl_int result = PASS(BuildProgram, program, count, &host_device, standard, notify, user);
    record->building--;
    return result;
}

static cl_int release_program(cl_program program) {
    return RELEASE(ReleaseProgram, program);
}

static cl_int program_info(cl_program program, cl_program_info what, size_t capacity, void *place,
                           size_t *needed) {
    const cl_int result = PASS(GetProgramInfo, program, what, capacity, place, needed);
    if (result == CL_SUCCESS && what == CL_PROGRAM_DEVICES)
        return answer(&active_pose, sizeof(cl_device_id), capacity, place, needed);
    return result;
}

static cl_int build_info(cl_program program, cl_device_id device, cl_program_build_info what, size_t capacity,
                         void *place, size_t *needed) {
    (void)device;
    return PASS(GetProgramBuildInfo, program, host_device, what, capacity, place, needed);
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *result) {
    return CREATE(CreateKernel, result, program, name);
}

static cl_int kernel_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what,
                          size_t capacity, void *place, size_t *needed) {
    const cl_int result = PASS(GetKernelWorkGroupInfo, kernel, host_device, what, capacity, place, needed);
    if (result == CL_SUCCESS && what == CL_KERNEL_WORK_GROUP_SIZE)
        return answer(&((driver_pose *)device)->kernel_group_size, sizeof(size_t), capacity, place, needed);
    return result;
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void *value) {
    bytes_set = (index == 0 ? 0 : bytes_set) + bytes;
    note_argument(value, bytes);
    return PASS(SetKernelArg, kernel, index, bytes, value);
}

size_t argument_bytes(void) {
    return bytes_set;
}

static cl_int release_kernel(cl_kernel kernel) {
    return RELEASE(ReleaseKernel, kernel);
}

void add_program_functions(opencl_api *api) {
    api->CreateProgramWithSource = from_source;
    api->CreateProgramWithBinary = from_binary;
    api->BuildProgram = build;
    api->ReleaseProgram = release_program;
    api->GetProgramInfo = program_info;
    api->GetProgramBuildInfo = build_info;
    api->CreateKernel = create_kernel;
    api->GetKernelWorkGroupInfo = kernel_info;
    api->SetKernelArg = set_argument;
    api->ReleaseKernel = release_kernel;
}
