/* The devices that a context can run on. */
#ifndef DLPRIM_DEVICE_H
#define DLPRIM_DEVICE_H

#include <dlprim/status.h>

DLP_BEGIN_DECLS

typedef enum dlp_backend {
    DLP_BACKEND_OPENCL = 0,
    DLP_BACKEND_CPU = 1,       /* threaded vector loops */
    DLP_BACKEND_REFERENCE = 2, /* plain scalar loops, to check the others against */
} dlp_backend;

/* "opencl", "cpu" or "reference". */
DLP_API const char *dlp_backend_name(dlp_backend backend);

/* Ways to work that only some OpenCL devices have, as bits. Each has a plain twin, against which a context
 * tries it before its first use. */
typedef enum dlp_path {
    DLP_PATH_WEIGHT_IMAGES = 1, /* layers read packed weights through the texture cache */
    DLP_PATH_INPUT_IMAGES = 2,  /* and their inputs */
    DLP_PATH_SUB_GROUPS = 4,    /* short rows are reduced with no barrier */
    DLP_PATH_TENSOR_CORES = 8,  /* for float16 layers on NVIDIA */
    /* A plan that runs on the same buffers as last time goes to the driver as one command buffer. It then
     * holds those buffers until it runs on others, or is released. */
    DLP_PATH_RECORDED_QUEUES = 16,
    DLP_PATH_INTEGER_DOTS = 32, /* integer layers multiply four bytes in one instruction */
} dlp_path;

#define DLP_PATH_COUNT 6

/* "weight-images", "input-images", "sub-groups", "tensor-cores", "recorded-queues" or "integer-dots". */
DLP_API const char *dlp_path_name(dlp_path path);

typedef struct dlp_device_info {
    char id[24]; /* what to pass as dlp_context_options.device: "opencl:0", "cpu" or "reference" */
    dlp_backend backend;
    bool is_gpu;
    bool shares_host_memory; /* mapping a buffer copies nothing */
    char name[128];
    char family[32];    /* "Mali Valhall", "Adreno", "NVIDIA" and so on; OpenCL only */
    char platform[192]; /* the platform's name and version; OpenCL only */
    char driver[256];   /* the device's and the driver's versions; OpenCL only */
    char schedule[16];  /* OpenCL: desktop, mobile or cpu. CPU: a level, as in dlp_context_options.cpu */
    int32_t compute_units;
    int64_t memory_bytes;
    int64_t max_buffer_bytes; /* a larger buffer is refused at once */
    /* The rest is for OpenCL only, except has_float16. */
    int32_t megahertz;
    int64_t max_group_size, local_bytes;
    bool has_float16; /* arithmetic in it; every device can store it */
    bool has_float64, has_int64;
    bool rounds_division;        /* its division and square root are correctly rounded */
    uint32_t paths, usual_paths; /* the dlp_path bits that it may take, and those that it takes untuned */
    DLP_RESERVED(7);
} dlp_device_info;

#define DLP_MAX_DEVICES 34

typedef struct dlp_device_list {
    int32_t count;
    dlp_device_info devices[DLP_MAX_DEVICES]; /* OpenCL devices, best first, then cpu and reference */
    char note[1024]; /* why there is no OpenCL device, or which platforms were passed over; else empty */
} dlp_device_list;

struct dlp_context_options;

/* Lists the devices as a context with these options (NULL for the defaults) would see them.
 * A machine with no OpenCL is not an error. Any thread may call this. */
DLP_API dlp_status dlp_list_devices(const struct dlp_context_options *options, dlp_device_list *list);

DLP_END_DECLS

#endif
