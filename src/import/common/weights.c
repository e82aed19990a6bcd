#include "import/common/weights.h"

#include "base/integer.h"

#include <stdio.h>
#include <string.h>

bool dlpi_has_nibbles(int32_t element) {
    return element == ELEMENT_UINT4 || element == ELEMENT_INT4;
}

static bool rows_share_bytes(const weight_header *header) {
    return header->rank == 0 || header->dims[header->rank - 1] % 2 != 0;
}

dlp_status dlpi_weight_layout(const weight_header *header, bool as_bytes, dlp_tensor *layout) {
    *layout = (dlp_tensor){.dtype = header->element == ELEMENT_INT4 ? DLP_INT8 : DLP_UINT8};
    if (!as_bytes)
        TRY(dlpi_element_type(header->element, &layout->dtype));
    if (header->rank > DLP_MAX_RANK)
        return FAIL(DLP_UNSUPPORTED, "'%s', whose rank %zu is over %d", dlpi_shown(header->name).text,
                    header->rank, DLP_MAX_RANK);
    TRY(dlp_shape_from_range(header->dims, (int32_t)header->rank, &layout->shape));
    if (dlp_tensor_bytes(layout) < 0)
        return DLP_INVALID_ARGUMENT;
    if (as_bytes && rows_share_bytes(header))
        layout->shape = DLP_SHAPE(ceil_div(dlp_shape_total_size(layout->shape), 2));
    else if (as_bytes)
        layout->shape.dims[header->rank - 1] /= 2;
    return DLP_OK;
}

/* Any byte but 0 is true in a file, and only 1 in a tensor. */
static dlp_status tidy_bools(const model_devices *devices, model_constant *constant) {
    model_constant *readable = NULL;
    TRY(dlpi_constant_read(devices, constant, &readable));
    uint8_t *bytes = readable->data;
    for (int64_t i = dlpi_constant_bytes(readable); i-- > 0;)
        bytes[i] = bytes[i] != 0;
    dlpi_constant_release(readable);
    return DLP_OK;
}

dlp_status dlpi_finish_weight(const model_devices *devices, dlp_status status, model_constant **constant) {
    if (status == DLP_OK && (*constant)->dtype == DLP_BOOL)
        status = tidy_bools(devices, *constant);
    if (status != DLP_OK) {
        dlpi_constant_release(*constant);
        *constant = NULL;
    }
    return status;
}

void dlpi_add_nibbles(ir_builder *builder, ir_graph *graph, const weight_header *header, const char *own_name,
                      dlp_status status, model_constant *bytes) {
    dlpi_ir_add_weight(builder, graph, status == DLP_OK ? own_name : header->name, status, bytes);
    if (status != DLP_OK)
        return;
    const ir_attribute shape = {"shape", ATTRIBUTE_INTS, .count = (int32_t)header->rank,
                                .ints = header->dims};
    dlpi_ir_add_node(builder, graph,
                     &(node_description){OWN_DOMAIN, NIBBLES, header->name, 1, 1, rows_share_bytes(header),
                                         &own_name, &header->name, .attributes = &shape});
}

const char *dlpi_own_name(region *memory, int32_t number, const char *name) {
    const size_t room = strlen(name) + 16;
    char *own = dlpi_region_keep(memory, NULL, room);
    if (own)
        snprintf(own, room, "%s\x1f%" PRId32, name, number);
    return own ? own : "";
}
