#include "import/onnx/importer.h"

#include <string.h>

static dlp_status make_literal(const onnx_importer *importer, dlp_dtype dtype, dlp_shape shape,
                               const void *data, model_constant **constant) {
    TRY(dlpi_constant_create(importer->devices, dtype, shape, constant));
    if (dlpi_constant_bytes(*constant) > 0)
        memcpy((*constant)->data, data, (size_t)dlpi_constant_bytes(*constant));
    return DLP_OK;
}

enum {
    VALUES,
    INDICES,
    ZERO,
    ROOM, /* the shape that the indices count in */
    SHAPE,
    PARTS
};

static dlp_status check_indices(const model_constant *indices, dlp_shape values, dlp_shape room) {
    if (indices->dtype != DLP_INT64 || values.rank != 1 ||
        !dlp_shape_equal(indices->shape, DLP_SHAPE(values.dims[0], room.rank)))
        return INVALID("it is sparse, but lacks one int64 index for each of its values");
    const uint8_t *bytes = indices->data ? indices->data : indices->stored;
    for (int64_t i = 0; i < values.dims[0] * room.rank; i++) {
        int64_t index;
        memcpy(&index, bytes + i * (int64_t)sizeof index, sizeof index);
        if (index < 0 || index >= room.dims[i % room.rank])
            return INVALID("it is sparse, and its index %" PRId64 " is out of range", index);
    }
    return DLP_OK;
}

/* Indices are either positions in row-major order, or a row of coordinates for each value. */
static dlp_status read_parts(onnx_importer *importer, const Dlpi__SparseTensor *stored,
                             model_constant **parts) {
    dlp_shape shape;
    if (!stored->values || !stored->indices)
        return INVALID("it is sparse, but lacks its values or its indices");
    TRY(dlp_shape_from_range(
        stored->dims, stored->n_dims > DLP_MAX_RANK ? DLP_MAX_RANK + 1 : (int32_t)stored->n_dims, &shape));
    TRY(dlpi_onnx_read_tensor(importer, stored->values, &parts[VALUES]));
    TRY(dlpi_onnx_read_tensor(importer, stored->indices, &parts[INDICES]));
    dlp_shape *indices = &parts[INDICES]->shape;
    const dlp_shape room = indices->rank == 1 ? DLP_SHAPE(dlp_shape_total_size(shape)) : shape;
    if (indices->rank == 1)
        *indices = DLP_SHAPE(indices->dims[0], 1);
    TRY(check_indices(parts[INDICES], parts[VALUES]->shape, room));
    TRY(make_literal(importer, parts[VALUES]->dtype, (dlp_shape){0}, &(uint64_t){0}, &parts[ZERO]));
    TRY(make_literal(importer, DLP_INT64, DLP_SHAPE(room.rank), room.dims, &parts[ROOM]));
    return make_literal(importer, DLP_INT64, DLP_SHAPE(shape.rank), shape.dims, &parts[SHAPE]);
}

void dlpi_onnx_add_sparse(onnx_importer *importer, ir_graph *graph, const char *name,
                          const Dlpi__SparseTensor *stored) {
    ir_builder *builder = importer->builder;
    model_constant *parts[PARTS] = {0};
    const dlp_status status = read_parts(importer, stored, parts);
    if (status != DLP_OK) {
        dlpi_ir_add_weight(builder, graph, name, status, NULL);
        for (int32_t i = 0; i < PARTS; i++)
            dlpi_constant_release(parts[i]);
        return;
    }
    const char *names[PARTS + 2];
    for (int32_t i = 0; i < PARTS + 2; i++)
        names[i] = dlpi_own_name(&importer->scratch, ++importer->last_number, name);
    for (int32_t i = 0; i < PARTS; i++)
        dlpi_ir_add_weight(builder, graph, names[i], DLP_OK, parts[i]);
    const char *zeros = names[PARTS];
    const char *filled = names[PARTS + 1];
    dlpi_ir_add_plain_node(builder, graph, "Expand", (const char *[]){names[ZERO], names[ROOM], NULL}, zeros);
    dlpi_ir_add_plain_node(builder, graph, "ScatterND",
                           (const char *[]){zeros, names[INDICES], names[VALUES], NULL}, filled);
    dlpi_ir_add_plain_node(builder, graph, "Reshape", (const char *[]){filled, names[SHAPE], NULL}, name);
}
