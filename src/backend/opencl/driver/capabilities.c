#include "backend/opencl/driver/capabilities.h"

#include "backend/opencl/driver/driver.h"
#include "base/integer.h"
#include "base/text.h"
#include "schedule/gemm/dot_format.h"

#include <CL/cl_ext.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const schedule_names[SCHEDULE_COUNT] = {"desktop", "mobile", "cpu"};

#define USUAL_REGISTERS 128
#define USUAL_UNIT_ITEMS 512
#define MAX_SUB_GROUPS_QUERY 0x105C /* from OpenCL 2.1 */
#define C_FEATURES_QUERY 0x106F     /* from OpenCL 3.0 */
#define PACKED_DOTS_QUERY 0x1075    /* from cl_khr_integer_dot_product 2.0 */
#define FIRST_TENSOR_CAPABILITY 80  /* with asynchronous copies */

/* The first row whose mark occurs in a device's name, vendor or version, in lower case, is its family. */
static const struct {
    const char *mark, *family;
    opencl_schedule schedule;
    int32_t item_registers, unit_items;
} families[] = {
    {"mali-t", "Mali Midgard", SCHEDULE_MOBILE, 64, 512},
    {"mali-g31 ", "Mali Bifrost", SCHEDULE_MOBILE, 64, 512},
    {"mali-g51 ", "Mali Bifrost", SCHEDULE_MOBILE, 64, 512},
    {"mali-g52 ", "Mali Bifrost", SCHEDULE_MOBILE, 64, 512},
    {"mali-g71 ", "Mali Bifrost", SCHEDULE_MOBILE, 64, 512},
    {"mali-g72 ", "Mali Bifrost", SCHEDULE_MOBILE, 64, 512},
    {"mali-g76 ", "Mali Bifrost", SCHEDULE_MOBILE, 64, 512},
    {"mali", "Mali Valhall", SCHEDULE_MOBILE, 64, 512},
    {"immortalis", "Mali Valhall", SCHEDULE_MOBILE, 64, 512},
    {"adreno", "Adreno", SCHEDULE_MOBILE, USUAL_REGISTERS, 1024},
    {"qualcomm", "Adreno", SCHEDULE_MOBILE, USUAL_REGISTERS, 1024},
    {"freedreno", "Adreno", SCHEDULE_MOBILE, USUAL_REGISTERS, 1024},
    {"^fd", "Adreno", SCHEDULE_MOBILE, USUAL_REGISTERS, 1024}, /* Mesa's names, such as FD630 */
    {"powervr", "PowerVR", SCHEDULE_MOBILE, USUAL_REGISTERS, USUAL_UNIT_ITEMS},
    {"vivante", "Vivante", SCHEDULE_MOBILE, USUAL_REGISTERS, USUAL_UNIT_ITEMS},
    {"^v3d", "VideoCore", SCHEDULE_MOBILE, USUAL_REGISTERS, USUAL_UNIT_ITEMS},
    {"nvidia", "NVIDIA", SCHEDULE_DESKTOP, 255, USUAL_UNIT_ITEMS},
    {"xclipse", "AMD", SCHEDULE_DESKTOP, 255, USUAL_UNIT_ITEMS},
    {"advanced micro", "AMD", SCHEDULE_DESKTOP, 255, USUAL_UNIT_ITEMS},
    {"amd", "AMD", SCHEDULE_DESKTOP, 255, USUAL_UNIT_ITEMS},
    /* An item has 64 or 128 registers, as the compiler chooses, and the units are single execution units. */
    {"intel", "Intel", SCHEDULE_DESKTOP, 96, 64},
    {"apple", "Apple", SCHEDULE_DESKTOP, USUAL_REGISTERS, USUAL_UNIT_ITEMS},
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
    cl_bool available, has_compiler, little_endian, unified, has_images;
    cl_uint compute_units, megahertz, cuda_major, cuda_minor;
    cl_device_fp_config float_config;
    cl_device_local_mem_type local_type;
    cl_ulong memory_bytes, max_buffer_bytes, local_bytes;
    size_t max_group_size, max_item_sizes[16], max_argument_bytes, max_image_pixels;
    char vendor[64], version[160], driver[96], profile[32];
} device_facts;

static dlp_status ask_facts(const opencl_api *api, found_device *found, device_facts *facts) {
    cl_device_id id = found->id;
#define FACT(what, field)                                                                                    \
    { what, &facts->field, sizeof facts->field }
    const struct {
        cl_device_info what;
        void *value;
        size_t bytes;
    } numbers[] = {
        {CL_DEVICE_PLATFORM, &found->platform, sizeof(cl_platform_id)},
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
        FACT(CL_DEVICE_IMAGE_SUPPORT, has_images),
        FACT(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, max_image_pixels),
    };
#undef FACT
    for (int32_t i = 0; i < COUNT_OF(numbers); i++)
        TRY(ask(api, NULL, id, numbers[i].what, numbers[i].bytes, numbers[i].value, NULL));
    TRY(dlpi_opencl_text(api, NULL, id, CL_DEVICE_NAME, found->info.name, sizeof found->info.name));
    TRY(dlpi_opencl_text(api, NULL, id, CL_DEVICE_VENDOR, facts->vendor, sizeof facts->vendor));
    TRY(dlpi_opencl_text(api, NULL, id, CL_DEVICE_VERSION, facts->version, sizeof facts->version));
    TRY(dlpi_opencl_text(api, NULL, id, CL_DRIVER_VERSION, facts->driver, sizeof facts->driver));
    TRY(dlpi_opencl_text(api, NULL, id, CL_DEVICE_PROFILE, facts->profile, sizeof facts->profile));

    char name[64];
    char version[sizeof found->info.platform - sizeof name - 1];
    TRY(dlpi_opencl_text(api, found->platform, NULL, CL_PLATFORM_NAME, name, sizeof name));
    TRY(dlpi_opencl_text(api, found->platform, NULL, CL_PLATFORM_VERSION, version, sizeof version));
    dlpi_append(found->info.platform, sizeof found->info.platform, "%s, %s", name, version);
    dlpi_append(found->info.driver, sizeof found->info.driver, "%s, %s", facts->driver, facts->version);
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

static void identify(const device_facts *facts, found_device *found) {
    char text[512] = "";
    dlpi_append(text, sizeof text, "^%s %s %s", found->info.name, facts->vendor, facts->version);
    for (char *at = text; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    const char *family = found->capabilities.is_processor ? "CPU" : "other";
    found->capabilities.item_registers = USUAL_REGISTERS;
    found->capabilities.unit_items = USUAL_UNIT_ITEMS;
    /* An unknown GPU with no local memory of its own gains nothing from tiles there. */
    found->capabilities.schedule = found->capabilities.is_processor ? SCHEDULE_CPU
                                   : facts->local_type == CL_LOCAL  ? SCHEDULE_DESKTOP
                                                                    : SCHEDULE_MOBILE;
    for (int32_t i = 0; !found->capabilities.is_processor && i < COUNT_OF(families); i++) {
        if (strstr(text, families[i].mark)) {
            family = families[i].family;
            found->capabilities.schedule = families[i].schedule;
            found->capabilities.item_registers = families[i].item_registers;
            found->capabilities.unit_items = families[i].unit_items;
            break;
        }
    }
    found->capabilities.local_tiles = strcmp(family, "Intel") == 0 ? LOCAL_TILES_NEVER
                                      : strcmp(family, "AMD") == 0 ? LOCAL_TILES_IF_LARGE
                                                                   : LOCAL_TILES_ALWAYS;
    /* Adreno's first cache serves only images. */
    found->capabilities.usual_paths |=
        DLP_PATH_SUB_GROUPS | DLP_PATH_TENSOR_CORES |
        (strcmp(family, "Adreno") == 0 ? DLP_PATH_WEIGHT_IMAGES | DLP_PATH_INPUT_IMAGES : 0);
    snprintf(found->info.family, sizeof found->info.family, "%s", family);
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

static dlp_status ask_sub_groups(const opencl_api *api, const char *extensions, const device_facts *facts,
                                 found_device *found) {
    cl_uint most = 0;
    if (strncmp(facts->version, "OpenCL 3.", 9) == 0)
        TRY(ask_of_extension(api, found->id, MAX_SUB_GROUPS_QUERY, sizeof most, &most));
    found->capabilities.sub_group_standard = most > 0                                  ? 30
                                             : lists(extensions, "cl_intel_subgroups") ? 12
                                             : lists(extensions, "cl_khr_subgroups")   ? 20
                                                                                       : 0;
    return DLP_OK;
}

/* Every device with Khronos' extension has its packed forms, but some have an instruction only for the mixed
 * one, or for none. Its first version cannot say. Clang declares them only from OpenCL C 2.0 on. */
static dlp_status ask_dots(const opencl_api *api, const char *extensions, const device_facts *facts,
                           found_device *found) {
    device_capabilities *can = &found->capabilities;
    if (lists(extensions, "cl_khr_integer_dot_product")) {
        struct {
            cl_bool is_signed, is_unsigned, is_mixed, saturating[3];
        } fast = {.is_signed = CL_TRUE};
        TRY(ask_of_extension(api, found->id, PACKED_DOTS_QUERY, sizeof fast, &fast));
        can->dot_form = fast.is_mixed && !fast.is_signed ? DOTS_MIXED : DOTS_SIGNED;
        can->usual_paths |= fast.is_signed || fast.is_mixed ? DLP_PATH_INTEGER_DOTS : 0;
        can->dot_standard = strncmp(facts->version, "OpenCL 3.", 9) == 0 ? 30 : 12;
    } else if (lists(extensions, "cl_arm_integer_dot_product_int8")) {
        can->dot_form = DOTS_ARM;
        can->usual_paths |= DLP_PATH_INTEGER_DOTS;
        can->dot_standard = 12;
    }
    return DLP_OK;
}

static dlp_status ask_imports(const opencl_api *api, const char *extensions, found_device *found) {
    device_capabilities *can = &found->capabilities;
    const bool has_arm = lists(extensions, "cl_arm_import_memory") &&
                         dlpi_find_arm_importer(api, found->platform, &found->importer);
    if (lists(extensions, "cl_khr_external_memory_dma_buf") &&
        dlpi_find_khronos_importer(api, found->platform, &found->importer))
        can->dma_buf_import = IMPORT_KHRONOS;
    else if (has_arm && lists(extensions, "cl_arm_import_memory_dma_buf"))
        can->dma_buf_import = IMPORT_ARM;
    else if (lists(extensions, "cl_qcom_dmabuf_host_ptr"))
        can->dma_buf_import = IMPORT_QUALCOMM;
    else if (lists(extensions, "cl_qcom_ion_host_ptr"))
        can->dma_buf_import = IMPORT_ION;
    if (has_arm && lists(extensions, "cl_arm_import_memory_android_hardware_buffer"))
        can->hardware_buffer_import = IMPORT_ARM;
    else if (lists(extensions, "cl_qcom_android_ahardwarebuffer_host_ptr"))
        can->hardware_buffer_import = IMPORT_QUALCOMM;
    size_t padding = 0;
    if (lists(extensions, "cl_qcom_ext_host_ptr"))
        TRY(ask_of_extension(api, found->id, CL_DEVICE_EXT_MEM_PADDING_IN_BYTES_QCOM, sizeof padding,
                             &padding));
    can->import_padding = (int64_t)padding;
    return DLP_OK;
}

/* An embedded profile may lack them. Before OpenCL 3.0 only an extension says, and from then on a feature. */
static bool has_int64(const opencl_api *api, cl_device_id device, const char *extensions,
                      const device_facts *facts) {
    if (strcmp(facts->profile, "EMBEDDED_PROFILE") != 0 || lists(extensions, "cles_khr_int64"))
        return true;
    struct {
        cl_uint version;
        char name[64];
    } features[64] = {{0}};
    bool is_listed = false;
    if (ask(api, NULL, device, C_FEATURES_QUERY, sizeof features, features, NULL) == DLP_OK)
        for (int32_t i = 0; i < COUNT_OF(features); i++)
            is_listed |= strncmp(features[i].name, "__opencl_c_int64", sizeof features[i].name) == 0;
    return is_listed;
}

static dlp_status follow_extensions(const opencl_api *api, const char *extensions, device_facts *facts,
                                    found_device *found) {
    device_capabilities *can = &found->capabilities;
    can->has_int64 = has_int64(api, found->id, extensions, facts);
    can->has_queue_priority =
        lists(extensions, "cl_khr_priority_hints") && api->CreateCommandQueueWithProperties;
    can->has_context_priority = lists(extensions, "cl_qcom_priority_hint");
    if (lists(extensions, "cl_khr_command_buffer") &&
        dlpi_find_recorder(api, found->platform, &found->recorder))
        can->paths |= DLP_PATH_RECORDED_QUEUES;
    TRY(ask_sub_groups(api, extensions, facts, found));
    TRY(ask_dots(api, extensions, facts, found));
    TRY(ask_imports(api, extensions, found));
    if (lists(extensions, "cl_khr_fp16"))
        TRY(ask_soundness(api, found->id, CL_DEVICE_HALF_FP_CONFIG, &can->has_float16));
    if (lists(extensions, "cl_khr_fp64"))
        TRY(ask_soundness(api, found->id, CL_DEVICE_DOUBLE_FP_CONFIG, &can->has_float64));
    if (!lists(extensions, "cl_nv_device_attribute_query"))
        return DLP_OK;
    TRY(ask_of_extension(api, found->id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, sizeof(cl_uint),
                         &facts->cuda_major));
    return ask_of_extension(api, found->id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, sizeof(cl_uint),
                            &facts->cuda_minor);
}

static dlp_status read_extensions(const opencl_api *api, device_facts *facts, found_device *found) {
    char *extensions = NULL;
    dlp_status status = ask_text(api, NULL, found->id, CL_DEVICE_EXTENSIONS, &extensions);
    if (status == DLP_OK)
        status = follow_extensions(api, extensions, facts, found);
    free(extensions);
    return status;
}

static int64_t at_most(cl_ulong value, int64_t limit) {
    return value < (cl_ulong)limit ? (int64_t)value : limit;
}

static void set_limits(const device_facts *facts, device_capabilities *can) {
    can->is_gpu = (facts->type & CL_DEVICE_TYPE_GPU) != 0;
    can->is_processor = !can->is_gpu && (facts->type & CL_DEVICE_TYPE_CPU);
    can->shares_host_memory = facts->unified || can->is_processor;
    can->rounds_division = (facts->float_config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    can->compute_units = (int32_t)at_most(facts->compute_units, 1 << 16);
    can->max_group_size =
        max_i64(1, at_most(facts->max_item_sizes[0], at_most(facts->max_group_size, INT32_MAX)));
    for (int32_t axis = 0; axis < COUNT_OF(can->max_group_shape); axis++)
        can->max_group_shape[axis] = at_most(facts->max_item_sizes[axis], INT32_MAX);
    can->max_image_quads = facts->has_images ? at_most(facts->max_image_pixels, INT32_MAX) : 0;
    can->local_bytes = at_most(facts->local_bytes, INT32_MAX);
    can->max_buffer_bytes = at_most(facts->max_buffer_bytes, PTRDIFF_MAX);
    can->max_argument_bytes = at_most(facts->max_argument_bytes, INT32_MAX);
}

static void describe(const device_facts *facts, const device_capabilities *can, dlp_device_info *info) {
    info->is_gpu = can->is_gpu;
    info->shares_host_memory = can->shares_host_memory;
    info->has_int64 = can->has_int64;
    info->has_float16 = can->has_float16;
    info->has_float64 = can->has_float64;
    info->rounds_division = can->rounds_division;
    info->compute_units = can->compute_units;
    info->max_group_size = can->max_group_size;
    info->local_bytes = can->local_bytes;
    info->max_buffer_bytes = can->max_buffer_bytes;
    info->memory_bytes = at_most(facts->memory_bytes, INT64_MAX);
    info->megahertz = (int32_t)at_most(facts->megahertz, 1 << 20);
    snprintf(info->schedule, sizeof info->schedule, "%s", schedule_names[can->schedule]);
}

dlp_status dlpi_opencl_examine(const opencl_api *api, cl_device_id id, const char *schedule,
                               found_device *found) {
    *found = (found_device){.id = id, .info.backend = DLP_BACKEND_OPENCL};
    device_capabilities *can = &found->capabilities;
    device_facts facts = {0};
    TRY(ask_facts(api, found, &facts));
    TRY(check_usable(found->info.name, &facts));
    TRY(read_extensions(api, &facts, found));
    set_limits(&facts, can);
    identify(&facts, found);
    if (schedule)
        can->schedule = find_schedule(schedule);
    describe(&facts, can, &found->info);

    const int32_t cuda_capability = (int32_t)(10 * facts.cuda_major + facts.cuda_minor);
    can->faults = dlpi_find_driver_faults(&found->info, cuda_capability);
    can->takes_register_limit = cuda_capability > 0;
    can->hides_local_memory = can->faults & FAULT_HIDES_LOCAL_MEMORY;
    if (can->max_image_quads > 0 && !(can->faults & FAULT_FREES_IMAGES) && can->schedule != SCHEDULE_CPU)
        can->paths |= DLP_PATH_WEIGHT_IMAGES | DLP_PATH_INPUT_IMAGES;
    if (can->sub_group_standard > 0 && can->schedule != SCHEDULE_CPU)
        can->paths |= DLP_PATH_SUB_GROUPS;
    if (can->dot_form != DOTS_NONE && can->schedule != SCHEDULE_CPU)
        can->paths |= DLP_PATH_INTEGER_DOTS;
    if (cuda_capability >= FIRST_TENSOR_CAPABILITY && can->schedule == SCHEDULE_DESKTOP)
        can->paths |= DLP_PATH_TENSOR_CORES;
    found->info.paths = can->paths;
    found->info.usual_paths = can->usual_paths &= can->paths;

    /* Discrete GPUs, then integrated ones, accelerators and processors; within a kind, by raw rate. */
    const int64_t kind = can->is_gpu ? 2 + !facts.unified : !can->is_processor;
    found->merit = (kind << 40) + (int64_t)can->compute_units * found->info.megahertz;
    return DLP_OK;
}
