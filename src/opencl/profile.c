#include "opencl/profile.h"

#include "core/integer.h"
#include "core/text.h"
#include "opencl/opencl.h"

#include <CL/cl_ext.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const schedule_names[SCHEDULE_COUNT] = {"desktop", "mobile", "cpu"};

/* The first row whose mark occurs in a device's name, vendor or version, in lower case, is its family. */
static const struct {
    const char *mark, *family;
    opencl_schedule schedule;
} families[] = {
    {"mali-t", "Mali Midgard", SCHEDULE_MOBILE},
    {"mali-g31 ", "Mali Bifrost", SCHEDULE_MOBILE},
    {"mali-g51 ", "Mali Bifrost", SCHEDULE_MOBILE},
    {"mali-g52 ", "Mali Bifrost", SCHEDULE_MOBILE},
    {"mali-g71 ", "Mali Bifrost", SCHEDULE_MOBILE},
    {"mali-g72 ", "Mali Bifrost", SCHEDULE_MOBILE},
    {"mali-g76 ", "Mali Bifrost", SCHEDULE_MOBILE},
    {"mali", "Mali Valhall", SCHEDULE_MOBILE},
    {"immortalis", "Mali Valhall", SCHEDULE_MOBILE},
    {"adreno", "Adreno", SCHEDULE_MOBILE},
    {"qualcomm", "Adreno", SCHEDULE_MOBILE},
    {"freedreno", "Adreno", SCHEDULE_MOBILE},
    {"^fd", "Adreno", SCHEDULE_MOBILE}, /* Mesa's names, such as FD630 */
    {"powervr", "PowerVR", SCHEDULE_MOBILE},
    {"vivante", "Vivante", SCHEDULE_MOBILE},
    {"^v3d", "VideoCore", SCHEDULE_MOBILE},
    {"nvidia", "NVIDIA", SCHEDULE_DESKTOP},
    {"xclipse", "AMD", SCHEDULE_DESKTOP},
    {"advanced micro", "AMD", SCHEDULE_DESKTOP},
    {"amd", "AMD", SCHEDULE_DESKTOP},
    {"intel", "Intel", SCHEDULE_DESKTOP},
    {"apple", "Apple", SCHEDULE_DESKTOP},
};

static opencl_schedule find_schedule(const char *name) {
    int32_t schedule = 0;
    while (schedule < SCHEDULE_COUNT && strcmp(name, schedule_names[schedule]) != 0)
        schedule++;
    return (opencl_schedule)schedule;
}

dlp_status dlpi_opencl_check_schedule(const char *name) {
    if (name && find_schedule(name) == SCHEDULE_COUNT)
        return INVALID("schedule '%s' is not one of desktop, mobile and cpu", name);
    return DLP_OK;
}

static dlp_status ask(const opencl_api *api, cl_platform_id platform, cl_device_id device, cl_uint what,
                      size_t bytes, void *value, size_t *needed) {
    return device ? CL_CALL(api, GetDeviceInfo, device, what, bytes, value, needed)
                  : CL_CALL(api, GetPlatformInfo, platform, what, bytes, value, needed);
}

dlp_status dlpi_opencl_text(const opencl_api *api, cl_platform_id platform, cl_device_id device, cl_uint what,
                            char *text, size_t capacity) {
    size_t bytes = 0;
    TRY(ask(api, platform, device, what, 0, NULL, &bytes));
    char *whole = calloc(bytes + 1, 1);
    if (!whole)
        return NO_HOST_MEMORY("a device's description");
    const dlp_status status = ask(api, platform, device, what, bytes, whole, NULL);
    snprintf(text, capacity, "%s", whole + strspn(whole, " "));
    free(whole);
    for (char *at = text; *at; at++)
        if (iscntrl((uint8_t)*at))
            *at = ' ';
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';)
        text[--length] = '\0';
    return status;
}

typedef struct device_facts {
    cl_device_type type;
    cl_bool available, has_compiler, little_endian, unified;
    cl_uint compute_units, megahertz;
    cl_uint double_lanes, half_lanes;
    cl_device_local_mem_type local_type;
    cl_ulong memory_bytes, max_buffer_bytes, local_bytes;
    size_t max_group_size, max_item_sizes[16], max_argument_bytes;
    char vendor[64], version[160], driver[96];
} device_facts;

static dlp_status ask_facts(const opencl_api *api, device_profile *profile, device_facts *facts) {
    cl_device_id id = profile->id;
#define FACT(what, field)                                                                                    \
    { what, &facts->field, sizeof facts->field }
    const struct {
        cl_device_info what;
        void *value;
        size_t bytes;
    } numbers[] = {
        {CL_DEVICE_PLATFORM, &profile->platform, sizeof(cl_platform_id)},
        FACT(CL_DEVICE_TYPE, type),
        FACT(CL_DEVICE_AVAILABLE, available),
        FACT(CL_DEVICE_COMPILER_AVAILABLE, has_compiler),
        FACT(CL_DEVICE_ENDIAN_LITTLE, little_endian),
        FACT(CL_DEVICE_HOST_UNIFIED_MEMORY, unified),
        FACT(CL_DEVICE_MAX_COMPUTE_UNITS, compute_units),
        FACT(CL_DEVICE_MAX_CLOCK_FREQUENCY, megahertz),
        FACT(CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, double_lanes),
        FACT(CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, half_lanes),
        FACT(CL_DEVICE_LOCAL_MEM_TYPE, local_type),
        FACT(CL_DEVICE_GLOBAL_MEM_SIZE, memory_bytes),
        FACT(CL_DEVICE_MAX_MEM_ALLOC_SIZE, max_buffer_bytes),
        FACT(CL_DEVICE_LOCAL_MEM_SIZE, local_bytes),
        FACT(CL_DEVICE_MAX_WORK_GROUP_SIZE, max_group_size),
        FACT(CL_DEVICE_MAX_WORK_ITEM_SIZES, max_item_sizes),
        FACT(CL_DEVICE_MAX_PARAMETER_SIZE, max_argument_bytes),
    };
#undef FACT
    for (int32_t i = 0; i < COUNT_OF(numbers); i++)
        TRY(ask(api, NULL, id, numbers[i].what, numbers[i].bytes, numbers[i].value, NULL));
    TRY(dlpi_opencl_text(api, NULL, id, CL_DEVICE_NAME, profile->info.name, sizeof profile->info.name));
    TRY(dlpi_opencl_text(api, NULL, id, CL_DEVICE_VENDOR, facts->vendor, sizeof facts->vendor));
    TRY(dlpi_opencl_text(api, NULL, id, CL_DEVICE_VERSION, facts->version, sizeof facts->version));
    TRY(dlpi_opencl_text(api, NULL, id, CL_DRIVER_VERSION, facts->driver, sizeof facts->driver));

    char name[64];
    char version[sizeof profile->info.platform - sizeof name - 1];
    TRY(dlpi_opencl_text(api, profile->platform, NULL, CL_PLATFORM_NAME, name, sizeof name));
    TRY(dlpi_opencl_text(api, profile->platform, NULL, CL_PLATFORM_VERSION, version, sizeof version));
    dlpi_append(profile->info.platform, sizeof profile->info.platform, "%s, %s", name, version);
    dlpi_append(profile->info.driver, sizeof profile->info.driver, "%s, %s", facts->driver, facts->version);
    return DLP_OK;
}

static dlp_status check_usable(const char *name, const device_facts *facts) {
    const char *fault = NULL;
    if (!facts->available)
        fault = "is not available";
    else if (!facts->has_compiler)
        fault = "has no compiler";
    else if (!facts->little_endian)
        fault = "is big-endian";
    else if (strstr(facts->version, "OpenCL 1.0") == facts->version ||
             strstr(facts->version, "OpenCL 1.1") == facts->version)
        fault = "is older than OpenCL 1.2";
    return fault ? FAIL(DLP_NO_DEVICE, "%s %s", name, fault) : DLP_OK;
}

static void identify(const device_facts *facts, device_profile *profile) {
    char text[512] = "";
    dlpi_append(text, sizeof text, "^%s %s %s", profile->info.name, facts->vendor, facts->version);
    for (char *at = text; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    const char *family = profile->is_cpu ? "CPU" : "other";
    /* An unknown GPU with no local memory of its own gains nothing from tiles there. */
    profile->schedule = profile->is_cpu                 ? SCHEDULE_CPU
                        : facts->local_type == CL_LOCAL ? SCHEDULE_DESKTOP
                                                        : SCHEDULE_MOBILE;
    for (int32_t i = 0; !profile->is_cpu && i < COUNT_OF(families); i++) {
        if (strstr(text, families[i].mark)) {
            family = families[i].family;
            profile->schedule = families[i].schedule;
            break;
        }
    }
    snprintf(profile->info.family, sizeof profile->info.family, "%s", family);
}

/* Some drivers have the extension but no answer to this. */
static bool has_sound_halves(const opencl_api *api, cl_device_id id) {
    const cl_device_fp_config wanted = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    cl_device_fp_config config = 0;
    api->GetDeviceInfo(id, CL_DEVICE_HALF_FP_CONFIG, sizeof config, &config, NULL);
    return (config & wanted) == wanted;
}

static int64_t at_most(cl_ulong value, int64_t limit) {
    return value < (cl_ulong)limit ? (int64_t)value : limit;
}

dlp_status dlpi_opencl_profile(const opencl_api *api, cl_device_id id, const char *schedule,
                               device_profile *profile) {
    *profile = (device_profile){.id = id, .info.backend = DLP_BACKEND_OPENCL};
    dlp_device_info *info = &profile->info;
    device_facts facts = {0};
    TRY(ask_facts(api, profile, &facts));
    TRY(check_usable(info->name, &facts));

    info->is_gpu = (facts.type & CL_DEVICE_TYPE_GPU) != 0;
    profile->is_cpu = !info->is_gpu && (facts.type & CL_DEVICE_TYPE_CPU);
    profile->has_halves = facts.half_lanes > 0 && has_sound_halves(api, id);
    profile->has_doubles = facts.double_lanes > 0;
    info->shares_host_memory = facts.unified || profile->is_cpu;
    info->compute_units = (int32_t)at_most(facts.compute_units, 1 << 16);
    info->memory_bytes = at_most(facts.memory_bytes, INT64_MAX);
    info->max_buffer_bytes = at_most(facts.max_buffer_bytes, PTRDIFF_MAX);
    profile->max_group_size =
        max_i64(1, at_most(facts.max_item_sizes[0], at_most(facts.max_group_size, INT32_MAX)));
    profile->local_bytes = at_most(facts.local_bytes, INT32_MAX);
    profile->max_argument_bytes = at_most(facts.max_argument_bytes, INT32_MAX);

    /* Discrete GPUs, then integrated ones, accelerators and processors; within a kind, by raw rate. */
    const int64_t kind = info->is_gpu ? 2 + !facts.unified : !profile->is_cpu;
    profile->merit = (kind << 40) + info->compute_units * at_most(facts.megahertz, 1 << 20);

    identify(&facts, profile);
    if (schedule)
        profile->schedule = find_schedule(schedule);
    snprintf(info->schedule, sizeof info->schedule, "%s",
             schedule ? schedule : schedule_names[profile->schedule]);
    return DLP_OK;
}
