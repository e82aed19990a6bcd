/* An OpenCL library that poses as the device described in GPU_LAB_DEVICE, and writes programs to the folder
 * GPU_LAB_TRACE in place of building and running them. It is linked to the system's OpenCL loader, so every
 * function that is not here (buffers, queues, events) is served by PoCL. */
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
    QUERIES = 0x5000
};

struct _cl_program {
    char *source, *options;
};

static struct {
    size_t size;
    uint8_t *data;
} facts[QUERIES];

static FILE *open_or_exit(const char *path, const char *mode) {
    FILE *file = path && getenv("GPU_LAB_TRACE") ? fopen(path, mode) : NULL;
    if (file)
        return file;
    fputs("the tracing library is for use through run.py and check.py\n", stderr);
    exit(2);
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
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%d.cl", getenv("GPU_LAB_TRACE"), name, written++);
    FILE *file = open_or_exit(path, "w");
    fprintf(file, "// %s\n%s", program->options, program->source);
    fclose(file);
    *result = CL_SUCCESS;
    return (cl_kernel)program;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info query, RESULT) {
    return answer_fact(query == CL_KERNEL_WORK_GROUP_SIZE ? CL_DEVICE_MAX_WORK_GROUP_SIZE : QUERIES, capacity,
                       value, needed);
}

/* Programs last until the process ends, and have no binary to cache. */
GIVES(CL_INVALID_VALUE, clGetProgramInfo, cl_program program, cl_program_info query, RESULT)
GIVES(CL_SUCCESS, clReleaseProgram, cl_program program)
GIVES(CL_SUCCESS, clReleaseKernel, cl_kernel kernel)
GIVES(CL_SUCCESS, clSetKernelArg, cl_kernel kernel, cl_uint index, size_t size, const void *value)
GIVES(CL_SUCCESS, clEnqueueNDRangeKernel, cl_command_queue queue, cl_kernel kernel, cl_uint axes,
      const size_t *offset, const size_t *global, const size_t *local, cl_uint wait_count,
      const cl_event *waits, cl_event *event)
