/* Packs weights into panels. Every back end reads the same layout, so the host does it and no kernel is
 * compiled. */
#include "ops/weights.h"

#include "base/error.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/quantized_weights.h"

#include <dlprim/expression.h>

#include <stdlib.h>
#include <string.h>

#define PREFETCH_DISTANCE 128

weight_axis dlpi_tensor_axis(const dlp_tensor *tensor, int32_t axis) {
    const int64_t size = tensor->shape.dims[axis];
    const bool taken = size > 1 && dlpi_shape_elements(&tensor->shape) > 0;
    return (weight_axis){size, taken ? tensor->strides[axis] * dlp_dtype_size(tensor->dtype) : 0};
}

dlp_weights dlpi_weights_of_one(weight_role role) {
    const weight_axis unit = {1, 0};
    dlp_weights weights = {.role = role, .taps = {unit, unit, unit}, .channels = unit, .columns = unit};
    for (int32_t i = 0; i < GEMM_MAX_BATCH_RANK; i++)
        weights.batches[i] = unit;
    return weights;
}

static dlp_status borrow(const dlp_context *context, const given_weights *given, dlp_weights *weights) {
    const dlp_tensor *tensor = given->values;
    *weights = dlpi_weights_of_one(given->role);
    TRY(dlpi_accept_input(context, tensor, &weights->source));
    if (tensor->dtype != DLP_FLOAT32 && tensor->dtype != DLP_FLOAT16)
        return FAIL(DLP_UNSUPPORTED,
                    "it is %s, not float32 or float16, and the parameters have no `quantized`",
                    dlp_dtype_name(tensor->dtype));
    return given->find_axes(tensor, given->params, weights);
}

dlp_status dlpi_weights_take(dlp_context *context, const given_weights *given, dlp_weights *weights) {
    return given->quantized ? dlpi_submit_packing(context, given, weights) : borrow(context, given, weights);
}

void dlpi_weights_drop(dlp_weights *weights) {
    if (weights->packed)
        dlp_tensor_release(&weights->source.tensor);
}

bool dlpi_stack_axes(weight_axis *axes, int32_t count, int64_t *bytes) {
    for (int32_t i = count - 1; i >= 0; i--) {
        axes[i].stride = axes[i].size > 1 ? *bytes : 0;
        if (__builtin_mul_overflow(*bytes, axes[i].size, bytes))
            return false;
    }
    return true;
}

/* The order is batches, panels, taps, channels and then a panel's columns. */
static bool lay_out(dlp_weights *weights, int64_t *bytes) {
    weight_axis panels = {ceil_div(weights->columns.size, PANEL_COLUMNS), 0};
    weights->columns.stride = dlp_dtype_size(weights->source.tensor.dtype);
    *bytes = PANEL_COLUMNS * weights->columns.stride;
    const int64_t line = *bytes;
    const bool fits =
        dlpi_stack_axes(&weights->channels, 1, bytes) && dlpi_stack_axes(weights->taps, WINDOW_AXES, bytes) &&
        dlpi_stack_axes(&panels, 1, bytes) && dlpi_stack_axes(weights->batches, GEMM_MAX_BATCH_RANK, bytes);
    weights->channels.stride = line;
    weights->panel_stride = panels.stride;
    return fits;
}

static int64_t count_places(const weight_axis *axes, int32_t count) {
    int64_t places = 1;
    for (int32_t i = 0; i < count; i++)
        places *= axes[i].size;
    return places;
}

static int64_t offset_of(const weight_axis *axes, int32_t count, int64_t place) {
    int64_t offset = 0;
    for (int32_t i = count - 1; i >= 0; place /= axes[i--].size)
        offset += place % axes[i].size * axes[i].stride;
    return offset;
}

/* The original, and where its packed copy goes. */
typedef struct packing {
    const dlp_weights *weights, *packed;
    const uint8_t *from;
    uint8_t *to;
} packing;

/* `width` is a constant. */
static inline __attribute__((always_inline)) void pack_lines(const dlp_weights *weights, const uint8_t *from,
                                                             int64_t channels, int64_t columns, uint8_t *to,
                                                             size_t width) {
    const int64_t stride = weights->columns.stride;
    const int64_t line_stride = weights->channels.stride;
    for (int64_t c = 0; c < channels; c++, to += PANEL_COLUMNS * width) {
        const uint8_t *line = from + c * line_stride;
        if (columns < PANEL_COLUMNS) {
            memset(to, 0, PANEL_COLUMNS * width);
            for (int64_t i = 0; i < columns; i++)
                memcpy(to + (size_t)i * width, line + i * stride, width);
        } else if (stride == (int64_t)width) {
            /* Lines lie too far apart for a processor to foresee that later panels will go on along them. */
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie outside the weights */
            __builtin_prefetch((const void *)((uintptr_t)line + PREFETCH_DISTANCE), 0, 2);
            memcpy(to, line, PANEL_COLUMNS * width);
        } else {
            /* Nothing is stored until all is read, so the compiler can gather into vectors. */
            uint8_t gathered[PANEL_COLUMNS * sizeof(float)];
#pragma GCC unroll 16
            for (int64_t i = 0; i < PANEL_COLUMNS; i++)
                memcpy(gathered + (size_t)i * width, line + i * stride, width);
            memcpy(to, gathered, PANEL_COLUMNS * width);
        }
    }
}

/* Some channels of one panel, at every tap. Returns the bytes that it has read. */
static int64_t pack_panel(const packing *job, int64_t batch, int64_t column, int64_t channel,
                          int64_t channels) {
    const dlp_weights *weights = job->weights;
    const dlp_weights *packed = job->packed;
    const int64_t columns = min_i64(weights->columns.size - column, PANEL_COLUMNS);
    const int64_t taps = count_places(weights->taps, WINDOW_AXES);
    const uint8_t *from = job->from + offset_of(weights->batches, GEMM_MAX_BATCH_RANK, batch) +
                          column * weights->columns.stride + channel * weights->channels.stride;
    uint8_t *to = job->to + offset_of(packed->batches, GEMM_MAX_BATCH_RANK, batch) +
                  column / PANEL_COLUMNS * packed->panel_stride + channel * packed->channels.stride;
    for (int64_t tap = 0; tap < taps; tap++) {
        const uint8_t *lines = from + offset_of(weights->taps, WINDOW_AXES, tap);
        uint8_t *packed_lines = to + offset_of(packed->taps, WINDOW_AXES, tap);
        if (weights->source.tensor.dtype == DLP_FLOAT16)
            pack_lines(weights, lines, channels, columns, packed_lines, 2);
        else
            pack_lines(weights, lines, channels, columns, packed_lines, 4);
    }
    return taps * channels * columns * packed->columns.stride;
}

/* The original is read from its start to its end, a stretch at a time, whichever of its axes is the outer. */
static void pack_values(const packing *job) {
    const dlp_weights *weights = job->weights;
    const dlp_buffer *source = weights->source.tensor.buffer;
    const int64_t line_bytes = abs_i64(weights->channels.stride);
    const int64_t step = line_bytes > abs_i64(weights->columns.stride)
                             ? ceil_div(WEIGHT_STRETCH_BYTES, line_bytes)
                             : weights->channels.size;
    int64_t unreported = 0;
    for (int64_t batch = 0; batch < count_places(weights->batches, GEMM_MAX_BATCH_RANK); batch++)
        for (int64_t channel = 0; channel < weights->channels.size; channel += step)
            for (int64_t column = 0; column < weights->columns.size; column += PANEL_COLUMNS) {
                unreported +=
                    pack_panel(job, batch, column, channel, min_i64(step, weights->channels.size - channel));
                const bool ends_stretch =
                    step == weights->channels.size || column + PANEL_COLUMNS >= weights->columns.size;
                if (source->on_read && ends_stretch && unreported >= WEIGHT_STRETCH_BYTES) {
                    source->on_read(source->owner);
                    unreported = 0;
                }
            }
}

static dlp_status pack_into(const dlp_weights *weights, const uint8_t *from, const dlp_weights *packed) {
    dlp_buffer *buffer = packed->source.tensor.buffer;
    void *to = NULL;
    TRY(dlp_buffer_map(buffer, DLP_MAP_OVERWRITE, &to));
    if (packed->packed)
        pack_values(&(packing){weights, packed, from, to});
    else
        memcpy(to, from, (size_t)dlp_buffer_size(buffer));
    return dlp_buffer_unmap(buffer);
}

/* Only the bytes of the view are fetched, since its buffer may hold a whole model. */
dlp_status dlpi_fetch_view(const operand *view, const uint8_t **first, uint8_t **copy) {
    const dlp_tensor *tensor = &view->tensor;
    const footprint *bytes = &view->bytes;
    if (tensor->buffer->memory->host) {
        *first = tensor->buffer->memory->host + tensor->offset;
        return DLP_OK;
    }
    *copy = malloc((size_t)(bytes->end - bytes->low));
    if (!*copy)
        return NO_HOST_MEMORY("a copy of the weights");
    *first = *copy + (tensor->offset - bytes->low);
    return dlp_buffer_download(tensor->buffer, bytes->low, *copy, bytes->end - bytes->low);
}

static dlp_status fill(const dlp_weights *weights, const dlp_weights *packed) {
    const uint8_t *from = NULL;
    uint8_t *copy = NULL;
    dlp_status status = dlpi_fetch_view(&weights->source, &from, &copy);
    if (status == DLP_OK)
        status = pack_into(weights, from, packed);
    free(copy);
    return status;
}

const dlp_context *dlpi_weights_owner(const dlp_context *context, const dlp_tensor *tensor) {
    return context && tensor && tensor->buffer ? tensor->buffer->context : context;
}

static dlp_status pack_floats(dlp_context *context, const dlp_weights *borrowed, dlp_weights **packed) {
    dlp_weights *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("the weights");
    const dlp_tensor *original = &borrowed->source.tensor;
    *made = *borrowed;
    made->packed = !borrowed->keeps_order || !dlp_tensor_is_dense(original);
    made->source = (operand){.tensor = {.dtype = original->dtype, .shape = original->shape}};
    int64_t bytes = made->packed ? 0 : dlp_tensor_bytes(original);
    dlp_status status = !made->packed || lay_out(made, &bytes)
                            ? dlp_buffer_create_for_kernels(context, bytes, &made->source.tensor.buffer)
                            : INVALID("the packed size of %s overflows 64 bits", SHAPE_TEXT(original->shape));
    if (status == DLP_OK && bytes > 0)
        status = fill(borrowed, made);
    if (status == DLP_OK)
        *packed = made;
    else
        dlp_weights_release(made);
    return status;
}

static dlp_status multiply_lines(dlp_context *context, const dlp_tensor *lines, const dlp_tensor *gates,
                                 dlp_tensor *output) {
    dlp_tensor inputs[] = {{0}, *gates};
    inputs[1].shape = DLP_SHAPE(gates->shape.dims[0], 1, gates->shape.dims[1], 1);
    inputs[1].strides[2] = gates->strides[1];
    dlp_expression product = {0};
    const dlp_term weight = dlp_term_cast(&product, dlp_term_input(&product, 0), gates->dtype);
    dlp_term_binary(&product, DLP_OP_MUL, weight, dlp_term_input(&product, 1));
    TRY(dlp_private_tensor_share(context, lines, &inputs[0]));
    const dlp_status status = dlp_evaluate(context, inputs, 2, &product, output);
    dlp_tensor_release(&inputs[0]);
    return status;
}

dlp_status dlpi_weights_gate(dlp_context *context, const dlp_weights *weights, const dlp_tensor *gates,
                             dlp_weights *gated) {
    dlp_tensor lines = weights->source.tensor;
    const int64_t images = gates->shape.dims[0];
    const int64_t channels = weights->channels.size;
    const int64_t runs =
        ceil_div(weights->columns.size, PANEL_COLUMNS) * count_places(weights->taps, WINDOW_AXES);
    lines.shape = DLP_SHAPE(runs, channels, PANEL_COLUMNS);
    dlpi_dense_strides(&lines.shape, lines.strides);
    *gated = *weights;
    dlp_tensor *copies = &gated->source.tensor;
    *copies = (dlp_tensor){0};
    TRY(dlpi_tensor_create_for_kernels(context, gates->dtype,
                                       DLP_SHAPE(images, runs, channels, PANEL_COLUMNS), copies));
    TRY(multiply_lines(context, &lines, gates, copies));
    copies->shape = weights->source.tensor.shape;
    int64_t bytes = 0;
    lay_out(gated, &bytes); /* it is smaller than the copies */
    gated->batches[GEMM_MAX_BATCH_RANK - 1] = (weight_axis){images, bytes};
    return DLP_OK;
}

dlp_status dlpi_weights_check(const dlp_context *context, const dlp_weights *weights, weight_role role) {
    REQUIRE_POINTER(weights);
    const weight_role *own = &weights->role;
    if (!dlpi_contexts_share_memory(weights->source.tensor.buffer->context, context))
        return INVALID("the weights belong to another context");
    if (own->is_conv != role.is_conv)
        return INVALID("the weights were packed for a %s", own->is_conv ? "convolution" : "matrix product");
    if (own->transposed != role.transposed)
        return INVALID("the weights were packed with %s %s", role.is_conv ? "transposed" : "transpose_b",
                       own->transposed ? "true" : "false");
    if (own->groups != role.groups)
        return INVALID("the weights were packed for %" PRId64 " groups, not %" PRId64, own->groups,
                       role.groups);
    return DLP_OK;
}

int64_t dlp_weights_bytes(const dlp_weights *weights) {
    if (!weights)
        return 0;
    const dlp_buffer *buffer = weights->source.tensor.buffer;
    const memory_table *memory = buffer->context->device->backend->memory;
    return dlp_buffer_size(buffer) + (memory->kept_bytes ? memory->kept_bytes(buffer->memory) : 0);
}

void dlp_weights_release(dlp_weights *weights) {
    if (weights)
        dlp_buffer_release(weights->source.tensor.buffer);
    free(weights);
}

dlp_status dlpi_weights_pack(dlp_context *context, const given_weights *given, dlp_weights **packed) {
    if (given->quantized)
        return dlpi_pack_quantized(context, given, packed);
    dlp_weights weights;
    TRY(borrow(dlpi_weights_owner(context, given->values), given, &weights));
    return pack_floats(context, &weights, packed);
}
