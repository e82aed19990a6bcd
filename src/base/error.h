/* Raising and passing on errors. */
#ifndef DLPRIM_BASE_ERROR_H
#define DLPRIM_BASE_ERROR_H

#include <dlprim/status.h>

#include <inttypes.h>

#define DLPI_MESSAGE_BYTES 2048

#if defined(__MINGW32__) && !defined(__clang__)
#define DLPI_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define DLPI_PRINTF(text, first) __attribute__((format(printf, text, first)))
#endif

/* Exported only for the ONNX library, which shares the message. */
#define DLPI_SHARED DLP_API

DLPI_SHARED DLPI_PRINTF(1, 2) void dlp_private_set_error(const char *format, ...);

/* Puts "prefix: " before the thread's message. */
DLPI_SHARED DLPI_PRINTF(1, 2) void dlp_private_prefix_error(const char *format, ...);

#define FAIL(status, ...) (dlp_private_set_error(__VA_ARGS__), (dlp_status)(status))
#define INVALID(...) FAIL(DLP_INVALID_ARGUMENT, __VA_ARGS__)
#define NO_HOST_MEMORY(what) FAIL(DLP_OUT_OF_MEMORY, "no host memory for %s", what)

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const dlp_status try_status = (call);                                                                \
        if (try_status != DLP_OK)                                                                            \
            return try_status;                                                                               \
    } while (0)

#define REQUIRE_POINTER(pointer)                                                                             \
    do {                                                                                                     \
        if (!(pointer))                                                                                      \
            return INVALID("%s is NULL", #pointer);                                                          \
    } while (0)

/* A caller's struct must not set a field that only a later version knows. */
#define CHECK_RESERVED(pointer)                                                                              \
    dlpi_check_reserved((pointer)->reserved, sizeof(pointer)->reserved / sizeof(uint64_t))

static inline dlp_status dlpi_check_reserved(const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (words[i] != 0)
            return FAIL(DLP_UNSUPPORTED,
                        "a reserved field is not zero: the struct was not zeroed, or the program needs a "
                        "later dlprim than %s",
                        dlp_version());
    return DLP_OK;
}

/* Passes a status through, naming in the message what failed: an operator, or one of its arguments. */
static inline dlp_status dlpi_within(const char *name, dlp_status status) {
    if (status != DLP_OK)
        dlp_private_prefix_error("%s", name);
    return status;
}

#endif
