/* Loading and inspecting, from a file or from memory. */
#include "import/onnx/importer.h"

#include "base/float_mode.h"
#include "model/exec/inspect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

dlp_status dlpi_onnx_map(onnx_importer *importer, const char *path, int64_t offset, int64_t bytes,
                         const os_mapping **mapping) {
    mapped_file *file = calloc(1, sizeof *file);
    if (!file)
        return NO_HOST_MEMORY("the model");
    file->next = importer->mapped;
    importer->mapped = file;
    *mapping = &file->mapping;
    return dlpi_os_file_map(path, offset, bytes, &file->mapping);
}

static void unmap_all(onnx_importer *importer) {
    while (importer->mapped) {
        mapped_file *file = importer->mapped;
        importer->mapped = file->next;
        dlpi_os_file_unmap(&file->mapping);
        free(file);
    }
}

static dlp_status find_opset(const Dlpi__Model *stored, int64_t *opset) {
    *opset = dlpi_onnx_version(stored->opsets, stored->n_opsets, "");
    for (size_t i = 0; *opset == 0 && i < stored->n_functions; i++)
        *opset = dlpi_onnx_version(stored->functions[i]->opsets, stored->functions[i]->n_opsets, "");
    /* The first two versions of the format had no list of opsets. */
    if (stored->n_opsets == 0 && stored->ir_version > 0 && stored->ir_version < 3) {
        *opset = 1;
        return DLP_OK;
    }
    if (stored->n_opsets == 0)
        return INVALID("it names no opset, so it is cut short or is not an ONNX model");
    return DLP_OK;
}

static dlp_status add_model(onnx_importer *importer, const Dlpi__Model *stored) {
    ir_model *model = importer->builder->model;
    if (!stored->graph)
        return INVALID("it holds no graph, so it is cut short or is not an ONNX model");
    int64_t opset = 0;
    TRY(find_opset(stored, &opset));
    dlpi_ir_set_opset(importer->builder, opset);
    model->producer = dlpi_region_text(&model->memory, stored->producer_name);
    importer->stored = stored;
    TRY(dlpi_onnx_check_functions(importer));
    dlpi_onnx_add_graph(importer, NULL, stored->graph);
    const dlp_status status = dlpi_region_status(&importer->scratch);
    dlpi_region_free(&importer->scratch);
    return status;
}

/* The builder adds the weights to it. */
static uint64_t fingerprint(const text_builder *skeleton) {
    uint64_t value = 0;
    for (size_t i = 0; i < skeleton->length; i++)
        value = value * UINT64_C(0x100000001b3) + (uint8_t)skeleton->text[i];
    return value;
}

/* With an allocator of our own, running out of memory is told from a damaged file. */
static void *allocate_field(void *ran_out, size_t bytes) {
    void *field = malloc(bytes > 0 ? bytes : 1);
    *(bool *)ran_out |= !field;
    return field;
}

static void free_field(void *unused, void *field) {
    (void)unused;
    free(field);
}

static dlp_status import_bytes(onnx_importer *importer) {
    if (importer->bytes == 0)
        return INVALID("it is empty");
    TRY(dlpi_onnx_refuse_pointer(importer->data, importer->bytes));
    bool ran_out = false;
    ProtobufCAllocator allocator = {allocate_field, free_field, &ran_out};
    text_builder skeleton = {0};
    Dlpi__Model *stored = NULL;
    dlp_status status = dlpi_onnx_lift_payloads(importer->data, importer->bytes, &skeleton);
    if (status == DLP_OK) {
        importer->builder->model->fingerprint = fingerprint(&skeleton);
        stored = dlpi__model__unpack(&allocator, skeleton.length, (const uint8_t *)skeleton.text);
    }
    dlpi_text_free(&skeleton);
    if (importer->mapping)
        dlpi_os_evict(importer->mapping, importer->data, importer->bytes);
    TRY(status);
    if (!stored)
        return ran_out ? NO_HOST_MEMORY("the model") : dlpi_onnx_damaged(importer->bytes);
    status = add_model(importer, stored);
    dlpi__model__free_unpacked(stored, &allocator);
    return status;
}

static dlp_status check_size(int64_t bytes) {
    if (bytes < 0 || bytes > INT32_MAX)
        return INVALID(
            "it has %" PRId64 " bytes; an ONNX file has under 2 GiB, and larger weights are external", bytes);
    return DLP_OK;
}

typedef struct onnx_source {
    onnx_importer importer;
    const char *path, *folder;
} onnx_source;

static dlp_status import_file(void *untyped, const model_devices *devices, ir_builder *builder) {
    onnx_importer *importer = &((onnx_source *)untyped)->importer;
    const char *path = ((const onnx_source *)untyped)->path;
    importer->devices = devices;
    importer->builder = builder;
    REQUIRE_POINTER(path);
    TRY(dlpi_os_file_size(path, &importer->bytes));
    TRY(check_size(importer->bytes));
    char folder[OS_PATH_BYTES];
    snprintf(folder, sizeof folder, "%.*s.", (int32_t)dlpi_os_folder_length(path), path);
    TRY(dlpi_onnx_find_folders(folder, path, &importer->folders));
    TRY(dlpi_onnx_map(importer, path, 0, importer->bytes, &importer->mapping));
    importer->data = importer->mapping->data;
    return import_bytes(importer);
}

static dlp_status import_memory(void *untyped, const model_devices *devices, ir_builder *builder) {
    onnx_importer *importer = &((onnx_source *)untyped)->importer;
    const char *folder = ((const onnx_source *)untyped)->folder;
    const void *data = importer->data;
    importer->devices = devices;
    importer->builder = builder;
    TRY(check_size(importer->bytes));
    if (importer->bytes > 0)
        REQUIRE_POINTER(data);
    if (folder)
        TRY(dlpi_onnx_find_folders(folder, NULL, &importer->folders));
    return import_bytes(importer);
}

dlp_status dlp_model_load(dlp_context *context, const char *path, const dlp_model_options *options,
                          dlp_model **model) {
    USE_DEFAULT_FLOAT_MODE();
    onnx_source source = {.path = path};
    const dlp_status status = dlpi_model_create(context, options, import_file, &source, model);
    unmap_all(&source.importer);
    return dlpi_within(path ? path : "model_load", status);
}

dlp_status dlp_model_load_memory(dlp_context *context, const void *data, int64_t bytes, const char *folder,
                                 const dlp_model_options *options, dlp_model **model) {
    USE_DEFAULT_FLOAT_MODE();
    onnx_source source = {{data, .bytes = bytes}, .folder = folder};
    const dlp_status status = dlpi_model_create(context, options, import_memory, &source, model);
    unmap_all(&source.importer);
    return dlpi_within("model_load_memory", status);
}

dlp_status dlp_model_inspect(const char *path, dlp_inspection **inspection) {
    USE_DEFAULT_FLOAT_MODE();
    onnx_source source = {.path = path};
    const dlp_status status = dlpi_inspect(import_file, &source, inspection);
    unmap_all(&source.importer);
    return dlpi_within(path ? path : "model_inspect", status);
}

dlp_status dlp_model_inspect_memory(const void *data, int64_t bytes, const char *folder,
                                    dlp_inspection **inspection) {
    USE_DEFAULT_FLOAT_MODE();
    onnx_source source = {{data, .bytes = bytes}, .folder = folder};
    const dlp_status status = dlpi_inspect(import_memory, &source, inspection);
    unmap_all(&source.importer);
    return dlpi_within("model_inspect_memory", status);
}
