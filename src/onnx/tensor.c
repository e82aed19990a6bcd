#include "onnx/tensor.h"

#include "base/integer.h"
#include "base/os/files.h"

#include <stdlib.h>
#include <string.h>

enum {
    LOCATION_EXTERNAL = 1
};

dlp_status dlpi_onnx_dtype(int64_t element, dlp_dtype *dtype) {
    static const int32_t codes[DLP_DTYPE_COUNT] = {
        [DLP_FLOAT32] = 1, [DLP_UINT8] = 2,   [DLP_INT8] = 3,      [DLP_UINT16] = 4,   [DLP_INT16] = 5,
        [DLP_INT32] = 6,   [DLP_INT64] = 7,   [DLP_BOOL] = 9,      [DLP_FLOAT16] = 10, [DLP_FLOAT64] = 11,
        [DLP_UINT32] = 12, [DLP_UINT64] = 13, [DLP_BFLOAT16] = 16,
    };
    for (int32_t i = 0; i < DLP_DTYPE_COUNT; i++) {
        if (codes[i] == element) {
            *dtype = (dlp_dtype)i;
            return DLP_OK;
        }
    }
    const char *kind = element == 8                     ? " (string)"
                       : element == 14 || element == 15 ? " (complex)"
                       : element > 16                   ? " (of 8 bits or fewer)"
                                                        : "";
    return FAIL(DLP_UNSUPPORTED, "element type %" PRId64 "%s", element, kind);
}

/* Elements as the file holds them: small types take 4 bytes each, of which the low ones count. */
typedef struct stored_elements {
    const void *data;
    size_t count, width;
} stored_elements;

static stored_elements typed_elements(const Dlpi__Tensor *stored, dlp_dtype dtype) {
    switch (dtype) {
    case DLP_FLOAT32:
        return (stored_elements){stored->floats, stored->n_floats, sizeof(float)};
    case DLP_FLOAT64:
        return (stored_elements){stored->doubles, stored->n_doubles, sizeof(double)};
    case DLP_INT64:
        return (stored_elements){stored->int64s, stored->n_int64s, sizeof(int64_t)};
    case DLP_UINT32:
    case DLP_UINT64:
        return (stored_elements){stored->uint64s, stored->n_uint64s, sizeof(uint64_t)};
    default:
        return (stored_elements){stored->int32s, stored->n_int32s, sizeof(int32_t)};
    }
}

static dlp_status read_inline(const onnx_network *network, const Dlpi__Tensor *stored,
                              const dlp_tensor *wanted, graph_constant **constant) {
    const size_t width = (size_t)dlp_dtype_size(wanted->dtype);
    const bool raw = stored->raw.len > 0;
    const stored_elements elements = raw ? (stored_elements){stored->raw.data, stored->raw.len / width, width}
                                         : typed_elements(stored, wanted->dtype);
    if ((uint64_t)dlp_shape_total_size(wanted->shape) != elements.count || stored->raw.len % width != 0)
        return INVALID("%s%s takes %" PRId64 " bytes, but the file holds %zu", dlp_dtype_name(wanted->dtype),
                       dlp_shape_print(wanted->shape).text, dlp_tensor_bytes(wanted),
                       raw ? stored->raw.len : elements.count * width);
    TRY(dlpi_constant_create(&network->devices, wanted->dtype, wanted->shape, constant));
    const size_t run = elements.width == width ? elements.count : 1;
    for (size_t i = 0; i < elements.count; i += run)
        memcpy((uint8_t *)(*constant)->data + i * width, (const uint8_t *)elements.data + i * elements.width,
               run * width);
    return DLP_OK;
}

static dlp_status read_external(const onnx_network *network, const Dlpi__Tensor *stored,
                                const dlp_tensor *wanted, graph_constant **constant) {
    char path[OS_PATH_BYTES];
    int64_t offset = 0;
    TRY(dlpi_onnx_locate(&network->folders, stored, dlp_tensor_bytes(wanted), path, &offset));
    TRY(dlpi_constant_create(&network->devices, wanted->dtype, wanted->shape, constant));
    return dlpi_os_file_read(path, offset, (*constant)->data, dlp_tensor_bytes(wanted));
}

dlp_status dlpi_onnx_read_tensor(const onnx_network *network, const Dlpi__Tensor *stored,
                                 graph_constant **constant) {
    *constant = NULL;
    dlp_tensor wanted = {0};
    TRY(dlpi_onnx_dtype(stored->element, &wanted.dtype));
    TRY(dlp_shape_from_range(stored->dims, (int32_t)min_i64((int64_t)stored->n_dims, INT32_MAX),
                             &wanted.shape));
    if (dlp_tensor_bytes(&wanted) < 0)
        return DLP_INVALID_ARGUMENT;
    const dlp_status status = (stored->location == LOCATION_EXTERNAL ? read_external : read_inline)(
        network, stored, &wanted, constant);
    if (status != DLP_OK) {
        dlpi_constant_release(*constant);
        *constant = NULL;
        return status;
    }
    uint8_t *bytes = (*constant)->data;
    for (int64_t i = wanted.dtype == DLP_BOOL ? dlp_tensor_bytes(&wanted) : 0; i-- > 0;)
        bytes[i] = bytes[i] != 0;
    return DLP_OK;
}

void dlpi_onnx_forget_elements(Dlpi__Tensor *stored) {
#define FORGET(array, count) (free(stored->array), stored->array = NULL, stored->count = 0)
    FORGET(raw.data, raw.len);
    FORGET(floats, n_floats);
    FORGET(int32s, n_int32s);
    FORGET(int64s, n_int64s);
    FORGET(doubles, n_doubles);
    FORGET(uint64s, n_uint64s);
#undef FORGET
}
