/* The devices that the driver can pose as, with names and limits in the style of the real ones. The
 * kernel limits are set lower, as they are for a kernel that needs many registers. */
#include "backend/opencl/driver/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KIB (UINT64_C(1) << 10)
#define GIB (UINT64_C(1) << 30)

static const driver_pose poses[] = {
    {"mali-g610", "Mali-G610 MC4 r0p0", "ARM", "OpenCL 3.0 v1.g13p0-01eac0", "3.0", CL_DEVICE_TYPE_GPU,
     .unified_memory = CL_TRUE, .local_type = CL_GLOBAL, .device_group_size = 1024, .dimension_size = 1024,
     .kernel_group_size = 64, .argument_bytes = 1024, .buffer_bytes = 4 * GIB, .local_bytes = 32 * KIB},
    {"adreno-650", "QUALCOMM Adreno(TM)", "QUALCOMM", "OpenCL 2.0 Adreno(TM) 650",
     "OpenCL 2.0 QUALCOMM Compiler E031.37.12.01", CL_DEVICE_TYPE_GPU, .unified_memory = CL_TRUE,
     .local_type = CL_LOCAL, .device_group_size = 1024, .dimension_size = 1024, .kernel_group_size = 384,
     .argument_bytes = 1024, .buffer_bytes = GIB, .local_bytes = 32 * KIB},
    {"nvidia", "NVIDIA GeForce RTX 3060", "NVIDIA Corporation", "OpenCL 3.0 CUDA", "535.183.01",
     CL_DEVICE_TYPE_GPU, .local_type = CL_LOCAL, .device_group_size = 1024, .dimension_size = 1024,
     .kernel_group_size = 256, .argument_bytes = 4352, .buffer_bytes = 3 * GIB, .local_bytes = 48 * KIB},
    {"processor", "Some processor", "GenuineIntel", "OpenCL 1.2", "1.0", CL_DEVICE_TYPE_CPU,
     .unified_memory = CL_TRUE, .local_type = CL_GLOBAL, .device_group_size = 1024, .dimension_size = 1024,
     .kernel_group_size = 1, .argument_bytes = 1024, .buffer_bytes = GIB, .local_bytes = 32 * KIB},
    {"importing", "Some processor", "GenuineIntel", "OpenCL 1.2", "1.0", CL_DEVICE_TYPE_CPU,
     .unified_memory = CL_TRUE, .extensions = "cl_khr_external_memory cl_khr_external_memory_dma_buf",
     .local_type = CL_GLOBAL, .device_group_size = 1024, .dimension_size = 1024, .kernel_group_size = 1,
     .argument_bytes = 1024, .buffer_bytes = GIB, .local_bytes = 32 * KIB},
    {"empty", .listing_error = CL_DEVICE_NOT_FOUND},
    {"failing", .listing_error = CL_OUT_OF_RESOURCES},
};

static driver_pose find_pose(const char *key, size_t length) {
    for (size_t i = 0; i < sizeof poses / sizeof *poses; i++)
        if (strlen(poses[i].key) == length && strncmp(poses[i].key, key, length) == 0)
            return poses[i];
    fprintf(stderr, "test driver: there is no pose at '%s'\n", key);
    abort();
}

void driver_pose_as(const char *keys) {
    test_driver = (driver_state){.api = test_driver.api};
    while (*keys && test_driver.platform_count < DRIVER_MAX_PLATFORMS) {
        const size_t length = strcspn(keys, " \n");
        test_driver.platforms[test_driver.platform_count++] = find_pose(keys, length);
        keys += length + strspn(keys + length, " \n");
    }
}
