#include "ops/quantized_weights.h"

#include "base/error.h"
#include "base/integer.h"
#include "base/shape.h"
#include "simd/c/pack_panels.h"

#include <stdlib.h>

_Static_assert(PACK_BATCH_AXES == GEMM_MAX_BATCH_RANK, "the two describe the same axes");

typedef struct packing {
    packing_job job;
    operand sources[PACK_SOURCES]; /* those that are numbers have no buffer */
} packing;

/* The tensor with an element for each value, so its strides count values. */
static dlp_status view_values(const dlp_tensor *tensor, bool is_4_bit, dlp_tensor *view) {
    *view = *tensor;
    const int32_t last = tensor->shape.rank - 1;
    if (!is_4_bit || last < 0)
        return DLP_OK;
    if (tensor->shape.dims[last] > 1 && tensor->strides[last] != 1)
        return FAIL(DLP_UNSUPPORTED, "with 4 bits, the last axis needs a stride of 1, not %" PRId64,
                    tensor->strides[last]);
    for (int32_t axis = 0; axis < last; axis++)
        view->strides[axis] = dlpi_tensor_axis(tensor, axis).stride * 2;
    view->strides[last] = 1;
    view->shape.dims[last] = saturating_add(tensor->shape.dims[last], tensor->shape.dims[last]);
    return dlpi_shape_check(&view->shape);
}

static void take_axis(weight_axis axis, int32_t source, packing_axis *to) {
    to->size = axis.size;
    to->strides[source] = axis.stride;
}

static dlp_status take_axes(const given_weights *given, const dlp_tensor *view, int32_t source,
                            dlp_weights *weights, packing_shape *shape) {
    TRY(given->find_axes(view, given->params, weights));
    for (int32_t i = 0; i < PACK_BATCH_AXES; i++)
        take_axis(weights->batches[i], source, &shape->batches[i]);
    for (int32_t i = 0; i < WINDOW_AXES; i++)
        take_axis(weights->taps[i], source, &shape->taps[i]);
    take_axis(weights->channels, source, &shape->channels);
    take_axis(weights->columns, source, &shape->columns);
    return DLP_OK;
}

static bool varies(const packing_axis *axis) {
    return axis->strides[PACK_SCALES] != 0 || axis->strides[PACK_ZERO_POINTS] != 0;
}

/* Sets *block_depth to the values of a column that share a scale. */
static dlp_status check_blocks(const given_weights *given, const quantization_views *views,
                               const packing_shape *shape, dlp_weights *weights, int64_t *block_depth) {
    const int64_t block_size = given->quantized->weights.block_size;
    dlp_tensor along_blocks = {.dtype = DLP_UINT8, .shape = views->scales.shape};
    along_blocks.strides[views->axis] = 1;
    TRY(given->find_axes(&along_blocks, given->params, weights));
    const bool has_blocks = block_size > 0 && along_blocks.shape.dims[views->axis] > block_size;
    if (has_blocks ? given->role.is_conv || block_size % 8 != 0 ||
                         (weights->channels.stride == 0 && dlpi_shape_elements(&along_blocks.shape) > 0)
                   : varies(&shape->channels) || varies(&shape->taps[0]) || varies(&shape->taps[1]) ||
                         varies(&shape->taps[2]))
        return FAIL(DLP_UNSUPPORTED,
                    "scales along axis %" PRId32 " with block_size %" PRId64
                    " are neither by output channel, nor by blocks of a multiple of 8 along a matrix's sum",
                    views->axis, block_size);
    *block_depth = has_blocks ? block_size : shape->depth;
    return DLP_OK;
}

/* Gives the weights their format and their packed strides. */
static dlp_status lay_out(int64_t block_depth, packing_job *job, dlp_weights *weights, int64_t *bytes) {
    packing_shape *shape = &job->shape;
    packing_values *how = &job->values;
    weight_format *format = &how->format;
    if (shape->depth > INT32_MAX)
        return FAIL(DLP_UNSUPPORTED, "a sum of %" PRId64 " products is too long", shape->depth);
    const int64_t per_word = WORD_VALUES(format->bits);
    const int64_t blocks = shape->depth > block_depth ? ceil_div(shape->depth, block_depth) : 1;
    format->block_lines = (int32_t)ceil_div(block_depth, per_word);
    format->has_zero_points =
        how->has_zero_points || how->zero_point != (how->is_signed ? 0 : 1 << (format->bits - 1));
    format->header_bytes =
        blocks == 1 ? FULL_HEADER_BYTES : HEADER_ZERO_POINTS + (format->has_zero_points ? PANEL_COLUMNS : 0);
    shape->panels = ceil_div(shape->columns.size, PANEL_COLUMNS);
    shape->panel_stride = blocks * format->header_bytes + ceil_div(shape->depth, per_word) * LINE_BYTES;

    weights->format = *format;
    weights->panel_stride = shape->panel_stride;
    weights->columns.stride = 4;
    weights->channels.stride = weights->taps[0].stride = weights->taps[1].stride = weights->taps[2].stride =
        0;
    if (__builtin_mul_overflow(shape->panels, shape->panel_stride, bytes) ||
        !dlpi_stack_axes(weights->batches, GEMM_MAX_BATCH_RANK, bytes))
        return INVALID("the packed size of %s overflows 64 bits", SHAPE_TEXT(weights->source.tensor.shape));
    job->columns = *bytes / shape->panel_stride * PANEL_COLUMNS;
    return DLP_OK;
}

/* Checks the sources, which belong to `owner`, and makes the weights' buffer on `context`. */
static dlp_status start(dlp_context *context, const dlp_context *owner, const given_weights *given,
                        packing *work, dlp_weights *weights) {
    const dlp_quantization *quantization = &given->quantized->weights;
    *work = (packing){0};
    *weights = dlpi_weights_of_one(given->role);
    TRY(dlpi_accept_input(owner, given->values, &work->sources[PACK_VALUES]));
    const dlp_dtype dtype = given->values->dtype;
    if (!dlpi_dtype_is_byte(dtype))
        return INVALID("they are %s, but quantised weights are int8 or uint8", dlp_dtype_name(dtype));
    dlp_tensor values;
    quantization_views views;
    TRY(view_values(given->values, quantization->is_4_bit, &values));
    TRY(dlpi_accept_quantization(owner, quantization, dtype, &values.shape, &views));
    if (quantization->scales && quantization->scales->dtype != DLP_FLOAT32)
        return INVALID("the scales are %s, not float32", dlp_dtype_name(quantization->scales->dtype));
    const int32_t bits = quantization->is_4_bit ? 4 : 8;
    const int32_t lowest = dtype == DLP_INT8 ? -(1 << (bits - 1)) : 0;
    if (!quantization->zero_points && (uint32_t)(quantization->zero_point - lowest) >> bits != 0)
        return INVALID("the zero point %" PRId32 " does not fit %" PRId32 " bits", quantization->zero_point,
                       bits);
    if (quantization->scales)
        TRY(dlpi_accept_input(owner, quantization->scales, &work->sources[PACK_SCALES]));
    if (quantization->zero_points)
        TRY(dlpi_accept_input(owner, quantization->zero_points, &work->sources[PACK_ZERO_POINTS]));

    packing_shape *shape = &work->job.shape;
    work->job.values = (packing_values){{.bits = bits},
                                        dtype == DLP_INT8,
                                        quantization->scales != NULL,
                                        quantization->zero_points != NULL,
                                        quantization->zero_points ? 0 : quantization->zero_point,
                                        quantization->scale};
    weights->format.bits = bits;
    weights->source.tensor = (dlp_tensor){.dtype = dtype, .shape = values.shape};
    TRY(take_axes(given, &views.scales, PACK_SCALES, weights, shape));
    TRY(take_axes(given, &views.zero_points, PACK_ZERO_POINTS, weights, shape));
    TRY(take_axes(given, &values, PACK_VALUES, weights, shape));
    shape->depth = shape->channels.size;
    for (int32_t i = 0; i < WINDOW_AXES; i++)
        if (__builtin_mul_overflow(shape->depth, shape->taps[i].size, &shape->depth))
            shape->depth = INT64_MAX;
    int64_t block_depth = 0;
    int64_t bytes = 0;
    TRY(check_blocks(given, &views, shape, weights, &block_depth));
    TRY(lay_out(block_depth, &work->job, weights, &bytes));
    weights->has_blocks = block_depth < shape->depth;
    return dlp_buffer_create_for_kernels(context, bytes, &weights->source.tensor.buffer);
}

static dlp_status pack_on_host(const packing *work, const uint8_t *const *sources, dlp_weights *weights) {
    dlp_buffer *buffer = weights->source.tensor.buffer;
    const dlp_buffer *original = work->sources[PACK_VALUES].tensor.buffer;
    const int64_t stretch = ceil_div(WEIGHT_STRETCH_BYTES, work->job.shape.panel_stride) * PANEL_COLUMNS;
    void *to = NULL;
    TRY(dlp_buffer_map(buffer, DLP_MAP_OVERWRITE, &to));
    int32_t found = 0;
    for (int64_t first = 0; first < work->job.columns; first += stretch) {
        found |=
            dlpi_pack_columns(&work->job, sources, first, min_i64(first + stretch, work->job.columns), to);
        /* Columns that lie side by side are all read from the same pages. */
        if (original && original->on_read && work->job.shape.columns.strides[PACK_VALUES] > 1)
            original->on_read(original->owner);
    }
    weights->format.has_zero_points = (found & FOUND_ZERO_POINT) != 0;
    weights->format.is_narrow = !(found & FOUND_WIDE_VALUE);
    return dlp_buffer_unmap(buffer);
}

static dlp_status fetch_and_pack(const packing *work, dlp_weights *weights) {
    const uint8_t *sources[PACK_SOURCES] = {NULL};
    uint8_t *copies[PACK_SOURCES] = {NULL};
    dlp_status status = DLP_OK;
    for (int32_t i = 0; status == DLP_OK && i < PACK_SOURCES; i++)
        if (work->sources[i].tensor.buffer && dlpi_shape_elements(&work->sources[i].tensor.shape) > 0)
            status = dlpi_fetch_view(&work->sources[i], &sources[i], &copies[i]);
    if (status == DLP_OK)
        status = pack_on_host(work, sources, weights);
    for (int32_t i = 0; i < PACK_SOURCES; i++)
        free(copies[i]);
    return status;
}

dlp_status dlpi_pack_quantized(dlp_context *context, const given_weights *given, dlp_weights **packed) {
    dlp_weights *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("the weights");
    packing work;
    dlp_status status = start(context, dlpi_weights_owner(context, given->values), given, &work, made);
    if (status == DLP_OK && work.job.columns > 0)
        status = fetch_and_pack(&work, made);
    made->packed = true;
    if (status == DLP_OK)
        *packed = made;
    else
        dlp_weights_release(made);
    return status;
}

dlp_status dlpi_submit_packing(dlp_context *context, const given_weights *given, dlp_weights *packed) {
    packing work;
    TRY(start(context, context, given, &work, packed));
    dlp_tensor *output = &packed->source.tensor;
    output->owns_buffer = packed->packed = true;
    if (work.job.columns == 0)
        return DLP_OK;
    buffer_use uses[PACK_OPERANDS] = {dlpi_writing(output)};
    int32_t count = 1;
    for (int32_t i = 0; i < PACK_OPERANDS; i++) {
        const bool is_read = i < PACK_SOURCES && work.sources[i].tensor.buffer &&
                             dlpi_shape_elements(&work.sources[i].tensor.shape) > 0;
        const dlp_tensor *tensor = is_read ? &work.sources[i].tensor : output;
        work.job.operands[i] = (gemm_operand){tensor->buffer->memory, tensor->offset};
        if (is_read)
            uses[count++] = dlpi_reading(tensor);
    }
    dlpi_launch *launch = NULL;
    TRY(context->device->backend->prepare_packing(context->device, &work.job, &launch));
    return dlpi_submit(context, launch, uses, count);
}
