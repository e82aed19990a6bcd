#include <dlprim/dtype.h>

static const struct {
    const char *name;
    int32_t size;
} types[DLP_DTYPE_COUNT] = {
    [DLP_FLOAT32] = {"float32", 4}, [DLP_FLOAT16] = {"float16", 2}, [DLP_BFLOAT16] = {"bfloat16", 2},
    [DLP_FLOAT64] = {"float64", 8}, [DLP_INT8] = {"int8", 1},       [DLP_INT16] = {"int16", 2},
    [DLP_INT32] = {"int32", 4},     [DLP_INT64] = {"int64", 8},     [DLP_UINT8] = {"uint8", 1},
    [DLP_UINT16] = {"uint16", 2},   [DLP_UINT32] = {"uint32", 4},   [DLP_UINT64] = {"uint64", 8},
    [DLP_BOOL] = {"bool", 1},
};

int32_t dlp_dtype_size(dlp_dtype dtype) {
    return (uint32_t)dtype < DLP_DTYPE_COUNT ? types[dtype].size : 0;
}

const char *dlp_dtype_name(dlp_dtype dtype) {
    return (uint32_t)dtype < DLP_DTYPE_COUNT ? types[dtype].name : "unknown";
}
