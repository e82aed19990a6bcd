#include "model/passes/load/prepare.h"

#include <stdlib.h>

static dlp_status move_to_device(const ir_model *model, const model_devices *devices, int64_t *bytes) {
    model_constant **constants = malloc(((size_t)model->value_count + 1) * sizeof(model_constant *));
    if (!constants)
        return NO_HOST_MEMORY("the model");
    int32_t count = 0;
    for (const ir_value *value = model->values; value; value = value->next)
        if (value->constant)
            constants[count++] = value->constant;
    const dlp_status status = dlpi_constants_to_device(devices, constants, count);
    for (int32_t i = 0; i < count; i++) {
        dlpi_constant_leave_host(constants[i]);
        *bytes += dlpi_constant_bytes(constants[i]);
    }
    free(constants);
    for (int32_t i = 0; i < model->node_count; i++)
        *bytes += model->nodes[i]->shares_weights ? 0 : dlp_weights_bytes(model->nodes[i]->weights.packed);
    return status;
}

dlp_status dlpi_prepare_model(ir_model *model, const model_devices *devices, int64_t *weight_bytes) {
    dlpi_skip_identities(model);
    TRY(dlpi_add_forerunners(model));
    TRY(dlpi_fold_constants(model, devices, false));
    TRY(dlpi_join_quantized(model));
    TRY(dlpi_fold_constants(model, devices, true));
    if (dlp_context_device(devices->device)->backend != DLP_BACKEND_REFERENCE) {
        TRY(dlpi_fold_batch_norms(model, devices));
        if (model->options.precision != DLP_PRECISION_FP16)
            TRY(dlpi_fold_affine_steps(model, devices));
    }
    dlpi_find_host_values(model);
    dlpi_find_handed_weights(model);
    TRY(dlpi_pack_weights(model, devices));
    TRY(dlpi_finish_fp16_weights(model, devices));
    TRY(dlpi_find_kin(model));
    TRY(dlpi_cut_segments(model));
    return move_to_device(model, devices, weight_bytes);
}
