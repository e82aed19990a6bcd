#include "bench/arithmetic.h"

#include "message.h"
#include "operation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WARM_UP_MS 20.0
#define CEILING_MS 2.0
#define CEILING_RUNS 30
/* A prime, so that the sample meets every lane of a vector. */
#define SAMPLE_STEP 13
/* A sixteenth of the smallest product, so one that is missing still shows. */
#define WINOGRAD_TOLERANCE 0x1p-10F
#define BLOCK_SIZE 32

bool measure_ceiling(dlp_context *context, double *gflops) {
    int64_t rounds = 64;
    double least_ms = INFINITY;
    *gflops = 0;
    for (int32_t run = 0; run < CEILING_RUNS; run++) {
        double flops = 0;
        const double start = now_ms();
        if (!ok(dlp_multiply_adds(context, rounds, &flops)) || !ok(dlp_finish(context)))
            return false;
        const double ms = now_ms() - start;
        *gflops = fmax(*gflops, flops / ms * 1e-6);
        /* The work grows until it outweighs the cost of a call, which a busy machine makes long. */
        least_ms = fmin(least_ms, ms);
        rounds *= ms < CEILING_MS + 8 * least_ms && rounds < (1 << 24) ? 2 : 1;
    }
    return true;
}

typedef struct layer {
    const layer_case *spec;
    dlp_tensor input, weights, bias, scales, output;
    dlp_quantized_layer quantized;
    int64_t groups;
    dlp_weights *packed;
} layer;

/* Eighths, which float16 holds and sums in short runs exactly, as float32 does in long ones, so every direct
 * sum must give the same bits. Bytes have any value. */
static bool create_operand(dlp_context *context, dlp_dtype dtype, dlp_shape shape, uint32_t seed,
                           dlp_tensor *tensor) {
    static const uint16_t halves[] = {0x3000, 0x3400, 0x3600, 0x3800, 0xB000, 0xB400, 0xB600, 0xB800};
    static const float floats[] = {0.125F, 0.25F, 0.375F, 0.5F, -0.125F, -0.25F, -0.375F, -0.5F};
    void *data = NULL;
    if (!ok(dlp_tensor_create(context, dtype, shape, NULL, tensor)) ||
        !ok(dlp_buffer_map(tensor->buffer, DLP_MAP_OVERWRITE, &data)))
        return false;
    for (int64_t i = 0, count = dlp_shape_total_size(shape); i < count; i++) {
        seed = seed * 1664525U + 1013904223U;
        if (dlp_dtype_size(dtype) == 1)
            ((uint8_t *)data)[i] = (uint8_t)(seed >> 24);
        else if (dtype == DLP_FLOAT16)
            ((uint16_t *)data)[i] = halves[seed >> 29];
        else
            ((float *)data)[i] = floats[seed >> 29];
    }
    return ok(dlp_buffer_unmap(tensor->buffer));
}

/* The axis of the weights that gives the output's last axis. */
static int32_t column_axis(const layer_case *spec) {
    return spec->stride ? spec->transposed : spec->weights.rank - 1 - spec->transposed;
}

/* The products that make one output, or that one input of a transposed convolution makes. */
static int64_t depth_of(const layer_case *spec) {
    return spec->stride ? dlp_shape_size_no_batch(spec->weights) : spec->input.dims[spec->input.rank - 1];
}

static const dlp_quantized_layer *quantization_of(const layer *of) {
    return of->weights.dtype == DLP_INT8 ? &of->quantized : NULL;
}

static bool quantize_layer(dlp_context *context, layer *of) {
    const layer_case *spec = of->spec;
    if (spec->is_4_bit) {
        of->quantized.weights =
            (dlp_quantization){.scales = &of->scales, .axis = 1, .block_size = BLOCK_SIZE, .is_4_bit = true};
        return create_operand(context, DLP_FLOAT32,
                              DLP_SHAPE(spec->weights.dims[0], depth_of(spec) / BLOCK_SIZE), 4, &of->scales);
    }
    /* Few outputs saturate at this scale. */
    of->quantized =
        (dlp_quantized_layer){.input = {.scale = 0x1p-7F, .zero_point = 128},
                              .weights.scale = 0x1p-7F,
                              .output = {DLP_UINT8, sqrtf((float)depth_of(spec)) / 128, .zero_point = 128}};
    return true;
}

static bool create_layer(dlp_context *context, const layer_case *spec, layer *made) {
    made->spec = spec;
    made->groups = spec->groups;
    const bool is_integer = spec->dtype == DLP_UINT8;
    const bool is_quantized = is_integer || spec->is_4_bit;
    return create_operand(context, spec->dtype, spec->input, 1, &made->input) &&
           create_operand(context, is_quantized ? DLP_INT8 : spec->dtype, spec->weights, 2, &made->weights) &&
           create_operand(context, is_integer ? DLP_FLOAT32 : spec->dtype,
                          DLP_SHAPE(spec->weights.dims[column_axis(spec)]), 3, &made->bias) &&
           (!is_quantized || quantize_layer(context, made));
}

static void release_layer(layer *made) {
    dlp_tensor_release(&made->input);
    dlp_tensor_release(&made->weights);
    dlp_tensor_release(&made->bias);
    dlp_tensor_release(&made->scales);
    dlp_tensor_release(&made->output);
    dlp_weights_release(made->packed);
}

static dlp_conv_params conv_params(const layer *of) {
    const layer_case *spec = of->spec;
    const int64_t pad = spec->transposed ? 0 : spec->weights.dims[2] / 2;
    return (dlp_conv_params){.strides = DLP_INTS(spec->stride, spec->stride),
                             .pad_before = DLP_INTS(pad, pad),
                             .pad_after = DLP_INTS(pad, pad),
                             .groups = of->groups,
                             .layout = DLP_NHWC,
                             .transposed = spec->transposed,
                             .half_arithmetic = true,
                             .epilogue = {.bias = &of->bias, .activation.kind = DLP_RELU},
                             .quantized = quantization_of(of)};
}

static dlp_matmul_params matmul_params(const layer *of) {
    return (dlp_matmul_params){
        .transpose_b = of->spec->transposed, .half_arithmetic = true, .quantized = quantization_of(of)};
}

static dlp_status call_layer(dlp_context *context, const dlp_tensor *input, const void *user,
                             dlp_tensor *output) {
    const layer *of = user;
    const dlp_conv_params conv = conv_params(of);
    const dlp_matmul_params matmul = matmul_params(of);
    if (of->spec->stride)
        return of->packed ? dlp_conv_packed(context, input, of->packed, &conv, output)
                          : dlp_conv(context, input, &of->weights, &conv, output);
    return of->packed ? dlp_matmul_packed(context, input, of->packed, &matmul, output)
                      : dlp_matmul(context, input, &of->weights, &matmul, output);
}

static bool pack(dlp_context *context, layer *of) {
    const dlp_conv_params conv = conv_params(of);
    const dlp_matmul_params matmul = matmul_params(of);
    return ok(of->spec->stride ? dlp_conv_pack(context, &of->weights, &conv, &of->packed)
                               : dlp_matmul_pack(context, &of->weights, &matmul, &of->packed));
}

static void take_sample(dlp_tensor *tensor, int32_t axis) {
    tensor->shape.dims[axis] = (tensor->shape.dims[axis] + SAMPLE_STEP - 1) / SAMPLE_STEP;
    tensor->strides[axis] *= SAMPLE_STEP;
}

static bool solve_sample(dlp_context *reference, layer *sample) {
    take_sample(&sample->weights, column_axis(sample->spec));
    take_sample(&sample->bias, 0);
    if (sample->scales.buffer)
        take_sample(&sample->scales, 0);
    if (sample->groups > 1) {
        take_sample(&sample->input, sample->input.shape.rank - 1);
        sample->groups = sample->bias.shape.dims[0];
    }
    return ok(call_layer(reference, &sample->input, sample, &sample->output));
}

static float value_of(const void *element, int64_t width) {
    if (width == sizeof(float))
        return *(const float *)element;
    const uint16_t bits = *(const uint16_t *)element;
    const int32_t exponent = bits >> 10 & 31;
    const float size =
        exponent ? ldexpf((float)(1024 + (bits & 1023)), exponent - 25) : ldexpf((float)(bits & 1023), -24);
    return bits >> 15 ? -size : size;
}

static bool is_same(const void *got, const void *wanted, int64_t width, bool may_round) {
    if (memcmp(got, wanted, (size_t)width) == 0)
        return true;
    /* So small an error can still tip a float16 over to its neighbour. */
    const float step = width == 2 ? 0x1p-10F * fabsf(value_of(wanted, width)) : 0;
    return may_round && fabsf(value_of(got, width) - value_of(wanted, width)) <= WINOGRAD_TOLERANCE + step;
}

static bool compare(const dlp_tensor *output, const dlp_tensor *answer, const char *kernel, bool *correct) {
    const bool may_round = strstr(kernel, "winograd") != NULL;
    const int64_t width = dlp_dtype_size(output->dtype);
    const int64_t columns = output->shape.dims[output->shape.rank - 1];
    const int64_t sampled = answer->shape.dims[answer->shape.rank - 1];
    uint8_t *got = allocate(dlp_tensor_bytes(output), 1);
    uint8_t *wanted = got ? allocate(dlp_tensor_bytes(answer), 1) : NULL;
    const bool good = wanted && ok(dlp_tensor_download(output, got, dlp_tensor_bytes(output))) &&
                      ok(dlp_tensor_download(answer, wanted, dlp_tensor_bytes(answer)));
    *correct = good;
    for (int64_t i = 0, count = dlp_shape_total_size(answer->shape); *correct && i < count; i++)
        *correct = is_same(got + (i / sampled * columns + i % sampled * SAMPLE_STEP) * width,
                           wanted + i * width, width, may_round);
    free(got);
    free(wanted);
    return good;
}

static void count_work(const layer *done, arithmetic *result) {
    const layer_case *spec = done->spec;
    const dlp_tensor *counted = spec->stride && spec->transposed ? &done->input : &done->output;
    result->flops = 2.0 * (double)dlp_shape_total_size(counted->shape) * (double)depth_of(spec);
    result->moved_bytes = dlp_tensor_bytes(&done->input) + dlp_tensor_bytes(&done->weights) +
                          dlp_tensor_bytes(&done->output) +
                          (done->scales.buffer ? dlp_tensor_bytes(&done->scales) : 0);
}

bool measure_arithmetic(dlp_context *context, dlp_context *reference, const layer_case *spec, int32_t repeat,
                        arithmetic *result) {
    *result = (arithmetic){.spec = spec, .device = dlp_context_device(context)};
    layer timed = {0};
    layer sample = {0};
    bool good = create_layer(context, spec, &timed) && (!spec->packed || pack(context, &timed)) &&
                time_operation(context, &(operation){call_layer, &timed, 1}, &timed.input, &timed.output,
                               WARM_UP_MS, repeat, &result->median_ms);
    result->kernel = dlp_context_stats(context).last_kernel;
    good = good && create_layer(reference, spec, &sample) && solve_sample(reference, &sample) &&
           compare(&timed.output, &sample.output, result->kernel, &result->correct);
    if (good)
        count_work(&timed, result);
    release_layer(&timed);
    release_layer(&sample);
    return good;
}
