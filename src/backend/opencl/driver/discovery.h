/* Finds an OpenCL library that has devices. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_DISCOVERY_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_DISCOVERY_H

#include "backend/opencl/driver/capabilities.h"

typedef struct device_survey {
    opencl_api api;
    int32_t count;
    found_device devices[DLP_MAX_DEVICES - 2];     /* best first */
    char note[sizeof((dlp_device_list *)0)->note]; /* what was passed over, and why */
} device_survey;

/* The caller frees the survey. Finding no device is not a failure. */
dlp_status dlpi_opencl_survey(const dlp_context_options *options, device_survey **survey);

#endif
