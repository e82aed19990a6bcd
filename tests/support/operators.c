#include "support/operators.h"

static dlp_status copy_run(dlp_context *context, const dlp_tensor *input, const void *params,
                           dlp_tensor *output) {
    (void)params;
    return dlp_copy(context, input, output);
}

static dlp_status copy_shape(const dlp_shape *input, const void *params, dlp_shape *output) {
    (void)params;
    *output = *input;
    return DLP_OK;
}

const test_operator copy_operator = {copy_run, copy_shape, NULL};

/* clang-format off */
#define RUN_AND_SHAPE(name)                                                                                  \
    static dlp_status name##_run(dlp_context *context, const dlp_tensor *input, const void *params,          \
                                 dlp_tensor *outputs) {                                                      \
        return dlp_##name(context, input, params, outputs);                                                  \
    }                                                                                                        \
    static dlp_status name##_shape(const dlp_shape *input, const void *params, dlp_shape *outputs) {         \
        return dlp_##name##_shape(*input, params, outputs);                                                  \
    }

#define OPERATOR(name)                                                                                       \
    RUN_AND_SHAPE(name)                                                                                      \
    const test_operator name##_operator = {name##_run, name##_shape, NULL}

#define OPERATOR_WITH_VIEW(name)                                                                             \
    RUN_AND_SHAPE(name)                                                                                      \
    static dlp_status name##_view(const dlp_tensor *input, const void *params, dlp_tensor *views) {          \
        return dlp_##name##_view(input, params, views);                                                      \
    }                                                                                                        \
    const test_operator name##_operator = {name##_run, name##_shape, name##_view}
/* clang-format on */

OPERATOR(chain);
OPERATOR(depth_to_space);
OPERATOR(pad);
OPERATOR(resize);
OPERATOR(resize_axes);
OPERATOR(space_to_depth);
OPERATOR(tile);
OPERATOR_WITH_VIEW(broadcast);
OPERATOR_WITH_VIEW(crop);
OPERATOR_WITH_VIEW(flip);
OPERATOR_WITH_VIEW(permute);
OPERATOR_WITH_VIEW(slice);
OPERATOR_WITH_VIEW(split);
OPERATOR_WITH_VIEW(split_sizes);

static dlp_status concat_run(dlp_context *context, const dlp_tensor *inputs, const void *params,
                             dlp_tensor *output) {
    return dlp_concat(context, inputs, params, output);
}

static dlp_status concat_shape(const dlp_shape *inputs, const void *params, dlp_shape *output) {
    return dlp_concat_shape(inputs, params, output);
}

const test_operator concat_operator = {concat_run, concat_shape, NULL};
