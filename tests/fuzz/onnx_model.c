/* Any bytes load as a model or are refused with a reason. A model with small inputs is then planned. */
#include "fuzz.h"

#include <dlprim/model.h>

#define MAX_PORTS 8
#define MAX_INPUT_BYTES (1 << 20)
#define OPEN_SIZE 4 /* for a size that may vary */

static bool make_input(dlp_context *context, const dlp_port *port, dlp_tensor *input) {
    static const uint8_t zeros[MAX_INPUT_BYTES];
    dlp_shape shape = port->shape.rank < 0 ? DLP_SHAPE(OPEN_SIZE) : port->shape;
    REQUIRE(port->name && dlp_dtype_size(port->dtype) > 0 && shape.rank <= DLP_MAX_RANK);
    for (int32_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = shape.dims[axis] < 0 ? OPEN_SIZE : shape.dims[axis];
    const int64_t bytes = dlp_tensor_bytes(&(dlp_tensor){.dtype = port->dtype, .shape = shape});
    return bytes >= 0 && bytes <= MAX_INPUT_BYTES &&
           !dlp_tensor_create(context, port->dtype, shape, zeros, input);
}

static void plan(dlp_context *context, dlp_model *model) {
    const dlp_model_info *info = dlp_model_describe(model);
    dlp_tensor inputs[MAX_PORTS] = {{0}};
    dlp_tensor outputs[MAX_PORTS] = {{0}};
    bool small = info->input_count <= MAX_PORTS && info->output_count <= MAX_PORTS;
    for (int32_t i = 0; small && i < info->input_count; i++)
        small = make_input(context, &info->inputs[i], &inputs[i]);
    if (small && dlp_model_prepare(model, inputs, outputs) == DLP_OK) {
        REQUIRE(info->arena_bytes >= info->live_bytes);
        for (int32_t i = 0; i < info->output_count; i++)
            REQUIRE(outputs[i].buffer && dlp_tensor_is_dense(&outputs[i]));
    } else if (small) {
        REQUIRE(dlp_last_error()[0] && !outputs[0].buffer);
    }
    for (int32_t i = 0; i < MAX_PORTS; i++) {
        dlp_tensor_release(&inputs[i]);
        dlp_tensor_release(&outputs[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static dlp_context *context;
    if (!context)
        REQUIRE(dlp_context_create(&(dlp_context_options){.device = "cpu"}, &context) == DLP_OK);
    dlp_model *model = NULL;
    if (dlp_model_load_memory(context, data, (int64_t)size, NULL, NULL, &model) == DLP_OK)
        plan(context, model);
    else
        REQUIRE(dlp_last_error()[0] && !model);
    dlp_model_release(model);
    REQUIRE(dlp_context_stats(context).device_bytes == 0);
    return 0;
}
