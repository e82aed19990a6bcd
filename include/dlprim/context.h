/* A context: one device, its queue and its compiled programs.
 * One thread at a time may use a context and what was made from it. Separate contexts are independent.
 * The one exception is that any thread may retain or release a buffer, or release a tensor, at any time. */
#ifndef DLPRIM_CONTEXT_H
#define DLPRIM_CONTEXT_H

#include <dlprim/device.h>

DLP_BEGIN_DECLS

typedef struct dlp_context dlp_context;

typedef enum dlp_log_level {
    DLP_LOG_ERROR = 0,   /* a kernel did not build; the message holds the compiler's log */
    DLP_LOG_WARNING = 1, /* something was worked around, such as a cache that cannot be used */
    DLP_LOG_INFO = 2,    /* a kernel was built or loaded */
} dlp_log_level;

/* Runs on the thread that called the library, and must not call the library itself. */
typedef void dlp_log_callback(void *user, dlp_log_level level, const char *message);

typedef enum dlp_trace_event {
    DLP_TRACE_BUILD = 0,        /* or a load from the cache */
    DLP_TRACE_FIRST_LAUNCH = 1, /* of a program; the library then waits for it */
    DLP_TRACE_LAUNCH = 2,
} dlp_trace_event;

/* Comes just before the driver is given an OpenCL kernel, so that one which crashes or hangs it can be named.
 * The rules are those of dlp_log_callback. */
typedef void dlp_trace_callback(void *user, const char *kernel, dlp_trace_event event);

/* An application's own thread pool, for "cpu". It calls work(job, number) once for each number from 0 to
 * below `count`, and returns when all have returned. They may run on any threads, together or in turn, and
 * none waits for another. */
typedef void dlp_thread_work(void *job, int32_t number);
typedef void dlp_parallel_callback(void *user, int32_t count, dlp_thread_work *work, void *job);

typedef enum dlp_priority {
    DLP_PRIORITY_USUAL = 0,
    DLP_PRIORITY_LOW = 1, /* the display's work goes first */
    DLP_PRIORITY_HIGH = 2,
} dlp_priority;

/* Zero means default. A field that is zero or empty comes from the environment variable beside it.
 * Strings are read during the call that takes them. */
typedef struct dlp_context_options {
    /* DLPRIM_DEVICE. "auto" (the default) takes the best GPU, else "cpu". "opencl" takes the best OpenCL
     * device of any type and "opencl:N" the Nth best. "cpu" and "reference" never load OpenCL. */
    const char *device;
    const char *schedule;  /* DLPRIM_SCHEDULE: "desktop", "mobile" or "cpu"; by default the device's own */
    const char *cpu;       /* DLPRIM_CPU: "portable", "avx2", "avx512" or "neon"; by default the best. With
                              "-plain" after it, a level uses no extension, such as VNNI or sdot */
    const char *cache_dir; /* DLPRIM_CACHE_DIR; by default "dlprim" in the user's cache folder */
    /* DLPRIM_SHIPPED_CACHE_DIR: a warmed cache folder that comes with the application. It is only read, for
     * what cache_dir lacks. */
    const char *shipped_cache_dir;
    const char *opencl_library; /* DLPRIM_OPENCL_LIBRARY: the only OpenCL library to try */
    bool no_disk_cache;         /* neither read nor write cache_dir */
    int64_t cache_max_bytes;    /* the least recently used programs go past this; by default 256 MiB */
    int32_t threads;            /* DLPRIM_THREADS, for "cpu"; by default one for each processor */
    dlp_log_callback *log;
    void *log_user;
    /* DLPRIM_BUILD_THREADS, up to 16: the programs that may compile at once. By default 4 on drivers where
     * that has been tested, and otherwise 1. */
    int32_t build_threads;
    /* DLPRIM_LAUNCH_ITEMS: a kernel with more work-items is cut into several launches. By default 2^24, which
     * is also the most. */
    int32_t launch_items;
    dlp_trace_callback *trace; /* with one, programs compile one at a time */
    void *trace_user;
    /* With this, "cpu" starts no threads of its own, and `threads` is the largest count. Sessions use it too,
     * so several may call it at once. */
    dlp_parallel_callback *parallel;
    void *parallel_user;
    /* DLPRIM_PATHS: names of dlp_path with commas between, such as "weight-images,no-sub-groups". Each is
     * taken if the device has it, or after "no-", never. */
    const char *paths;
    /* DLPRIM_FLUSH_LAUNCHES, up to 1024: the launches that go to the device together. With fewer, its other
     * work gets in sooner. By default 16. */
    int32_t flush_launches;
    dlp_priority priority; /* a hint, where the driver takes one. The caller's own queue keeps its own */
    DLP_RESERVED(12);
} dlp_context_options;

/* `options` may be NULL. On failure *context is NULL. */
DLP_API dlp_status dlp_context_create(const dlp_context_options *options, dlp_context **context);

/* Waits for queued work and gives up the caller's hold. Whatever was made from a context keeps it alive, so
 * things may be released in any order. NULL is allowed. */
DLP_API void dlp_context_release(dlp_context *context);

/* The device in use. The pointer lasts as long as the context. */
DLP_API const dlp_device_info *dlp_context_device(const dlp_context *context);

/* Why "auto" chose the CPU over a GPU, or NULL if it did not. */
DLP_API const char *dlp_context_fallback_reason(const dlp_context *context);

/* Operators and plans run in the order of their calls, and may return before the work is done.
 * This waits for all of it. Downloads and maps wait by themselves. */
DLP_API dlp_status dlp_finish(dlp_context *context);

/* Counts since the context was created. */
typedef struct dlp_stats {
    int64_t launches;
    int64_t programs_compiled; /* from source */
    int64_t programs_loaded;   /* from the disk cache */
    int64_t device_bytes;      /* buffers and tables that the library holds on the device now */
    int64_t peak_device_bytes; /* freed memory that a host context keeps for reuse also fits under this */
    const char *last_kernel; /* the static name of the last loop or kernel launched, such as "neon shuffle" */
    int64_t fallback_launches;  /* of plainer kernels, in place of one that the driver could not build */
    const char *refused_kernel; /* the static name of the last such one, or NULL */
    uint32_t paths_taken;       /* the dlp_path bits that some job has used */
    DLP_RESERVED(7);
} dlp_stats;

DLP_API dlp_stats dlp_context_stats(const dlp_context *context);

DLP_END_DECLS

#endif
