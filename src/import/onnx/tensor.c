#include "import/onnx/importer.h"

#include "base/integer.h"

#include <string.h>

enum {
    LOCATION_EXTERNAL = 1,
    FIELD_FLOATS = 4,
    FIELD_RAW = 9,
    FIELD_DOUBLES = 10,
    /* A process can have only so many mappings. */
    LEAST_MAPPED_BYTES = 1 << 20,
};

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

/* The raw bytes if it has any, and otherwise the packed list of its type. */
static payload_place find_payload(const Dlpi__Tensor *stored, dlp_dtype dtype) {
    const int64_t typed_field = dtype == DLP_FLOAT32   ? FIELD_FLOATS
                                : dtype == DLP_FLOAT64 ? FIELD_DOUBLES
                                                       : FIELD_RAW;
    payload_place found = {0};
    for (size_t i = 0; i < stored->n_payloads; i++) {
        payload_place place;
        memcpy(&place, stored->payloads[i].data, sizeof place);
        if (place.bytes > 0 &&
            (place.field == FIELD_RAW || (place.field == typed_field && found.field != FIELD_RAW)))
            found = place;
    }
    return found;
}

static dlp_status read_inline(const onnx_importer *importer, const Dlpi__Tensor *stored,
                              const dlp_tensor *wanted, model_constant **constant) {
    const size_t width = (size_t)dlp_dtype_size(wanted->dtype);
    const payload_place payload = find_payload(stored, wanted->dtype);
    const stored_elements elements = typed_elements(stored, wanted->dtype);
    const int64_t held = payload.bytes > 0 ? payload.bytes : (int64_t)(elements.count * width);
    if (held != dlp_tensor_bytes(wanted))
        return INVALID("%s%s takes %" PRId64 " bytes, but the file holds %" PRId64,
                       dlp_dtype_name(wanted->dtype), dlp_shape_print(wanted->shape).text,
                       dlp_tensor_bytes(wanted), held);
    if (payload.bytes > 0)
        return dlpi_constant_refer(wanted->dtype, wanted->shape, importer->data + payload.offset,
                                   importer->mapping, constant);
    TRY(dlpi_constant_create(importer->devices, wanted->dtype, wanted->shape, constant));
    const size_t run = elements.width == width ? elements.count : 1;
    for (size_t i = 0; i < elements.count; i += run)
        memcpy((uint8_t *)(*constant)->data + i * width, (const uint8_t *)elements.data + i * elements.width,
               run * width);
    return DLP_OK;
}

static dlp_status read_external(onnx_importer *importer, const Dlpi__Tensor *stored, const dlp_tensor *wanted,
                                model_constant **constant) {
    const int64_t bytes = dlp_tensor_bytes(wanted);
    char path[OS_PATH_BYTES];
    int64_t offset = 0;
    TRY(dlpi_onnx_locate(&importer->folders, stored, bytes, path, &offset));
    if (bytes < LEAST_MAPPED_BYTES) {
        TRY(dlpi_constant_create(importer->devices, wanted->dtype, wanted->shape, constant));
        return dlpi_os_file_read(path, offset, (*constant)->data, bytes);
    }
    const os_mapping *mapping = NULL;
    TRY(dlpi_onnx_map(importer, path, offset, bytes, &mapping));
    return dlpi_constant_refer(wanted->dtype, wanted->shape, mapping->data, mapping, constant);
}

element_kind dlpi_onnx_element_kind(int32_t element) {
    static const element_kind kinds[] = {{"unknown", 0},        {"float32", 32},   {"uint8", 8},
                                         {"int8", 8},           {"uint16", 16},    {"int16", 16},
                                         {"int32", 32},         {"int64", 64},     {"string", 0},
                                         {"bool", 8},           {"float16", 16},   {"float64", 64},
                                         {"uint32", 32},        {"uint64", 64},    {"complex64", 64},
                                         {"complex128", 128},   {"bfloat16", 16},  {"float8e4m3fn", 8},
                                         {"float8e4m3fnuz", 8}, {"float8e5m2", 8}, {"float8e5m2fnuz", 8},
                                         {"uint4", 4},          {"int4", 4},       {"float4e2m1", 4},
                                         {"float8e8m0", 8},     {"uint2", 2},      {"int2", 2}};
    return kinds[element > 0 && element < COUNT_OF(kinds) ? element : 0];
}

/* The sizes have not been checked yet, so the sums stop short of overflowing. */
static void count_weight(ir_builder *builder, const Dlpi__Tensor *stored) {
    const int64_t most = INT64_MAX >> 8;
    int64_t elements = 1;
    for (size_t i = 0; i < stored->n_dims; i++) {
        const int64_t size = stored->dims[i];
        elements = size <= 0 ? 0 : elements > most / size ? most : elements * size;
    }
    const int64_t bytes = (elements * dlpi_onnx_element_kind(stored->element).bits + 7) / 8;
    builder->weight_count++;
    builder->weight_elements = min_i64(builder->weight_elements + elements, most);
    builder->weight_bytes = min_i64(builder->weight_bytes + bytes, most);
}

static dlp_status read_tensor(onnx_importer *importer, const Dlpi__Tensor *stored, bool as_bytes,
                              model_constant **constant) {
    *constant = NULL;
    dlp_tensor wanted;
    count_weight(importer->builder, stored);
    TRY(dlpi_weight_layout(&(weight_header){stored->name, stored->element, stored->dims, stored->n_dims},
                           as_bytes, &wanted));
    const dlp_status status = stored->location == LOCATION_EXTERNAL
                                  ? read_external(importer, stored, &wanted, constant)
                                  : read_inline(importer, stored, &wanted, constant);
    return dlpi_finish_weight(importer->devices, status, constant);
}

dlp_status dlpi_onnx_read_tensor(onnx_importer *importer, const Dlpi__Tensor *stored,
                                 model_constant **constant) {
    return read_tensor(importer, stored, false, constant);
}

void dlpi_onnx_add_nibbles(onnx_importer *importer, ir_graph *graph, const char *name,
                           const Dlpi__Tensor *stored) {
    const weight_header header = {name ? name : "", stored->element, stored->dims, stored->n_dims};
    const char *own_name = dlpi_own_name(&importer->scratch, ++importer->last_number, header.name);
    model_constant *bytes = NULL;
    const dlp_status status = read_tensor(importer, stored, true, &bytes);
    dlpi_add_nibbles(importer->builder, graph, &header, own_name, status, bytes);
}
