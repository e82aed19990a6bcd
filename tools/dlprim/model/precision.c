#include "model/precision.h"

#include "message.h"
#include "model/pieces.h"

#include <math.h>

#define FLOAT16_LARGEST 65504.0F
#define LEAST_ORDINARY 0x1p-7F

dlp_dtype fed_dtype(const model_session *session, int32_t index, const dlp_preprocess_params *params) {
    const dlp_port *port = &session->info->inputs[index];
    bool fits = port->suits_float16;
    for (int32_t i = 0; i < 3; i++) {
        const float std = params->std[i] != 0 ? fabsf(params->std[i]) : 1;
        const float span = (params->scale != 0 ? UINT8_MAX * fabsf(params->scale) : 1) / std;
        fits &= span >= LEAST_ORDINARY && span + fabsf(params->mean[i]) / std <= FLOAT16_LARGEST;
    }
    return fits ? DLP_FLOAT16 : port->dtype;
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
static bool check_range(const dlp_tensor *tensor, bool *fits) {
    void *data = NULL;
    if (!ok(dlp_buffer_map(tensor->buffer, DLP_MAP_READ, &data)))
        return false;
    const int64_t count = dlp_shape_total_size(tensor->shape);
    bool has_huge = false;
    bool has_ordinary = false;
    for (int64_t i = 0; i < count; i++) {
        const float size = fabsf(((const float *)data)[i]);
        has_huge |= !(size <= FLOAT16_LARGEST);
        has_ordinary |= size >= LEAST_ORDINARY;
    }
    *fits = has_ordinary && !has_huge;
    return ok(dlp_buffer_unmap(tensor->buffer));
}

bool narrow_input(model_session *session, int32_t index) {
    dlp_tensor *input = &session->inputs[index];
    bool fits = false;
    if (input->dtype != DLP_FLOAT32 || !session->info->inputs[index].suits_float16)
        return true;
    return move_to_host(session, input) && check_range(input, &fits) &&
           (!fits || cast(session, DLP_FLOAT16, input)) && move_tensor(session->context, input);
}

bool widen_outputs(model_session *session) {
    if (!session->is_float16)
        return true;
    for (int32_t i = 0; i < session->info->output_count; i++) {
        dlp_tensor *output = &session->outputs[i];
        const bool is_narrowed =
            session->info->outputs[i].dtype == DLP_FLOAT32 && output->dtype == DLP_FLOAT16;
        if (!move_to_host(session, output) || (is_narrowed && !cast(session, DLP_FLOAT32, output)))
            return false;
    }
    session->context = host_of(session);
    return true;
}

bool download_floats(dlp_context *context, const dlp_tensor *tensor, float *values) {
    dlp_tensor converted = {0};
    const bool is_float = tensor->dtype == DLP_FLOAT32;
    const dlp_tensor *floats = is_float ? tensor : &converted;
    const bool good = (is_float || ok(dlp_cast(context, tensor, DLP_FLOAT32, &converted))) &&
                      ok(dlp_tensor_download(floats, values, dlp_tensor_bytes(floats)));
    dlp_tensor_release(&converted);
    return good;
}
