#include "model/exec/tiling/whole.h"

#include "model/exec/execute.h"
#include "model/exec/ports.h"
#include "runtime/sharing.h"

#include <stdlib.h>

/* Release the copy even after a failure. */
static dlp_status copy_to(dlp_context *context, const dlp_tensor *tensor, dlp_tensor *copy) {
    void *data = NULL;
    TRY(dlp_tensor_create(context, tensor->dtype, tensor->shape, NULL, copy));
    TRY(dlp_buffer_map(copy->buffer, DLP_MAP_OVERWRITE, &data));
    TRY(dlp_tensor_download(tensor, data, dlp_tensor_bytes(tensor)));
    copy->is_result = true;
    return dlp_buffer_unmap(copy->buffer);
}

/* `on_device` has room for the inputs and then the outputs. */
static dlp_status run_on_device(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *on_device) {
    dlp_session *session = model->session;
    dlp_status status = DLP_OK;
    dlp_private_set_budget(session->devices.device, session->max_bytes);
    for (int32_t i = 0; status == DLP_OK && i < model->info.input_count; i++)
        status = dlpi_name_port("input", model->info.inputs[i].name,
                                copy_to(session->devices.device, &inputs[i], &on_device[i]));
    dlp_private_set_budget(session->devices.device, 0);
    TRY(status);
    return dlpi_execute(
        &(execution){session, on_device + model->info.input_count, .is_piece = true, .waits = true},
        on_device);
}

static dlp_status hand_over(const dlp_model *model, dlp_context *host, const dlp_tensor *on_device,
                            dlp_tensor *results, dlp_tensor *outputs) {
    for (int32_t i = 0; i < model->info.output_count; i++) {
        TRY(dlpi_check_model_output(model, host, i, &outputs[i], &on_device[i]));
        TRY(copy_to(host, &on_device[i], &results[i]));
    }
    for (int32_t i = 0; i < model->info.output_count; i++) {
        if (dlpi_keeps_output(&outputs[i], &results[i])) {
            TRY(dlp_copy(host, &results[i], &outputs[i]));
            continue;
        }
        dlp_tensor_release(&outputs[i]);
        outputs[i] = results[i];
        results[i] = (dlp_tensor){0};
    }
    return DLP_OK;
}

dlp_status dlpi_run_whole(dlp_model *model, dlp_context *host, const dlp_tensor *inputs, int64_t max_bytes,
                          dlp_tensor *outputs) {
    const size_t ports = (size_t)model->info.input_count + (size_t)model->info.output_count;
    const size_t count = ports + (size_t)model->info.output_count;
    dlp_tensor *tensors = calloc(count, sizeof *tensors);
    if (!tensors)
        return NO_HOST_MEMORY("the model's ports");
    const int64_t own_budget = model->session->max_bytes;
    model->session->max_bytes = max_bytes > 0 ? max_bytes : own_budget;
    dlp_status status = run_on_device(model, inputs, tensors);
    model->session->max_bytes = own_budget;
    if (status == DLP_OK)
        status = hand_over(model, host, tensors + model->info.input_count, tensors + ports, outputs);
    for (size_t i = 0; i < count; i++)
        dlp_tensor_release(&tensors[i]);
    free(tensors);
    return status;
}
