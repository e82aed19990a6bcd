#include "bench/elementwise.h"

dlp_status call_unary(dlp_context *context, const dlp_tensor *input, const void *params, dlp_tensor *output) {
    return dlp_unary(context, input, *(const dlp_op *)params, output);
}

dlp_status call_binary(dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *output) {
    dlp_tensor halves[2];
    dlp_status status = dlp_split_view(input, &(dlp_split_params){.count = 2}, halves);
    return status ? status : dlp_binary(context, &halves[0], &halves[1], *(const dlp_op *)params, output);
}

dlp_status call_activate(dlp_context *context, const dlp_tensor *input, const void *params,
                         dlp_tensor *output) {
    return dlp_activate(context, input, *(const dlp_activation *)params, output);
}

dlp_status call_cast(dlp_context *context, const dlp_tensor *input, const void *params, dlp_tensor *output) {
    return dlp_cast(context, input, *(const dlp_dtype *)params, output);
}

dlp_status call_scale_and_shift(dlp_context *context, const dlp_tensor *input, const void *params,
                                dlp_tensor *output) {
    int32_t axis = *(const int32_t *)params;
    dlp_shape shape = {input->shape.rank - axis, {input->shape.dims[axis], 1, 1, 1}};
    dlp_tensor inputs[3] = {*input};
    dlp_status status = dlp_tensor_view(input->buffer, 0, input->dtype, shape, NULL, &inputs[1]);
    inputs[2] = inputs[1];
    inputs[2].offset += dlp_tensor_bytes(&inputs[1]);

    dlp_expression e = {0};
    dlp_term x = dlp_term_input(&e, 0);
    dlp_term scaled = dlp_term_binary(&e, DLP_OP_MUL, x, dlp_term_input(&e, 1));
    dlp_term shifted = dlp_term_binary(&e, DLP_OP_ADD, scaled, dlp_term_input(&e, 2));
    dlp_term_activate(&e, shifted, (dlp_activation){.kind = DLP_RELU});
    return status ? status : dlp_evaluate(context, inputs, 3, &e, output);
}

dlp_status call_embedding(dlp_context *context, const dlp_tensor *input, const void *params,
                          dlp_tensor *output) {
    (void)params;
    int64_t rows = input->shape.dims[0];
    dlp_tensor indices = {0};
    void *data = NULL;
    dlp_status status = dlp_tensor_create(context, DLP_INT64, DLP_SHAPE(rows), NULL, &indices);
    if (!status)
        status = dlp_buffer_map(indices.buffer, DLP_MAP_OVERWRITE, &data);
    for (int64_t i = 0; !status && i < rows; i++)
        ((int64_t *)data)[i] = i * 2654435761 % rows; /* a prime */
    if (!status)
        status = dlp_buffer_unmap(indices.buffer);
    if (!status)
        status = dlp_gather(context, input, &indices, &(dlp_gather_params){0}, output);
    dlp_tensor_release(&indices);
    return status;
}
