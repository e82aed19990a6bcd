#include "onnx/network.h"

#include "base/os/files.h"
#include "onnx/operators.h"
#include "onnx/tensor.h"

#include <stdlib.h>
#include <string.h>

enum {
    FINGERPRINT_SAMPLES = 1 << 14
};

shown_name dlpi_shown(const char *name) {
    shown_name shown = {""};
    const size_t length = name ? strlen(name) : 0;
    /* Exporters put what tells names apart at the end. */
    const size_t skipped = length < sizeof shown.text ? 0 : length - (sizeof shown.text - 1);
    for (size_t i = 0; i < length - skipped; i++) {
        const char letter = name[skipped + i];
        shown.text[i] = (char)(skipped > 0 && i < 3 ? '.' : letter >= ' ' && letter <= '~' ? letter : '?');
    }
    return shown;
}

static dlp_status find_opset(const Dlpi__Model *stored, int64_t *opset) {
    for (size_t i = 0; i < stored->n_opsets; i++)
        if (dlpi_onnx_is_standard(stored->opsets[i]->domain))
            *opset = stored->opsets[i]->version;
    if (stored->n_opsets == 0)
        return INVALID("it names no opset, so it is cut short or is not an ONNX model");
    if (*opset > NEWEST_OPSET)
        return FAIL(DLP_UNSUPPORTED, "opset %" PRId64 " is newer than %d, the newest that is supported",
                    *opset, NEWEST_OPSET);
    return DLP_OK;
}

/* With our own allocator, running out of memory is told from a damaged file, and a weight that is freed early
 * goes back to the heap that it came from. */
static void *allocate_field(void *ran_out, size_t bytes) {
    void *field = dlpi_os_allocate_briefly(bytes);
    *(bool *)ran_out |= !field;
    return field;
}

static void free_field(void *unused, void *field) {
    (void)unused;
    free(field);
}

dlp_status dlpi_onnx_parse(const void *data, int64_t bytes, onnx_network *network) {
    if (bytes == 0)
        return INVALID("it is empty");
    TRY(dlpi_onnx_refuse_pointer(data, bytes));
    network->fingerprint = (uint64_t)bytes;
    for (int64_t i = 0; i < bytes; i += 1 + bytes / FINGERPRINT_SAMPLES)
        network->fingerprint = network->fingerprint * UINT64_C(0x100000001b3) + ((const uint8_t *)data)[i];
    bool ran_out = false;
    network->stored =
        dlpi__model__unpack(&(ProtobufCAllocator){allocate_field, free_field, &ran_out}, (size_t)bytes, data);
    if (!network->stored && ran_out)
        return NO_HOST_MEMORY("the model");
    if (!network->stored)
        return INVALID("its %" PRId64 " bytes do not parse: it is cut short, damaged or not an ONNX model",
                       bytes);
    if (!network->stored->graph)
        return INVALID("it holds no graph, so it is cut short or is not an ONNX model");
    TRY(find_opset(network->stored, &network->opset));
    TRY(dlpi_onnx_check_support(network));
    return dlpi_onnx_link(network);
}

void dlpi_onnx_free(onnx_network *network) {
    for (int32_t i = 0; i < network->node_count; i++)
        if (!network->nodes[i].shares_weights)
            dlp_weights_release(network->nodes[i].weights.packed);
    for (int32_t i = 0; i < network->tensor_count; i++)
        dlpi_constant_release(network->tensors[i].constant);
    free(network->tensors);
    free(network->nodes);
    free(network->operands);
    free(network->inputs);
    free(network->outputs);
    free(network->ports);
    if (network->stored)
        dlpi__model__free_unpacked(network->stored, &(ProtobufCAllocator){.free = free_field});
}
