#include "support/reductions.h"

#include "support/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The expression may change `params`, a copy, and then makes the call. */
#define OPERATOR(name, kind, ...)                                                                            \
    static dlp_status run_##name(dlp_context *context, const dlp_tensor *in, const void *given,              \
                                 dlp_tensor *out) {                                                          \
        dlp_##kind##_params params = *(const dlp_##kind##_params *)given;                                    \
        return __VA_ARGS__;                                                                                  \
    }                                                                                                        \
    static dlp_status shape_##name(const dlp_shape *in, const void *params, dlp_shape *out) {                \
        return dlp_##kind##_shape(*in, params, out);                                                         \
    }                                                                                                        \
    const test_operator name##_operator = {run_##name, shape_##name, NULL}

#define CALL(kind) dlp_##kind(context, in, &params, out)

OPERATOR(reduce, reduce, CALL(reduce));
OPERATOR(arg_max, arg_max, CALL(arg_max));
OPERATOR(cumsum, cumsum, CALL(cumsum));
OPERATOR(top_k, top_k, dlp_top_k(context, in, &params, &out[0], &out[1]));
OPERATOR(softmax, softmax, CALL(softmax));
OPERATOR(layer_norm, layer_norm, params.scale = &in[1], params.bias = &in[2], params.mean = &out[1],
         params.inverse_deviation = &out[2], CALL(layer_norm));
OPERATOR(rms_norm, rms_norm, params.scale = &in[1], CALL(rms_norm));
OPERATOR(group_norm, group_norm, params.scale = &in[1], params.bias = &in[2], CALL(group_norm));
OPERATOR(pool, pool, CALL(pool));
OPERATOR(pool_indices, pool, params.indices = &out[1], CALL(pool));

static dlp_status run_batch_norm(dlp_context *context, const dlp_tensor *in, const void *given,
                                 dlp_tensor *out) {
    const dlp_batch_norm_params params = {&in[3], &in[4], &in[1], &in[2],
                                          ((const dlp_batch_norm_params *)given)->epsilon};
    return CALL(batch_norm);
}

static dlp_status shape_batch_norm(const dlp_shape *in, const void *params, dlp_shape *out) {
    (void)params;
    const dlp_tensor list = {.shape = DLP_SHAPE(in->rank > 1 ? in->dims[1] : 1)};
    return dlp_batch_norm_shape(*in, &(dlp_batch_norm_params){.mean = &list, .variance = &list}, out);
}

const test_operator batch_norm_operator = {run_batch_norm, shape_batch_norm, NULL};

static dlp_tensor recorded_input(dlp_context *context, dlp_shape shape, int64_t number) {
    const int64_t count = dlp_shape_total_size(shape);
    double *values = (double *)allocate_bytes(count * (int64_t)sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)((i * i * 7 + i * 31 + number * 17) % 251 - (number == 0 ? 125 : -32)) / 64;
    const dlp_tensor tensor = tensor_of(context, DLP_FLOAT32, shape, values);
    free(values);
    return tensor;
}

static void expect_line(const char *name, int32_t number, dlp_tensor *output) {
    static char line[16384];
    static double wanted[1024];
    char start[128];
    const int length = snprintf(start, sizeof start, "%s, output %" PRId32 " %s:", name, number,
                                dlp_shape_print(output->shape).text);
    FILE *file = fopen(CASES_DIR "/reductions.txt", "r");
    EXPECT(file, "cases/reductions.txt is missing");
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, start, (size_t)length) == 0;
    fclose(file);
    EXPECT(found, "no line starts with \"%s\"", start);
    int64_t count = 0;
    for (char *at = line + length; *at == ' ' && count < COUNT_OF(wanted);)
        wanted[count++] = strtod(at, &at);
    expect_numbers(HERE, output, wanted, count, (tolerance){2e-6, 2e-6});
}

void expect_as_recorded(int32_t target, const char *name, const test_job *job, const dlp_shape *shapes) {
    dlp_tensor inputs[MAX_OPERANDS] = {0};
    dlp_tensor outputs[MAX_OPERANDS] = {0};
    forget_case();
    describe_case("%s on %s", name, target_at(target)->name);
    for (int32_t i = 0; i < job->input_count; i++)
        inputs[i] = recorded_input(target_context(target), shapes[i], i);
    EXPECT_OK(job->op->run(target_context(target), inputs, job->params, outputs));
    for (int32_t i = 0; i < job->output_count; i++)
        expect_line(name, i, &outputs[i]);
    for (int32_t i = 0; i < job->input_count; i++)
        dlp_tensor_release(&inputs[i]);
}
