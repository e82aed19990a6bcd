/* An OpenCL library that poses as the device described in GPU_LAB_DEVICE, and writes programs and launches to
 * the folder GPU_LAB_TRACE in place of building and running them. It is linked to the system's OpenCL loader,
 * so every function that is not here (buffers, queues, events) is served by PoCL. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define RESULT size_t capacity, void *value, size_t *needed
#define GIVES(status, name, ...)                                                                             \
    cl_int name(__VA_ARGS__) {                                                                               \
        return status;                                                                                       \
    }

enum {
    QUERIES = 0x5000,
    LANES_QUERY = 0, /* no query of OpenCL's: the width of the device's sub-groups */
    MAX_ARGUMENTS = 128,
    MAX_TABLE_BYTES = 1 << 16
};

typedef struct bytes {
    size_t size;
    uint8_t *data;
    char mark; /* for an argument: 'x' for a value, 't' for what a table holds */
} bytes;

typedef struct buffer {
    struct buffer *older;
    cl_mem handle;
    size_t size;
    uint8_t table[];
} buffer;

struct _cl_program {
    char *source, *options;
};

struct _cl_kernel {
    char name[128];
    bytes arguments[MAX_ARGUMENTS];
};

static bytes facts[QUERIES];
static buffer *_Atomic buffers;

static FILE *open_or_exit(const char *path, const char *mode) {
    FILE *file = path && getenv("GPU_LAB_TRACE") ? fopen(path, mode) : NULL;
    if (file)
        return file;
    fputs("the tracing library is for use through run.py and check.py\n", stderr);
    exit(2);
}

static FILE *open_trace(const char *name, const char *ending) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s%s", getenv("GPU_LAB_TRACE"), name, ending);
    return open_or_exit(path, "a");
}

/* Each line is a query and its answer, both in hexadecimal. */
__attribute__((constructor)) static void read_facts(void) {
    FILE *file = open_or_exit(getenv("GPU_LAB_DEVICE"), "r");
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        char *hex = NULL;
        const size_t query = strtoul(line, &hex, 16) % QUERIES;
        facts[query].size = strcspn(++hex, "\n") / 2;
        facts[query].data = realloc(facts[query].data, facts[query].size);
        for (size_t i = 0; i < facts[query].size; i++, hex += 2)
            facts[query].data[i] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    }
    free(line);
    fclose(file);
}

static cl_int answer_fact(cl_uint query, RESULT) {
    if (query >= QUERIES || !facts[query].data || (value && capacity < facts[query].size))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, facts[query].data, facts[query].size);
    if (needed)
        *needed = facts[query].size;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info query, RESULT) {
    return answer_fact(query, capacity, value, needed);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id *ids,
                      cl_uint *count) {
    return REAL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, capacity, ids, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info query, RESULT) {
    if (query == CL_DEVICE_PLATFORM || (query < QUERIES && !facts[query].data))
        return REAL(clGetDeviceInfo)(device, query, capacity, value, needed);
    return answer_fact(query, capacity, value, needed);
}

/* A small buffer that is made with its contents is a table, which may decide how long a loop runs. */
cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *result) {
    const size_t kept = flags & CL_MEM_COPY_HOST_PTR && size <= MAX_TABLE_BYTES ? size : 0;
    buffer *noted = malloc(sizeof *noted + kept);
    *noted = (buffer){buffers, REAL(clCreateBuffer)(context, flags, size, host, result), kept};
    memcpy(noted->table, kept ? host : "", kept);
    while (!atomic_compare_exchange_weak(&buffers, &noted->older, noted)) {
    }
    return noted->handle;
}

/* dlprim gives a program as one string, and makes one kernel of it. */
cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *result) {
    cl_program program = malloc(sizeof *program);
    *program = (struct _cl_program){.source = strdup(texts[0])};
    *result = CL_SUCCESS;
    return program;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
                      void (*notify)(cl_program, void *), void *user) {
    program->options = strdup(options);
    return CL_SUCCESS;
}

/* The file is KERNEL-N.cl, and has the build options on its first line, as a comment. */
cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *result) {
    static _Atomic int32_t written;
    cl_kernel kernel = calloc(1, sizeof *kernel);
    snprintf(kernel->name, sizeof kernel->name, "%s-%d", name, written++);
    FILE *file = open_trace(kernel->name, ".cl");
    fprintf(file, "// %s\n%s", program->options, program->source);
    fclose(file);
    *result = CL_SUCCESS;
    return kernel;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info query, RESULT) {
    const cl_uint fact = query == CL_KERNEL_WORK_GROUP_SIZE ? CL_DEVICE_MAX_WORK_GROUP_SIZE
                         : query == CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE ? LANES_QUERY
                                                                                 : QUERIES;
    return answer_fact(fact, capacity, value, needed);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (index >= MAX_ARGUMENTS)
        return CL_INVALID_ARG_INDEX;
    const buffer *found = value && size == sizeof(cl_mem) ? buffers : NULL;
    while (found && found->handle != *(const cl_mem *)value)
        found = found->older;
    size = found ? found->size : value ? size : 0;
    bytes *argument = &kernel->arguments[index];
    free(argument->data);
    *argument = (bytes){size, malloc(size + 1), found && size ? 't' : 'x'};
    memcpy(argument->data, found ? found->table : value ? value : "", size);
    return CL_SUCCESS;
}

/* Appends a line of JSON. A local size of 0 leaves the choice to the driver. */
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint wait_count,
                              const cl_event *waits, cl_event *event) {
    FILE *file = open_trace("launches", "");
    fprintf(file, "{\"name\": \"%s\", \"axes\": [", kernel->name);
    for (cl_uint i = 0; i < axes; i++)
        fprintf(file, "%s[%zu, %zu, %zu]", i ? ", " : "", offset ? offset[i] : 0, global[i],
                local ? local[i] : 0);
    fputs("], \"arguments\": [\"", file);
    for (const bytes *at = kernel->arguments; at < kernel->arguments + MAX_ARGUMENTS && at->data; at++) {
        fprintf(file, "%s%c", at == kernel->arguments ? "" : "\", \"", at->mark);
        for (size_t i = 0; i < at->size; i++)
            fprintf(file, "%02x", at->data[i]);
    }
    fputs("\"]}\n", file);
    fclose(file);
    return clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
}

/* Programs and kernels last until the process ends, and have no binary to cache. */
GIVES(CL_INVALID_VALUE, clGetProgramInfo, cl_program program, cl_program_info query, RESULT)
GIVES(CL_SUCCESS, clReleaseProgram, cl_program program)
GIVES(CL_SUCCESS, clReleaseKernel, cl_kernel kernel)
