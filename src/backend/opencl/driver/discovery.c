#include "backend/opencl/driver/discovery.h"

#include "backend/opencl/driver/driver.h"
#include "base/integer.h"
#include "base/os/os.h"
#include "base/text.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PLATFORMS = 32
};

static void note_last_error(device_survey *survey) {
    dlpi_append(survey->note, sizeof survey->note, "%s%s", survey->note[0] ? "; " : "", dlp_last_error());
}

static void insert_by_merit(device_survey *survey, const found_device *found) {
    if (survey->count == COUNT_OF(survey->devices))
        return;
    int32_t place = survey->count++;
    for (; place > 0 && survey->devices[place - 1].merit < found->merit; place--)
        survey->devices[place] = survey->devices[place - 1];
    survey->devices[place] = *found;
}

static dlp_status add_platform(device_survey *survey, cl_platform_id platform, const char *schedule) {
    char name[64];
    TRY(dlpi_opencl_text(&survey->api, platform, NULL, CL_PLATFORM_NAME, name, sizeof name));
    cl_device_id ids[COUNT_OF(survey->devices)];
    cl_uint count = 0;
    const cl_int result = survey->api.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT_OF(ids), ids, &count);
    if (result == CL_DEVICE_NOT_FOUND || (result == CL_SUCCESS && count == 0))
        return FAIL(DLP_NO_DEVICE, "OpenCL platform '%s' has no device", name);
    TRY(dlpi_within(name, dlpi_opencl_check(result, "GetDeviceIDs")));
    for (int64_t i = 0; i < min_i64(count, COUNT_OF(ids)); i++) {
        found_device found;
        if (dlpi_within(name, dlpi_opencl_examine(&survey->api, ids[i], schedule, &found)) == DLP_OK)
            insert_by_merit(survey, &found);
        else
            note_last_error(survey);
    }
    return DLP_OK;
}

static dlp_status add_library(device_survey *survey, const char *library, const char *schedule) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    const cl_int result = survey->api.GetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    if (result == CL_PLATFORM_NOT_FOUND_KHR || (result == CL_SUCCESS && count == 0))
        return FAIL(DLP_NO_DEVICE, "%s lists no platform, so no OpenCL driver is installed", library);
    TRY(dlpi_within(library, dlpi_opencl_check(result, "GetPlatformIDs")));
    for (int64_t i = 0; i < min_i64(count, MAX_PLATFORMS); i++)
        if (add_platform(survey, platforms[i], schedule) != DLP_OK)
            note_last_error(survey);
    return DLP_OK;
}

static void search(const dlp_context_options *options, device_survey *survey) {
    const char *const only[] = {options->opencl_library, NULL};
    const char *const *libraries = options->opencl_library ? only : dlpi_os_opencl_libraries();
    char not_loaded[sizeof survey->note] = "";
    __typeof__(survey->api.GetPlatformIDs) tried = NULL;
    for (const char *const *library = libraries; *library && survey->count == 0; library++) {
        if (dlpi_opencl_load(*library, &survey->api) != DLP_OK) {
            /* The first name is the usual one, so its reason is the one worth reading. */
            if (!not_loaded[0])
                dlpi_append(not_loaded, sizeof not_loaded, "no OpenCL library could be loaded (%s)",
                            dlp_last_error());
        } else if (survey->api.GetPlatformIDs != tried) {
            tried = survey->api.GetPlatformIDs;
            if (add_library(survey, *library, options->schedule) != DLP_OK)
                note_last_error(survey);
        }
    }
    if (!tried)
        memcpy(survey->note, not_loaded, sizeof not_loaded);
}

dlp_status dlpi_opencl_survey(const dlp_context_options *options, device_survey **survey) {
    *survey = calloc(1, sizeof **survey);
    if (!*survey)
        return NO_HOST_MEMORY("the list of devices");
    /* Some loaders and drivers start up on their first call, and not safely from two threads. */
    dlpi_os_lock();
    search(options, *survey);
    dlpi_os_unlock();
    for (int32_t i = 0; i < (*survey)->count; i++) {
        dlp_device_info *info = &(*survey)->devices[i].info;
        snprintf(info->id, sizeof info->id, "opencl:%" PRId32, i);
    }
    return DLP_OK;
}

dlp_status dlpi_opencl_list(const dlp_context_options *options, dlp_device_list *list) {
    device_survey *survey = NULL;
    TRY(dlpi_opencl_survey(options, &survey));
    for (int32_t i = 0; i < survey->count; i++)
        list->devices[list->count++] = survey->devices[i].info;
    memcpy(list->note, survey->note, sizeof list->note);
    free(survey);
    return DLP_OK;
}
