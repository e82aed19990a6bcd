/* Reading an ONNX file. This folder is the only one that sees protobuf. */
#ifndef DLPRIM_IMPORT_ONNX_IMPORTER_H
#define DLPRIM_IMPORT_ONNX_IMPORTER_H

#include "base/text.h"
#include "import/common/weights.h"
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
    const Dlpi__Model *stored;
    region scratch;      /* names and lists, until the graphs are added */
    int32_t last_number; /* of those that keep made-up names apart */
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

/* A call of one of the model's functions, whose nodes are added in its place. */
typedef struct function_call {
    const Dlpi__Function *function;
    const Dlpi__Node *node;
    const struct function_call *caller; /* NULL outside any function */
    int32_t number;
} function_call;

/* Sorts the functions, and refuses those that call themselves or expand to too many nodes. */
dlp_status dlpi_onnx_check_functions(onnx_importer *importer);

/* NULL if the node calls none. */
const Dlpi__Function *dlpi_onnx_find_function(const onnx_importer *importer, const Dlpi__Node *node);

/* What a name inside `call`, which may be NULL, is outside all functions. It is empty for an absent input. */
const char *dlpi_onnx_outer_name(onnx_importer *importer, const function_call *call, const char *name);

/* Follows a reference to a caller's attribute, and sets *call to where the value was written. NULL if it has
 * none. */
const Dlpi__Attribute *dlpi_onnx_follow_reference(const function_call **call,
                                                  const Dlpi__Attribute *attribute);

/* The version at which a domain is imported, or 0. */
int64_t dlpi_onnx_version(Dlpi__Opset *const *opsets, size_t count, const char *domain);

/* Adds the graph, and those inside it, to the builder. `call` may be NULL. */
ir_graph *dlpi_onnx_add_graph(onnx_importer *importer, const function_call *call, const Dlpi__Graph *stored);

/* Adds nodes that scatter the values into zeros, so a tensor that is mostly zeros takes no memory before it
 * is needed. */
void dlpi_onnx_add_sparse(onnx_importer *importer, ir_graph *graph, const char *name,
                          const Dlpi__SparseTensor *stored);

/* Of any element type that ONNX has, supported or not. A string has no bits. */
typedef struct element_kind {
    const char *name;
    int32_t bits;
} element_kind;

element_kind dlpi_onnx_element_kind(int32_t element);

dlp_status dlpi_onnx_read_tensor(onnx_importer *importer, const Dlpi__Tensor *stored,
                                 model_constant **constant);

/* For an int4 or uint4 tensor. */
void dlpi_onnx_add_nibbles(onnx_importer *importer, ir_graph *graph, const char *name,
                           const Dlpi__Tensor *stored);

/* `model_path` may be NULL. */
dlp_status dlpi_onnx_find_folders(const char *folder, const char *model_path, data_folders *folders);

/* Where a tensor's `bytes` of external data lie, once that is known to be allowed and long enough. */
dlp_status dlpi_onnx_locate(const data_folders *folders, const Dlpi__Tensor *stored, int64_t bytes,
                            char path[OS_PATH_BYTES], int64_t *offset);

/* Refuses the stub that Git leaves in place of a large file. */
dlp_status dlpi_onnx_refuse_pointer(const void *data, int64_t bytes);

#endif
