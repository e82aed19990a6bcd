/* Loading and describing a model. */
#include "onnx/model.h"

#include "base/os/files.h"
#include "onnx/operators.h"
#include "onnx/tensor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static dlp_status count_operators(dlp_model *model) {
    const onnx_network *network = &model->network;
    dlp_operator_count *counts = model->operators = calloc((size_t)network->node_count + 1, sizeof *counts);
    if (!counts)
        return NO_HOST_MEMORY("the model");
    int32_t *kinds = &model->info.operator_count;
    *kinds = 0;
    for (int32_t i = 0; i < network->node_count; i++) {
        const char *name = network->nodes[i].op->name;
        int32_t place = 0;
        while (place < *kinds && strcmp(counts[place].name, name) < 0)
            place++;
        if (place == *kinds || counts[place].name != name) {
            memmove(counts + place + 1, counts + place, (size_t)((*kinds)++ - place) * sizeof *counts);
            counts[place] = (dlp_operator_count){name, 0};
        }
        counts[place].count++;
    }
    return DLP_OK;
}

static dlp_status finish_loading(dlp_model *model) {
    onnx_network *network = &model->network;
    TRY(count_operators(model));
    TRY(dlpi_onnx_prepare(network));
    model->info.producer = network->stored->producer_name ? network->stored->producer_name : "";
    model->info.opset = network->opset;
    model->info.input_count = network->input_count;
    model->info.output_count = network->output_count;
    model->info.inputs = network->ports;
    model->info.outputs = network->ports + network->input_count;
    model->info.operators = model->operators;
    return dlpi_onnx_settle_weights(network, &model->info.weight_bytes);
}

static dlp_status create(dlp_context *context, const dlp_model_options *given, dlp_model **model) {
    REQUIRE_POINTER(model);
    *model = NULL;
    REQUIRE_POINTER(context);
    const dlp_model_options options = given ? *given : (dlp_model_options){0};
    if (options.precision != DLP_PRECISION_FP32 && options.precision != DLP_PRECISION_FP16)
        return INVALID("precision %" PRId32 " is not a dlp_precision", (int32_t)options.precision);
    if ((uint32_t)options.algorithm > DLP_CONV_WINOGRAD)
        return INVALID("algorithm %" PRId32 " is not a dlp_conv_algorithm", (int32_t)options.algorithm);
    *model = calloc(1, sizeof **model);
    if (!*model)
        return NO_HOST_MEMORY("the model");
    graph_devices *devices = &(*model)->network.devices;
    *devices = (graph_devices){context, context};
    TRY(dlp_buffer_create(context, 0, &(*model)->anchor));
    (*model)->network.options = options;
    /* In float16 the device never holds the file's own weights. */
    if (dlp_context_device(context)->backend == DLP_BACKEND_OPENCL || options.precision == DLP_PRECISION_FP16)
        return dlp_context_create(&(dlp_context_options){.device = "cpu"}, &devices->host);
    return DLP_OK;
}

static dlp_status settle(dlp_status status, dlp_model **model) {
    if (status == DLP_OK)
        status = finish_loading(*model);
    if (status != DLP_OK && model) {
        dlp_model_release(*model);
        *model = NULL;
    }
    return status;
}

static dlp_status check_size(int64_t bytes) {
    if (bytes < 0 || bytes > INT32_MAX)
        return INVALID(
            "it has %" PRId64 " bytes; an ONNX file has under 2 GiB, and larger weights are external", bytes);
    return DLP_OK;
}

static dlp_status parse_file(const char *path, onnx_network *network) {
    REQUIRE_POINTER(path);
    int64_t bytes = 0;
    TRY(dlpi_os_file_size(path, &bytes));
    TRY(check_size(bytes));
    char folder[OS_PATH_BYTES];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int32_t)(slash - path) + 1 : 0, path);
    TRY(dlpi_onnx_find_folders(folder, path, &network->folders));

    void *data = dlpi_os_allocate_briefly((size_t)bytes);
    dlp_status status = data ? dlpi_os_file_read(path, 0, data, bytes) : NO_HOST_MEMORY("the file");
    if (status == DLP_OK)
        status = dlpi_onnx_parse(data, bytes, network);
    free(data);
    return status;
}

dlp_status dlp_model_load(dlp_context *context, const char *path, const dlp_model_options *options,
                          dlp_model **model) {
    const dlp_status status = create(context, options, model);
    return dlpi_within(path ? path : "model_load",
                       settle(status == DLP_OK ? parse_file(path, &(*model)->network) : status, model));
}

static dlp_status parse_memory(const void *data, int64_t bytes, const char *folder, onnx_network *network) {
    TRY(check_size(bytes));
    if (bytes > 0)
        REQUIRE_POINTER(data);
    if (folder)
        TRY(dlpi_onnx_find_folders(folder, NULL, &network->folders));
    return dlpi_onnx_parse(data, bytes, network);
}

dlp_status dlp_model_load_memory(dlp_context *context, const void *data, int64_t bytes, const char *folder,
                                 const dlp_model_options *options, dlp_model **model) {
    const dlp_status status = create(context, options, model);
    return dlpi_within(
        "model_load_memory",
        settle(status == DLP_OK ? parse_memory(data, bytes, folder, &(*model)->network) : status, model));
}

void dlp_model_release(dlp_model *model) {
    if (!model)
        return;
    const graph_devices devices = model->network.devices;
    dlpi_model_forget_plan(model);
    dlpi_onnx_free(&model->network);
    if (devices.host != devices.device)
        dlp_context_release(devices.host);
    dlp_buffer_release(model->anchor);
    free(model->operators);
    free(model);
}

const dlp_model_info *dlp_model_describe(const dlp_model *model) {
    return model ? &model->info : NULL;
}

static int32_t find_port(const dlp_port *ports, int32_t count, const char *name) {
    for (int32_t i = 0; name && i < count; i++)
        if (strcmp(ports[i].name, name) == 0)
            return i;
    return -1;
}

int32_t dlp_model_find_input(const dlp_model *model, const char *name) {
    return model ? find_port(model->info.inputs, model->info.input_count, name) : -1;
}

int32_t dlp_model_find_output(const dlp_model *model, const char *name) {
    return model ? find_port(model->info.outputs, model->info.output_count, name) : -1;
}
