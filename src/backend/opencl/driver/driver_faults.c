#include "backend/opencl/driver/driver_faults.h"

#include "base/integer.h"

#include <string.h>

/* Every row that fits a driver applies, in this order. Each has its source above it. */
static const struct {
    const char *platform; /* occurs in the platform's name */
    const char *device;   /* starts the device's name; NULL for any */
    bool is_only_for_processors;
    int32_t cuda_capability; /* 0 for any */
    driver_faults has, lacks;
} rows[] = {
    /* A precaution. The standard allows parallel builds, but a compiler that crashes takes the process with
       it. */
    {"", .has = FAULT_PARALLEL_BUILDS},
    /* The test suites have built in parallel on these three. */
    {"Portable Computing Language", .lacks = FAULT_PARALLEL_BUILDS},
    {"NVIDIA CUDA", .lacks = FAULT_PARALLEL_BUILDS},
    {"Intel(R) OpenCL", .is_only_for_processors = true, .lacks = FAULT_PARALLEL_BUILDS},
    /* Seen on PoCL 3.1, as a crash in pocl_fill_dev_image_t. */
    {"Portable Computing Language", .has = FAULT_FREES_IMAGES},
    /* Seen in the listings of Mesa 26.1 for Mali, Adreno and AMD. Its llvmpipe crashes unless calls are
       inlined. */
    {"rusticl", .has = FAULT_FORCED_INLINING | FAULT_PRIVATE_HALVES},
    {"rusticl", "llvmpipe", .lacks = FAULT_FORCED_INLINING},
    /* TensorFlow Lite's GPU delegate pads its convolutions so on Adreno. The trial of the images checks it.
     */
    {"", "QUALCOMM Adreno", .has = FAULT_ZERO_OUTSIDE_IMAGES},
    {"rusticl", "FD", .has = FAULT_ZERO_OUTSIDE_IMAGES},
    /* Seen on an H100 with driver 580, which reports 48 KiB and runs a kernel with over 120. */
    {"", .cuda_capability = 90, .has = FAULT_HIDES_LOCAL_MEMORY},
};

driver_faults dlpi_find_driver_faults(const dlp_device_info *info, int32_t cuda_capability) {
    driver_faults faults = 0;
    for (int32_t i = 0; i < COUNT_OF(rows); i++)
        if (strstr(info->platform, rows[i].platform) &&
            (!rows[i].device || strstr(info->name, rows[i].device) == info->name) &&
            !(rows[i].is_only_for_processors && info->is_gpu) &&
            (rows[i].cuda_capability == 0 || rows[i].cuda_capability == cuda_capability))
            faults = (faults | rows[i].has) & ~rows[i].lacks;
    return faults;
}
