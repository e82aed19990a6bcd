#include "bench/reductions.h"

dlp_status call_reduce(dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *outputs) {
    return dlp_reduce(context, input, params, outputs);
}

dlp_status call_arg_max(dlp_context *context, const dlp_tensor *input, const void *params,
                        dlp_tensor *outputs) {
    return dlp_arg_max(context, input, params, outputs);
}

dlp_status call_cumsum(dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *outputs) {
    return dlp_cumsum(context, input, params, outputs);
}

dlp_status call_softmax(dlp_context *context, const dlp_tensor *input, const void *params,
                        dlp_tensor *outputs) {
    return dlp_softmax(context, input, params, outputs);
}

dlp_status call_group_norm(dlp_context *context, const dlp_tensor *input, const void *params,
                           dlp_tensor *outputs) {
    return dlp_group_norm(context, input, params, outputs);
}

dlp_status call_pool(dlp_context *context, const dlp_tensor *input, const void *params, dlp_tensor *outputs) {
    return dlp_pool(context, input, params, outputs);
}

dlp_status call_top_k(dlp_context *context, const dlp_tensor *input, const void *params,
                      dlp_tensor *outputs) {
    return dlp_top_k(context, input, params, &outputs[0], &outputs[1]);
}

dlp_status call_layer_norm(dlp_context *context, const dlp_tensor *input, const void *params,
                           dlp_tensor *outputs) {
    (void)params;
    dlp_tensor row;
    const dlp_shape shape = DLP_SHAPE(input->shape.dims[input->shape.rank - 1]);
    const dlp_status status = dlp_tensor_view(input->buffer, input->offset, input->dtype, shape, NULL, &row);
    return status ? status
                  : dlp_layer_norm(context, input, &(dlp_layer_norm_params){.scale = &row, .bias = &row},
                                   outputs);
}

/* Calls through NCHW views. `shape` is the output's. */
static dlp_status call_nhwc(operator_call *call, dlp_context *context, const dlp_tensor *input,
                            const void *params, dlp_shape shape, dlp_tensor *output) {
    const dlp_permute_params channels_first = {DLP_INTS(0, 3, 1, 2)};
    dlp_tensor from;
    dlp_tensor to;
    dlp_status status =
        output->buffer ? DLP_OK : dlp_tensor_create(context, input->dtype, shape, NULL, output);
    status = status ? status : dlp_permute_view(input, &channels_first, &from);
    status = status ? status : dlp_permute_view(output, &channels_first, &to);
    return status ? status : call(context, &from, params, &to);
}

dlp_status call_group_norm_nhwc(dlp_context *context, const dlp_tensor *input, const void *params,
                                dlp_tensor *outputs) {
    return call_nhwc(call_group_norm, context, input, params, input->shape, outputs);
}

dlp_status call_pool_nhwc(dlp_context *context, const dlp_tensor *input, const void *params,
                          dlp_tensor *outputs) {
    const int64_t *in = input->shape.dims;
    dlp_shape shape = {0};
    const dlp_status status = dlp_pool_shape(DLP_SHAPE(in[0], in[3], in[1], in[2]), params, &shape);
    const int64_t *out = shape.dims;
    return status ? status
                  : call_nhwc(call_pool, context, input, params, DLP_SHAPE(out[0], out[2], out[3], out[1]),
                              outputs);
}
