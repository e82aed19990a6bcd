#include "model/exec/ports.h"

#include "base/text.h"
#include "model/exec/plan.h"
#include "runtime/sharing.h"

static bool fits(const dlp_model *model, const dlp_port *port, const dlp_tensor *tensor) {
    const bool is_fp16 = model->ir.options.precision == DLP_PRECISION_FP16 && port->dtype == DLP_FLOAT32 &&
                         tensor->dtype == DLP_FLOAT16;
    bool same = (tensor->dtype == port->dtype || is_fp16) &&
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

dlp_status dlpi_name_port(const char *side, const char *name, dlp_status status) {
    if (status != DLP_OK)
        dlp_private_prefix_error("%s '%s'", side, dlpi_shown(name).text);
    return status;
}

dlp_status dlpi_check_model_inputs(const dlp_model *model, const dlp_context *context,
                                   const dlp_tensor *inputs) {
    if (model->info.input_count > 0)
        REQUIRE_POINTER(inputs);
    for (int32_t i = 0; i < model->info.input_count; i++) {
        const dlp_port *port = &model->info.inputs[i];
        TRY(dlpi_name_port("input", port->name, check_view(context, &inputs[i])));
        TRY(dlpi_name_port("input", port->name,
                           fits(model, port, &inputs[i]) ? DLP_OK : refuse(port, &inputs[i])));
    }
    return DLP_OK;
}

dlp_status dlpi_check_model_output(const dlp_model *model, const dlp_context *context, int32_t port,
                                   const dlp_tensor *output, const dlp_tensor *result) {
    if (!output->buffer)
        return DLP_OK;
    dlp_status status = check_view(context, output);
    if (status == DLP_OK && dlpi_keeps_output(output, result) &&
        (output->dtype != result->dtype || !dlp_shape_equal(output->shape, result->shape)))
        status = INVALID("it is %s%s, but the result is %s%s" ZEROED_OUTPUT_HINT,
                         dlp_dtype_name(output->dtype), dlp_shape_print(output->shape).text,
                         dlp_dtype_name(result->dtype), dlp_shape_print(result->shape).text);
    return dlpi_name_port("output", model->info.outputs[port].name, status);
}

dlp_status dlpi_check_model_overlaps(const dlp_model *model, const dlp_tensor *inputs,
                                     const dlp_tensor *outputs) {
    const dlp_model_info *info = &model->info;
    int32_t places[2];
    TRY(dlp_private_find_overlap(inputs, info->input_count, outputs, info->output_count, places));
    if (places[0] < 0)
        return DLP_OK;
    const bool is_input = places[0] < info->input_count;
    const dlp_port *other =
        is_input ? &info->inputs[places[0]] : &info->outputs[places[0] - info->input_count];
    return dlpi_name_port(
        "output", info->outputs[places[1] - info->input_count].name,
        INVALID("it overlaps %s '%s'", is_input ? "input" : "output", dlpi_shown(other->name).text));
}
