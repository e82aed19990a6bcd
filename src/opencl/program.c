#include "opencl/program.h"

#include "core/integer.h"
#include "kernel_texts.h"

#include <stdlib.h>
#include <string.h>

/* Without -w, PoCL prints a count of its warnings on standard error. */
static const char build_options[] = "-w -cl-std=CL1.2";

static void release_handles(const opencl_device *device, opencl_program *program) {
    if (program->kernel)
        device->api.ReleaseKernel(program->kernel);
    if (program->program)
        device->api.ReleaseProgram(program->program);
    program->kernel = NULL;
    program->program = NULL;
}

void dlpi_opencl_release_programs(opencl_device *device) {
    while (device->programs) {
        opencl_program *program = device->programs;
        device->programs = program->next;
        release_handles(device, program);
        free(program);
    }
}

static dlp_status build(const opencl_device *device, opencl_program *program) {
    cl_device_id id = device->profile.id;
    TRY(CL_CALL(&device->api, BuildProgram, program->program, 1, &id, build_options, NULL, NULL));
    cl_int result = CL_SUCCESS;
    program->kernel = device->api.CreateKernel(program->program, program->source->name, &result);
    TRY(dlpi_opencl_check(result, "CreateKernel"));
    size_t limit = 0;
    TRY(CL_CALL(&device->api, GetKernelWorkGroupInfo, program->kernel, id, CL_KERNEL_WORK_GROUP_SIZE,
                sizeof limit, &limit, NULL));
    program->max_group_size = clamp_i64((int64_t)limit, 1, device->profile.max_group_size);
    return DLP_OK;
}

static bool load(const opencl_device *device, const char *key, opencl_program *program) {
    size_t bytes = 0;
    uint8_t *binary = dlpi_cache_load(&device->cache, key, &bytes);
    if (!binary)
        return false;
    cl_int result = CL_SUCCESS;
    program->program = device->api.CreateProgramWithBinary(device->context, 1, &device->profile.id, &bytes,
                                                           (const uint8_t **)&binary, NULL, &result);
    const bool loaded =
        dlpi_opencl_check(result, "CreateProgramWithBinary") == DLP_OK && build(device, program) == DLP_OK;
    free(binary);
    if (!loaded) {
        dlpi_opencl_log(device, DLP_LOG_WARNING, "the driver refused the cached %s: %s",
                        program->source->name, dlp_last_error());
        release_handles(device, program);
    }
    return loaded;
}

static void report_build_failure(const opencl_device *device, const opencl_program *program) {
    size_t bytes = 0;
    device->api.GetProgramBuildInfo(program->program, device->profile.id, CL_PROGRAM_BUILD_LOG, 0, NULL,
                                    &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log && bytes > 0)
        device->api.GetProgramBuildInfo(program->program, device->profile.id, CL_PROGRAM_BUILD_LOG, bytes,
                                        log, NULL);
    dlpi_opencl_log(device, DLP_LOG_ERROR, "%s did not build: %s\n%s\nIts definitions:\n%s",
                    program->source->name, dlp_last_error(), log ? log : "", program->definitions);
    if (log && *log)
        dlp_private_set_error("%s: %.*s", dlp_last_error(), (int32_t)strcspn(log, "\n"), log);
    free(log);
}

static dlp_status compile(const opencl_device *device, const char *text, opencl_program *program) {
    cl_int result = CL_SUCCESS;
    program->program = device->api.CreateProgramWithSource(device->context, 1, &text, NULL, &result);
    TRY(dlpi_opencl_check(result, "CreateProgramWithSource"));
    const dlp_status status = build(device, program);
    if (status != DLP_OK)
        report_build_failure(device, program);
    return status;
}

/* A caller's context may hold several devices, and the program has a binary for ours alone. */
static bool store(const opencl_device *device, const char *key, cl_program program) {
    cl_device_id ids[DLP_MAX_DEVICES] = {NULL};
    size_t sizes[DLP_MAX_DEVICES] = {0};
    uint8_t *binaries[DLP_MAX_DEVICES] = {NULL};
    size_t list_bytes = 0;
    if (device->api.GetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof ids, ids, &list_bytes) != CL_SUCCESS)
        return false;
    const size_t count = list_bytes / sizeof(cl_device_id);
    size_t ours = 0;
    while (ours < count && ids[ours] != device->profile.id)
        ours++;
    if (ours == count ||
        device->api.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes, NULL) !=
            CL_SUCCESS ||
        sizes[ours] == 0)
        return false;
    binaries[ours] = malloc(sizes[ours]);
    const bool stored = binaries[ours] &&
                        device->api.GetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof *binaries,
                                                   binaries, NULL) == CL_SUCCESS &&
                        dlpi_cache_store(&device->cache, key, binaries[ours], sizes[ours]);
    free(binaries[ours]);
    return stored;
}

/* The key is all that a binary depends on, and ends with the program's text, which starts at `text_start`. */
static dlp_status obtain(opencl_device *device, const char *key, size_t text_start, opencl_program *program) {
    const char *name = program->source->name;
    const double start = dlpi_os_seconds();
    if (load(device, key, program)) {
        device->base.stats.programs_loaded++;
        dlpi_opencl_log(device, DLP_LOG_INFO, "loaded %s from the cache in %.0f ms", name,
                        1e3 * (dlpi_os_seconds() - start));
        return DLP_OK;
    }
    TRY(compile(device, key + text_start, program));
    device->base.stats.programs_compiled++;
    if (device->cache.folder && !store(device, key, program->program))
        dlpi_opencl_log(device, DLP_LOG_WARNING, "%s could not be saved in the cache", name);
    dlpi_opencl_log(device, DLP_LOG_INFO, "compiled %s in %.0f ms", name, 1e3 * (dlpi_os_seconds() - start));
    return DLP_OK;
}

static dlp_status create(opencl_device *device, opencl_program *program) {
    const dlp_device_info *info = &device->base.info;
    const kernel_source *source = program->source;
    text_builder key = {0};
    dlpi_text_add(&key, "%s\n%s\n%s\n%zu-bit\n%s\n", info->name, info->driver, info->platform,
                  8 * sizeof(void *), build_options);
    const size_t text_start = key.length;
    dlpi_text_add(&key, "%s%s", program->definitions, dlpi_text_prelude);
    for (int32_t i = 0; i < COUNT_OF(source->parts) && source->parts[i]; i++)
        dlpi_text_add(&key, "%s", source->parts[i]);
    const dlp_status status =
        key.failed ? NO_HOST_MEMORY("a program") : obtain(device, key.text, text_start, program);
    dlpi_text_free(&key);
    return dlpi_within(source->name, status);
}

dlp_status dlpi_opencl_program(opencl_device *device, const kernel_source *source,
                               const text_builder *definitions, const opencl_program **program) {
    if (definitions->failed)
        return NO_HOST_MEMORY("a program");
    for (*program = device->programs; *program; *program = (*program)->next)
        if ((*program)->source == source && strcmp((*program)->definitions, definitions->text) == 0)
            return DLP_OK;

    opencl_program *made = calloc(1, sizeof *made + definitions->length + 1);
    if (!made)
        return NO_HOST_MEMORY("a program");
    made->source = source;
    memcpy(made->definitions, definitions->text, definitions->length);
    const dlp_status status = create(device, made);
    if (status != DLP_OK) {
        release_handles(device, made);
        free(made);
        return status;
    }
    made->next = device->programs;
    *program = device->programs = made;
    return DLP_OK;
}
