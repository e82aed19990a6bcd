/* Reading an ONNX file. This folder is the only one that sees protobuf. */
#ifndef DLPRIM_IMPORT_ONNX_IMPORTER_H
#define DLPRIM_IMPORT_ONNX_IMPORTER_H

#include "base/text.h"
#include "model/exec/model.h"
#include "schema.pb-c.h"

/* Where external data may lie: in the model's folder, or in the one that the model's link leads to. */
typedef struct data_folders {
    char given[OS_PATH_BYTES], linked[OS_PATH_BYTES]; /* real paths; empty if there is none */
} data_folders;

typedef struct mapped_file {
    os_mapping mapping;
    struct mapped_file *next;
} mapped_file;

typedef struct onnx_importer {
    const uint8_t *data;
    int64_t bytes;
    const os_mapping *mapping; /* of `data`, or NULL */
    mapped_file *mapped; /* all that it has mapped, which the weights refer to until the model is loaded */
    data_folders folders;
    const model_devices *devices;
    ir_builder *builder;
} onnx_importer;

dlp_status dlpi_onnx_map(onnx_importer *importer, const char *path, int64_t offset, int64_t bytes,
                         const os_mapping **mapping);

/* What a tensor's `payloads` hold in place of its elements: where those lie in the file. */
typedef struct payload_place {
    int64_t field, offset, bytes;
} payload_place;

/* protobuf-c copies all that it parses. So it is given a copy of the file in which each tensor's elements are
 * only a payload_place, and in which graphs nest no deeper than MAX_GRAPH_DEPTH. The caller frees that, even
 * after a failure. */
dlp_status dlpi_onnx_lift_payloads(const uint8_t *data, int64_t bytes, text_builder *skeleton);

/* The refusal of a file that is not protobuf. */
dlp_status dlpi_onnx_damaged(int64_t bytes);

/* Adds the graph, and those inside it, to the builder. */
ir_graph *dlpi_onnx_add_graph(onnx_importer *importer, const Dlpi__Graph *stored);

dlp_status dlpi_onnx_read_tensor(onnx_importer *importer, const Dlpi__Tensor *stored,
                                 model_constant **constant);

/* `model_path` may be NULL. */
dlp_status dlpi_onnx_find_folders(const char *folder, const char *model_path, data_folders *folders);

/* Where a tensor's `bytes` of external data lie, once that is known to be allowed and long enough. */
dlp_status dlpi_onnx_locate(const data_folders *folders, const Dlpi__Tensor *stored, int64_t bytes,
                            char path[OS_PATH_BYTES], int64_t *offset);

/* Refuses the stub that Git leaves in place of a large file. */
dlp_status dlpi_onnx_refuse_pointer(const void *data, int64_t bytes);

#endif
