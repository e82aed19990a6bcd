#include "onnx/ports.h"

#include "base/text.h"

static bool fits(const onnx_network *network, const dlp_port *port, const dlp_tensor *tensor) {
    const bool is_narrowed = network->options.precision == DLP_PRECISION_FP16 && port->dtype == DLP_FLOAT32 &&
                             tensor->dtype == DLP_FLOAT16;
    bool same = (tensor->dtype == port->dtype || is_narrowed) &&
                (port->shape.rank < 0 || port->shape.rank == tensor->shape.rank);
    for (int32_t axis = 0; same && axis < port->shape.rank; axis++)
        same = port->shape.dims[axis] < 0 || port->shape.dims[axis] == tensor->shape.dims[axis];
    return same;
}

static dlp_status refuse(const dlp_port *port, const dlp_tensor *tensor) {
    char expected[400] = "";
    for (int32_t axis = 0; axis < port->shape.rank; axis++) {
        dlpi_append(expected, sizeof expected, "%s", axis == 0 ? "" : ",");
        if (port->shape.dims[axis] >= 0)
            dlpi_append(expected, sizeof expected, "%" PRId64, port->shape.dims[axis]);
        else
            dlpi_append(expected, sizeof expected, "%s",
                        port->symbols[axis] ? dlpi_shown(port->symbols[axis]).text : "?");
    }
    return INVALID("it is %s%s, but the model expects %s(%s)", dlp_dtype_name(tensor->dtype),
                   dlp_shape_print(tensor->shape).text, dlp_dtype_name(port->dtype),
                   port->shape.rank < 0 ? "..." : expected);
}

static dlp_status check_view(const dlp_context *context, const dlp_tensor *tensor) {
    dlp_tensor view;
    TRY(dlp_tensor_view(tensor->buffer, tensor->offset, tensor->dtype, tensor->shape, tensor->strides,
                        &view));
    return dlp_buffer_context(tensor->buffer) == context ? DLP_OK
                                                         : INVALID("the buffer belongs to another context");
}

static dlp_status name_port(const char *side, const dlp_port *port, dlp_status status) {
    if (status != DLP_OK)
        dlp_private_prefix_error("%s '%s'", side, dlpi_shown(port->name).text);
    return status;
}

dlp_status dlpi_check_model_inputs(const onnx_network *network, const dlp_context *context,
                                   const dlp_tensor *inputs) {
    if (network->input_count > 0)
        REQUIRE_POINTER(inputs);
    for (int32_t i = 0; i < network->input_count; i++) {
        const dlp_port *port = &network->ports[i];
        TRY(name_port("input", port, check_view(context, &inputs[i])));
        TRY(name_port("input", port, fits(network, port, &inputs[i]) ? DLP_OK : refuse(port, &inputs[i])));
    }
    return DLP_OK;
}

/* A step may write an output before another has read an input, so no one operator would see an overlap. */
static dlp_status check_output(const onnx_network *network, const dlp_tensor *result,
                               const dlp_tensor *inputs, const dlp_tensor *outputs, int32_t port) {
    const dlp_tensor *output = &outputs[port];
    if (output->dtype != result->dtype || !dlp_shape_equal(output->shape, result->shape))
        return INVALID("it is %s%s, but the result is %s%s", dlp_dtype_name(output->dtype),
                       dlp_shape_print(output->shape).text, dlp_dtype_name(result->dtype),
                       dlp_shape_print(result->shape).text);
    for (int32_t i = 0; i < network->input_count + port; i++) {
        const bool is_input = i < network->input_count;
        if (dlp_tensors_overlap(output, is_input ? &inputs[i] : &outputs[i - network->input_count]))
            return INVALID("it overlaps %s '%s'", is_input ? "input" : "output",
                           dlpi_shown(network->ports[i].name).text);
    }
    return DLP_OK;
}

dlp_status dlpi_check_model_outputs(const onnx_network *network, const dlp_context *context,
                                    graph_value *const *results, const dlp_tensor *inputs,
                                    const dlp_tensor *outputs) {
    for (int32_t i = 0; i < network->output_count; i++) {
        const dlp_port *port = &network->ports[network->input_count + i];
        TRY(name_port("output", port, check_view(context, &outputs[i])));
        TRY(name_port("output", port, check_output(network, &results[i]->tensor, inputs, outputs, i)));
    }
    return DLP_OK;
}
