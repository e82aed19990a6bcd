#include "model/exec/model.h"

#include "model/exec/inspect.h"
#include "model/exec/plan_cache.h"
#include "model/exec/session.h"
#include "model/passes/load/prepare.h"
#include "runtime/sharing.h"

#include <stdlib.h>
#include <string.h>

static dlp_status load(dlp_model *model, dlp_context *context, model_importer *import, void *source) {
    ir_builder builder = {.model = &model->ir};
    model_devices devices;
    TRY(dlp_buffer_create(context, 0, &model->anchor));
    TRY(dlpi_choose_devices(&model->ir, context, &devices));
    dlp_status status = import(source, &devices, &builder);
    if (status == DLP_OK)
        status = dlpi_resolve_operators(&builder);
    if (status == DLP_OK)
        status = dlpi_describe_model(&model->ir, &model->info);
    if (status == DLP_OK)
        status = dlpi_prepare_model(&model->ir, &devices, &model->info.weight_bytes);
    dlpi_trim_devices(&devices);
    if (status != DLP_OK) {
        dlpi_release_host(&devices);
        return status;
    }
    TRY(dlpi_session_open(model, &devices, 0, &model->session));
    /* Other sessions read the weights on other queues. */
    return dlp_private_wait(context);
}

static dlp_status check_options(const dlp_context *context, const dlp_model_options *options) {
    REQUIRE_POINTER(context);
    TRY(CHECK_RESERVED(options));
    if (options->precision != DLP_PRECISION_FP32 && options->precision != DLP_PRECISION_FP16)
        return INVALID("precision %" PRId32 " is not a dlp_precision", (int32_t)options->precision);
    if ((uint32_t)options->algorithm > DLP_CONV_WINOGRAD)
        return INVALID("algorithm %" PRId32 " is not a dlp_conv_algorithm", (int32_t)options->algorithm);
    return dlpi_refuse_recording(context);
}

dlp_status dlpi_model_create(dlp_context *context, const dlp_model_options *options, model_importer *import,
                             void *source, dlp_model **model) {
    REQUIRE_POINTER(model);
    *model = NULL;
    const dlp_model_options defaults = {0};
    options = options ? options : &defaults;
    TRY(check_options(context, options));
    dlp_model *made = calloc(1, sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("the model");
    made->holders = 1;
    made->ir.options = *options;
    const dlp_status status = load(made, context, import, source);
    made->ir.options.overridden_weights = NULL; /* they were the caller's */
    if (status == DLP_OK)
        *model = made;
    else
        dlp_model_release(made);
    return status;
}

void dlpi_model_drop(dlp_model *model) {
    if (--model->holders > 0)
        return;
    dlpi_ir_free(&model->ir);
    if (model->anchor)
        dlp_private_trim(dlp_buffer_context(model->anchor));
    dlp_buffer_release(model->anchor);
    free(model);
}

void dlp_model_release(dlp_model *model) {
    if (!model)
        return;
    dlpi_session_close(model->session);
    dlpi_model_drop(model);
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

dlp_session *dlp_model_session(dlp_model *model) {
    return model ? model->session : NULL;
}
