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

/* The caller frees *whole, even after a failure. */
static dlp_status ask_text(const opencl_api *api, cl_platform_id platform, cl_device_id device, cl_uint what,
                           char **whole) {
    size_t bytes = 0;
    TRY(ask(api, platform, device, what, 0, NULL, &bytes));
    *whole = calloc(bytes + 1, 1);
    if (!*whole)
        return NO_HOST_MEMORY("a device's description");
    return ask(api, platform, device, what, bytes, *whole, NULL);
}

dlp_status dlpi_opencl_text(const opencl_api *api, cl_platform_id platform, cl_device_id device, cl_uint what,
                            char *text, size_t capacity) {
    char *whole = NULL;
    const dlp_status status = ask_text(api, platform, device, what, &whole);
    snprintf(text, capacity, "%s", whole ? whole + strspn(whole, " ") : "");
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
    cl_device_fp_config float_config;
    cl_device_local_mem_type local_type;
    cl_ulong memory_bytes, max_buffer_bytes, local_bytes;
    size_t max_group_size, max_item_sizes[16], max_argument_bytes;
    char vendor[64], version[160], driver[96], profile[32];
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
        FACT(CL_DEVICE_SINGLE_FP_CONFIG, float_config),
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
    TRY(dlpi_opencl_text(api, NULL, id, CL_DEVICE_PROFILE, facts->profile, sizeof facts->profile));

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

static bool lists(const char *extensions, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = strstr(extensions, name); at; at = strstr(at + length, name))
        if ((at == extensions || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

/* Some drivers list an extension but do not know its queries. The value is then left as it was. */
static dlp_status ask_of_extension(const opencl_api *api, cl_device_id id, cl_device_info what, size_t bytes,
                                   void *value) {
    const cl_int result = api->GetDeviceInfo(id, what, bytes, value, NULL);
    return result == CL_INVALID_VALUE ? DLP_OK : dlpi_opencl_check(result, "GetDeviceInfo");
}

static dlp_status ask_soundness(const opencl_api *api, cl_device_id id, cl_device_info what, bool *is_sound) {
    const cl_device_fp_config wanted = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    cl_device_fp_config config = 0;
    TRY(ask_of_extension(api, id, what, sizeof config, &config));
    *is_sound = (config & wanted) == wanted;
    return DLP_OK;
}

static dlp_status follow_extensions(const opencl_api *api, const char *extensions, device_profile *profile) {
    dlp_device_info *info = &profile->info;
    info->has_int64 |= lists(extensions, "cles_khr_int64");
    if (lists(extensions, "cl_khr_fp16"))
        TRY(ask_soundness(api, profile->id, CL_DEVICE_HALF_FP_CONFIG, &info->has_float16));
    if (lists(extensions, "cl_khr_fp64"))
        TRY(ask_soundness(api, profile->id, CL_DEVICE_DOUBLE_FP_CONFIG, &info->has_float64));
    if (!lists(extensions, "cl_nv_device_attribute_query"))
        return DLP_OK;
    cl_uint major = 0;
    cl_uint minor = 0;
    TRY(ask_of_extension(api, profile->id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, sizeof major, &major));
    TRY(ask_of_extension(api, profile->id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, sizeof minor, &minor));
    profile->cuda_capability = (int32_t)(10 * major + minor);
    return DLP_OK;
}

static dlp_status read_extensions(const opencl_api *api, device_profile *profile) {
    char *extensions = NULL;
    dlp_status status = ask_text(api, NULL, profile->id, CL_DEVICE_EXTENSIONS, &extensions);
    if (status == DLP_OK)
        status = follow_extensions(api, extensions, profile);
    free(extensions);
    return status;
}

/* The standard allows it everywhere, but these are the drivers on which it has been run. */
static bool builds_in_parallel(const device_profile *profile) {
    const char *platform = profile->info.platform;
    return strstr(platform, "Portable Computing Language") || strstr(platform, "NVIDIA CUDA") ||
           (profile->is_cpu && strstr(platform, "Intel(R) OpenCL"));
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
    info->has_int64 = strcmp(facts.profile, "EMBEDDED_PROFILE") != 0;
    info->rounds_division = (facts.float_config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    TRY(read_extensions(api, profile));
    profile->builds_in_parallel = builds_in_parallel(profile);
    info->shares_host_memory = facts.unified || profile->is_cpu;
    info->compute_units = (int32_t)at_most(facts.compute_units, 1 << 16);
    info->memory_bytes = at_most(facts.memory_bytes, INT64_MAX);
    info->max_buffer_bytes = at_most(facts.max_buffer_bytes, PTRDIFF_MAX);
    info->max_group_size =
        max_i64(1, at_most(facts.max_item_sizes[0], at_most(facts.max_group_size, INT32_MAX)));
    info->local_bytes = at_most(facts.local_bytes, INT32_MAX);
    info->megahertz = (int32_t)at_most(facts.megahertz, 1 << 20);
    profile->max_argument_bytes = at_most(facts.max_argument_bytes, INT32_MAX);

    /* Discrete GPUs, then integrated ones, accelerators and processors; within a kind, by raw rate. */
    const int64_t kind = info->is_gpu ? 2 + !facts.unified : !profile->is_cpu;
    profile->merit = (kind << 40) + (int64_t)info->compute_units * info->megahertz;

    identify(&facts, profile);
    if (schedule)
        profile->schedule = find_schedule(schedule);
    snprintf(info->schedule, sizeof info->schedule, "%s",
             schedule ? schedule : schedule_names[profile->schedule]);
    return DLP_OK;
}
