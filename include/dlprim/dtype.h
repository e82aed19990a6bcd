/* Element types. Movement operators look only at a type's size, so every device takes every type. */
#ifndef DLPRIM_DTYPE_H
#define DLPRIM_DTYPE_H

#include <dlprim/status.h>

DLP_BEGIN_DECLS

typedef enum dlp_dtype {
    DLP_FLOAT32 = 0,
    DLP_FLOAT16 = 1,
    DLP_BFLOAT16 = 2,
    DLP_FLOAT64 = 3,
    DLP_INT8 = 4,
    DLP_INT16 = 5,
    DLP_INT32 = 6,
    DLP_INT64 = 7,
    DLP_UINT8 = 8,
    DLP_UINT16 = 9,
    DLP_UINT32 = 10,
    DLP_UINT64 = 11,
    DLP_BOOL = 12, /* one byte, 0 or 1 */
} dlp_dtype;

#define DLP_DTYPE_COUNT 13

/* Bytes per element, or 0 for a value that is not a type. */
DLP_API int32_t dlp_dtype_size(dlp_dtype dtype);

/* NumPy's name for the type, such as "float32", or "unknown". */
DLP_API const char *dlp_dtype_name(dlp_dtype dtype);

DLP_END_DECLS

#endif
