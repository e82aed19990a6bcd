#include "backend/opencl/driver/program.h"

#include "base/integer.h"
#include "base/together.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Starts a cache entry that holds the compiler's first error, in place of a binary. */
static const char refusal_mark[] = "dlprim: refused: ";

#define NOT_BUILT FAIL(DLP_UNSUPPORTED, "it is not built")

typedef struct built_program {
    struct built_program *next;
    const kernel_source *source;
    cl_program program;
    char definitions[];
} built_program;

struct program_library {
    _Atomic int32_t holders;
    os_mutex *mutex; /* held while building too, so that no program is built twice */
    built_program *programs;
};

/* Without -w, PoCL prints a count of its warnings on standard error. */
static void write_options(const opencl_device *device, build_options options, opencl_program *program) {
    const bool rounds = device->can.rounds_division && !program->source->may_approximate;
    const int32_t standard = options.standard                  ? options.standard
                             : program->source->has_sub_groups ? device->can.sub_group_standard
                                                               : 12;
    dlpi_append(program->options, sizeof program->options, "-w -cl-std=CL%" PRId32 ".%" PRId32 "%s",
                standard / 10, standard % 10, rounds ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
    if (options.enables_mad)
        dlpi_append(program->options, sizeof program->options, " -cl-mad-enable");
    if (options.max_registers > 0)
        dlpi_append(program->options, sizeof program->options, " -cl-nv-maxrregcount=%" PRId32,
                    options.max_registers);
}

static void release_handles(const opencl_device *device, opencl_program *program) {
    if (program->kernel)
        device->setup.api.ReleaseKernel(program->kernel);
    if (program->program)
        device->setup.api.ReleaseProgram(program->program);
    program->kernel = NULL;
    program->program = NULL;
}

static void release_list(const opencl_device *device, opencl_program **list) {
    while (*list) {
        opencl_program *program = *list;
        *list = program->next;
        release_handles(device, program);
        dlpi_text_free(&program->key);
        free(program);
    }
}

dlp_status dlpi_opencl_join_library(opencl_device *device, program_library *library) {
    if (!library) {
        library = calloc(1, sizeof *library);
        if (library)
            library->mutex = dlpi_os_mutex_create();
        if (!library || !library->mutex) {
            free(library);
            return NO_HOST_MEMORY("a device");
        }
    }
    library->holders++;
    device->library = library;
    return DLP_OK;
}

void dlpi_opencl_release_programs(opencl_device *device) {
    release_list(device, &device->programs);
    release_list(device, &device->deferred);
    release_list(device, &device->uncached);
    program_library *library = device->library;
    if (!library || --library->holders > 0)
        return;
    while (library->programs) {
        built_program *built = library->programs;
        library->programs = built->next;
        device->setup.api.ReleaseProgram(built->program);
        free(built);
    }
    dlpi_os_mutex_destroy(library->mutex);
    free(library);
}

static cl_program find_built(const program_library *library, const opencl_program *wanted) {
    for (const built_program *built = library->programs; built; built = built->next)
        if (built->source == wanted->source && strcmp(built->definitions, wanted->definitions) == 0)
            return built->program;
    return NULL;
}

/* Without the memory for this, the device keeps the program to itself. */
static void give_to_library(program_library *library, opencl_program *program) {
    const size_t bytes = strlen(program->definitions) + 1;
    built_program *built = malloc(sizeof *built + bytes);
    if (!built)
        return;
    *built = (built_program){library->programs, program->source, program->program};
    memcpy(built->definitions, program->definitions, bytes);
    library->programs = built;
    program->program = NULL;
}

static dlp_status create_kernel(const opencl_device *device, cl_program built, opencl_program *program) {
    cl_device_id id = device->setup.found.id;
    cl_int result = CL_SUCCESS;
    program->kernel = device->setup.api.CreateKernel(built, program->source->name, &result);
    TRY(dlpi_opencl_check(result, "CreateKernel"));
    program->kernels_program = built;
    size_t limit = 0;
    TRY(CL_CALL(&device->setup.api, GetKernelWorkGroupInfo, program->kernel, id, CL_KERNEL_WORK_GROUP_SIZE,
                sizeof limit, &limit, NULL));
    program->max_group_size = clamp_i64((int64_t)limit, 1, device->can.max_group_size);
    return DLP_OK;
}

static dlp_status build(const opencl_device *device, opencl_program *program) {
    const cl_int result = device->setup.api.BuildProgram(program->program, 1, &device->setup.found.id,
                                                         program->options, NULL, NULL);
    program->is_refused = result == CL_BUILD_PROGRAM_FAILURE;
    TRY(dlpi_opencl_check(result, "BuildProgram"));
    return create_kernel(device, program->program, program);
}

static bool load(const opencl_device *device, opencl_program *program) {
    size_t bytes = 0;
    uint8_t *binary = dlpi_cache_load_program(&device->base.cache, program->key.text, &bytes);
    if (!binary)
        return false;
    const size_t mark_bytes = strlen(refusal_mark);
    if (bytes >= mark_bytes && memcmp(binary, refusal_mark, mark_bytes) == 0) {
        program->is_refused = true;
        dlpi_append(program->first_error, sizeof program->first_error, "%.*s", (int32_t)(bytes - mark_bytes),
                    binary + mark_bytes);
        free(binary);
        return true;
    }
    cl_int result = CL_SUCCESS;
    program->program = device->setup.api.CreateProgramWithBinary(
        device->context, 1, &device->setup.found.id, &bytes, (const uint8_t **)&binary, NULL, &result);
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

/* A log may start with warnings. */
static const char *first_error(const char *log) {
    const char *found = strstr(log, "error");
    while (found && found > log && found[-1] != '\n')
        found--;
    return found ? found : log;
}

static void report_build_failure(const opencl_device *device, opencl_program *program) {
    size_t bytes = 0;
    device->setup.api.GetProgramBuildInfo(program->program, device->setup.found.id, CL_PROGRAM_BUILD_LOG, 0,
                                          NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log && bytes > 0)
        device->setup.api.GetProgramBuildInfo(program->program, device->setup.found.id, CL_PROGRAM_BUILD_LOG,
                                              bytes, log, NULL);
    dlpi_opencl_log(device, DLP_LOG_ERROR, "%s did not build: %s\n%s\nIts definitions:\n%s",
                    program->source->name, dlp_last_error(), log ? log : "", program->definitions);
    const char *line = log ? first_error(log) : "";
    dlpi_append(program->first_error, sizeof program->first_error, "%.*s", (int32_t)strcspn(line, "\n"),
                line);
    free(log);
}

/* A caller's context may hold several devices, and the program has a binary for ours alone. */
static void fetch_binary(const opencl_device *device, opencl_program *program) {
    cl_device_id ids[DLP_MAX_DEVICES] = {NULL};
    size_t sizes[DLP_MAX_DEVICES] = {0};
    uint8_t *binaries[DLP_MAX_DEVICES] = {NULL};
    size_t list_bytes = 0;
    cl_program handle = program->program;
    if (device->setup.api.GetProgramInfo(handle, CL_PROGRAM_DEVICES, sizeof ids, ids, &list_bytes) !=
        CL_SUCCESS)
        return;
    const size_t count = list_bytes / sizeof(cl_device_id);
    size_t ours = 0;
    while (ours < count && ids[ours] != device->setup.found.id)
        ours++;
    if (ours == count ||
        device->setup.api.GetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes,
                                         NULL) != CL_SUCCESS ||
        sizes[ours] == 0)
        return;
    binaries[ours] = malloc(sizes[ours]);
    if (binaries[ours] &&
        device->setup.api.GetProgramInfo(handle, CL_PROGRAM_BINARIES, count * sizeof *binaries, binaries,
                                         NULL) == CL_SUCCESS) {
        program->binary = binaries[ours];
        program->binary_bytes = sizes[ours];
    } else {
        free(binaries[ours]);
    }
}

/* Any thread may do this, since it changes only the program and logs nothing. */
static dlp_status compile(const opencl_device *device, opencl_program *program) {
    const double start = dlpi_os_seconds();
    const char *text = program->key.text + program->text_start;
    cl_int result = CL_SUCCESS;
    program->program = device->setup.api.CreateProgramWithSource(device->context, 1, &text, NULL, &result);
    TRY(dlpi_opencl_check(result, "CreateProgramWithSource"));
    TRY(build(device, program));
    if (device->base.cache.folder)
        fetch_binary(device, program);
    program->seconds = dlpi_os_seconds() - start;
    return DLP_OK;
}

static void keep(opencl_device *device, opencl_program *program) {
    if (!program->is_refused)
        dlpi_text_free(&program->key);
    if (program->program)
        give_to_library(device->library, program);
    program->next = device->programs;
    device->programs = program;
}

static void keep_compiled(opencl_device *device, opencl_program *program) {
    const disk_cache *cache = &device->base.cache;
    const char *name = program->source->name;
    device->base.stats.programs_compiled++;
    if (cache->folder && !(program->binary && dlpi_cache_store(cache, CACHE_PROGRAM, program->key.text,
                                                               program->binary, program->binary_bytes)))
        dlpi_opencl_log(device, DLP_LOG_WARNING, "%s could not be saved in the cache", name);
    dlpi_opencl_log(device, DLP_LOG_INFO, "compiled %s in %.0f ms", name, 1e3 * program->seconds);
    free(program->binary);
    program->binary = NULL;
    keep(device, program);
}

static dlp_status write_key(const opencl_device *device, opencl_program *program) {
    const dlp_device_info *info = &device->base.info;
    text_builder *key = &program->key;
    dlpi_text_add(key, "%s\n%s\n%s\n%zu-bit\n%s\n", info->name, info->driver, info->platform,
                  8 * sizeof(void *), program->options);
    program->text_start = key->length;
    dlpi_text_add(key, "%s", program->definitions);
    dlpi_add_kernel_text(key, program->source);
    return key->failed ? NO_HOST_MEMORY("a program") : DLP_OK;
}

static opencl_program *find(opencl_program *list, const kernel_source *source, const char *definitions) {
    while (list && (list->source != source || strcmp(list->definitions, definitions) != 0))
        list = list->next;
    return list;
}

/* The list owns a program with no key, so that the next search need not write one. */
static dlp_status remember_uncached(opencl_device *device, const opencl_program *program) {
    const size_t bytes = strlen(program->definitions) + 1;
    opencl_program *name = calloc(1, sizeof *name + bytes);
    if (name) {
        name->source = program->source;
        name->next = device->uncached;
        device->uncached = name;
        memcpy(name->definitions, program->definitions, bytes);
    }
    return NOT_BUILT;
}

/* After a success the device owns the program. */
static dlp_status obtain(opencl_device *device, opencl_program *program) {
    cl_program built = find_built(device->library, program);
    if (built) {
        TRY(create_kernel(device, built, program));
        keep(device, program);
        return DLP_OK;
    }
    if (device->avoids_compiling && find(device->uncached, program->source, program->definitions))
        return NOT_BUILT;
    const double start = dlpi_os_seconds();
    TRY(write_key(device, program));
    if (device->setup.trace)
        device->setup.trace(device->setup.trace_user, program->source->name, DLP_TRACE_BUILD);
    if (load(device, program)) {
        device->base.stats.programs_loaded += !program->is_refused;
        dlpi_opencl_log(device, DLP_LOG_INFO, "loaded %s%s from the cache in %.0f ms",
                        program->is_refused ? "the refusal of " : "", program->source->name,
                        1e3 * (dlpi_os_seconds() - start));
        keep(device, program);
        return DLP_OK;
    }
    program->is_refused = false;
    if (device->avoids_compiling)
        return remember_uncached(device, program);
    if (device->is_deferring && !device->setup.trace) {
        program->max_group_size = device->can.max_group_size;
        program->next = device->deferred;
        device->deferred = program;
        return DLP_OK;
    }
    const dlp_status status = compile(device, program);
    if (status == DLP_OK)
        keep_compiled(device, program);
    else if (program->program)
        report_build_failure(device, program);
    if (!program->is_refused)
        return status;
    release_handles(device, program);
    keep(device, program);
    return DLP_OK;
}

static dlp_status find_or_obtain(opencl_device *device, const kernel_source *source,
                                 const text_builder *definitions, build_options options,
                                 opencl_program **program) {
    if (definitions->failed)
        return NO_HOST_MEMORY("a program");
    *program = find(device->programs, source, definitions->text);
    if (!*program && device->is_deferring)
        *program = find(device->deferred, source, definitions->text);
    if (*program)
        return DLP_OK;

    opencl_program *made = calloc(1, sizeof *made + definitions->length + 1);
    if (!made)
        return NO_HOST_MEMORY("a program");
    made->source = source;
    write_options(device, options, made);
    memcpy(made->definitions, definitions->text, definitions->length);
    dlpi_os_mutex_lock(device->library->mutex);
    const dlp_status status = dlpi_within(source->name, obtain(device, made));
    dlpi_os_mutex_unlock(device->library->mutex);
    if (status != DLP_OK)
        release_list(device, &made);
    *program = made;
    return status;
}

dlp_status dlpi_opencl_refusal(const opencl_program *program) {
    return FAIL(DLP_DEVICE_ERROR, "%s did not build (CL_BUILD_PROGRAM_FAILURE): %s", program->source->name,
                program->first_error);
}

dlp_status dlpi_opencl_program(opencl_device *device, const kernel_source *source,
                               const text_builder *definitions, build_options options,
                               opencl_program **program) {
    TRY(find_or_obtain(device, source, definitions, options, program));
    if (!(*program)->is_refused)
        return DLP_OK;
    device->refused = *program;
    return dlpi_opencl_refusal(*program);
}

static void remember_refusal(const opencl_device *device, opencl_program *program) {
    char entry[sizeof refusal_mark + sizeof program->first_error] = "";
    dlpi_append(entry, sizeof entry, "%s%s", refusal_mark, program->first_error);
    dlpi_cache_store(&device->base.cache, CACHE_PROGRAM, program->key.text, (const uint8_t *)entry,
                     strlen(entry));
    dlpi_text_free(&program->key);
    dlpi_opencl_log(
        device, DLP_LOG_WARNING,
        "a slower kernel stands in for %s until the program cache is deleted, because it did not build: %s",
        program->source->name, program->first_error);
}

void dlpi_opencl_settle_refusals(opencl_device *device, bool has_stand_in) {
    device->refused = NULL;
    for (opencl_program **link = &device->programs; *link;) {
        opencl_program *program = *link;
        const bool is_new = program->is_refused && program->key.text;
        if (is_new && !has_stand_in) {
            *link = program->next;
            program->next = NULL;
            release_list(device, &program);
            continue;
        }
        if (is_new)
            remember_refusal(device, program);
        link = &program->next;
    }
}

void dlpi_opencl_defer_builds(dlpi_device *base) {
    opencl_device *device = (opencl_device *)base;
    release_list(device, &device->deferred);
    device->is_deferring = true;
}

int32_t dlpi_opencl_stop_deferring(dlpi_device *base) {
    opencl_device *device = (opencl_device *)base;
    device->is_deferring = false;
    int32_t count = 0;
    for (const opencl_program *program = device->deferred; program; program = program->next)
        count++;
    return count;
}

typedef struct build_queue {
    const opencl_device *device;
    opencl_program *_Atomic next;
} build_queue;

static void compile_queued(void *user) {
    build_queue *queue = user;
    for (opencl_program *program = queue->next; program; program = queue->next)
        if (atomic_compare_exchange_strong(&queue->next, &program, program->next) &&
            !find_built(queue->device->library, program) && compile(queue->device, program) != DLP_OK)
            release_handles(queue->device, program);
}

/* A program that fails is dropped: the call that needs it then builds it alone, and reports why. So is one
 * that a fork has built meanwhile. */
void dlpi_opencl_build_deferred(dlpi_device *base) {
    opencl_device *device = (opencl_device *)base;
    build_queue queue = {device, device->deferred};
    void *users[OPENCL_MAX_BUILD_THREADS];
    int32_t threads = 0;
    for (const opencl_program *program = device->deferred; program && threads < device->setup.build_threads;
         program = program->next)
        users[threads++] = &queue;
    dlpi_os_mutex_lock(device->library->mutex);
    if (threads > 0)
        dlpi_run_together(compile_queued, users, threads);
    while (device->deferred) {
        opencl_program *program = device->deferred;
        device->deferred = program->next;
        program->next = NULL;
        if (program->kernel)
            keep_compiled(device, program);
        else
            release_list(device, &program);
    }
    dlpi_os_mutex_unlock(device->library->mutex);
}
