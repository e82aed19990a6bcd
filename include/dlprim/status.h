/* Statuses, error messages and the version. The library never prints, aborts or exits. */
#ifndef DLPRIM_STATUS_H
#define DLPRIM_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define DLP_BEGIN_DECLS extern "C" {
#define DLP_END_DECLS }
#else
#define DLP_BEGIN_DECLS
#define DLP_END_DECLS
#endif

#if !defined(_WIN32)
#define DLP_API __attribute__((visibility("default")))
#elif defined(DLP_BUILDING_DLL)
#define DLP_API __declspec(dllexport)
#else
#define DLP_API
#endif

/* Ends each struct that a later version may add fields to, so that its size never changes. Leave it zero, as
 * an initialiser does: a call that finds anything else there gives DLP_UNSUPPORTED. */
#define DLP_RESERVED(words) uint64_t reserved[words]

DLP_BEGIN_DECLS

/* Success is zero, so `if (dlp_crop(...))` tests for failure. */
typedef enum dlp_status {
    DLP_OK = 0,
    DLP_INVALID_ARGUMENT = 1, /* the call is wrong on every device */
    DLP_UNSUPPORTED = 2,      /* the call is valid, but past a limit or not for this device */
    DLP_OUT_OF_MEMORY = 3,
    DLP_NO_DEVICE = 4,    /* the device that was asked for is not there */
    DLP_DEVICE_ERROR = 5, /* the driver failed */
    DLP_CANCELLED = 6,    /* by the caller's own callback, or by dlp_session_cancel */
    DLP_OVERFLOW = 7,     /* a value of a model did not fit float16; see model.h */
} dlp_status;

/* A static description such as "invalid argument". */
DLP_API const char *dlp_status_name(dlp_status status);

/* Why the calling thread's last failed call failed: the operation, the argument and its value.
 * Never NULL. The text lasts until the thread's next library call. */
DLP_API const char *dlp_last_error(void);

/* The library's version, as "major.minor.patch". */
DLP_API const char *dlp_version(void);

DLP_END_DECLS

#endif
