#include "model/precision.h"

#include "message.h"
#include "model/pieces.h"

#include <float.h>
#include <math.h>

#define FLOAT16_LARGEST 65504.0F

dlp_dtype fed_dtype(const model_session *session, int32_t index) {
    const dlp_port *port = &session->info->inputs[index];
    return port->suits_float16 ? DLP_FLOAT16 : port->dtype;
}

static dlp_context *host_of(const model_session *session) {
    return session->host ? session->host : session->converter;
}

static bool move_to_host(model_session *session, dlp_tensor *tensor) {
    return session->host || ((session->converter || open_context("cpu", &session->converter)) &&
                             move_tensor(session->converter, tensor));
}

static bool cast(const model_session *session, dlp_dtype dtype, dlp_tensor *tensor) {
    dlp_tensor result = {0};
    const bool good = ok(dlp_cast(host_of(session), tensor, dtype, &result));
    dlp_tensor_release(tensor);
    *tensor = result;
    return good;
}

/* For a dense float32 tensor on the host. A NaN does not fit. */
static bool check_range(const dlp_tensor *tensor, float largest, bool *fits) {
    void *data = NULL;
    *fits = true;
    if (!ok(dlp_buffer_map(tensor->buffer, DLP_MAP_READ, &data)))
        return false;
    const int64_t count = dlp_shape_total_size(tensor->shape);
    for (int64_t i = 0; i < count; i++)
        *fits &= fabsf(((const float *)data)[i]) <= largest;
    return ok(dlp_buffer_unmap(tensor->buffer));
}

bool narrow_input(model_session *session, int32_t index) {
    dlp_tensor *input = &session->inputs[index];
    bool fits = false;
    if (input->dtype != DLP_FLOAT32 || !session->info->inputs[index].suits_float16)
        return true;
    return move_to_host(session, input) && check_range(input, FLOAT16_LARGEST, &fits) &&
           (!fits || cast(session, DLP_FLOAT16, input)) && move_tensor(session->context, input);
}

bool widen_outputs(model_session *session) {
    if (!session->is_float16)
        return true;
    for (int32_t i = 0; i < session->info->output_count; i++) {
        const dlp_port *port = &session->info->outputs[i];
        dlp_tensor *output = &session->outputs[i];
        const dlp_dtype dtype =
            port->dtype == DLP_FLOAT32 && output->dtype == DLP_FLOAT16 ? DLP_FLOAT32 : output->dtype;
        bool is_finite = true;
        if (!move_to_host(session, output) ||
            (output->dtype == DLP_FLOAT16 && !cast(session, DLP_FLOAT32, output)) ||
            (output->dtype == DLP_FLOAT32 && !check_range(output, FLT_MAX, &is_finite)) ||
            (dtype == DLP_FLOAT16 && !cast(session, DLP_FLOAT16, output)))
            return false;
        if (!is_finite)
            say("output '%s' holds infinities or NaNs; if fp32 gives none, the model needs more range than "
                "fp16 has",
                port->name);
    }
    session->context = host_of(session);
    return true;
}
