#include "model/lower/composed.h"

#include "base/element.h"
#include "base/window.h"
#include "model/lower/call.h"

#include <math.h>

#define BINARY(op, a, b) dlpi_graph_binary(g, DLP_OP_##op, a, b)

bool dlpi_needs_composing(dlp_dtype dtype) {
    return dtype == DLP_FLOAT64 || (!dlpi_dtype_is_float(dtype) && dtype != DLP_BOOL);
}

static graph_value *transposed(graph *g, graph_value *x, bool swaps) {
    const int32_t rank = shape_of(x).rank;
    return swaps && rank > 1 ? dlpi_graph_move_axis(g, x, rank - 1, rank - 2) : x;
}

static graph_value *scaled(graph *g, graph_value *x, double factor) {
    return factor == 1 ? x : BINARY(MUL, x, dlpi_graph_scalar(g, x->tensor.dtype, factor));
}

/* As (B, rows, columns), where B is 1 or all of `batch`. dlp_matmul could broadcast it, but the graph's copy
 * lies in the arena, and a constant's is made once. */
static graph_value *as_batch(graph *g, graph_value *x, dlp_shape batch) {
    const dlp_shape shape = shape_of(x);
    const int64_t count = dlpi_span(x, 0, shape.rank - 2) == 1 ? 1 : dlp_shape_total_size(batch);
    const int64_t rows = batch.dims[batch.rank++] = shape.dims[shape.rank - 2];
    const int64_t columns = batch.dims[batch.rank++] = shape.dims[shape.rank - 1];
    x = dlp_dtype_size(type_of(x)) < 4 ? dlpi_graph_cast(g, x, DLP_INT32) : x;
    return dlpi_graph_reshape(g, count == 1 ? x : dlpi_graph_broadcast(g, x, batch),
                              DLP_SHAPE(count, rows, columns));
}

/* Narrow integers wrap round to the same bits in 32. */
static graph_value *matmul(graph *g, graph_value *a, graph_value *b) {
    const dlp_matmul_params plain = {0};
    dlp_shape shape = {0};
    if (!dlpi_graph_check(g, dlp_matmul_shape(shape_of(a), shape_of(b), &plain, &shape)))
        return &g->stand_in;
    if (type_of(a) != type_of(b))
        dlpi_graph_check(
            g, INVALID("it multiplies %s by %s", dlp_dtype_name(type_of(a)), dlp_dtype_name(type_of(b))));
    dlp_shape batch = shape;
    batch.rank -= (shape_of(a).rank > 1) + (shape_of(b).rank > 1);
    graph_value *left = shape_of(a).rank == 1 ? dlpi_graph_unsqueeze(g, a, 0) : a;
    graph_value *right = shape_of(b).rank == 1 ? dlpi_graph_unsqueeze(g, b, 1) : b;
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;
    graph_value *inputs[] = {as_batch(g, left, batch), as_batch(g, right, batch)};
    dlp_shape product = {0};
    if (!dlpi_graph_is_sound(g) ||
        !dlpi_graph_check(g, dlp_matmul_shape(shape_of(inputs[0]), shape_of(inputs[1]), &plain, &product)))
        return &g->stand_in;
    return dlpi_graph_reshape(
        g, cast_like(g, dlpi_graph_call(g, NODE_WIDE_MATMUL, NULL, inputs, 2, product), a), shape);
}

graph_value *dlpi_composed_gemm(graph *g, graph_value *a, graph_value *b, graph_value *addend,
                                const dlp_matmul_params *params) {
    a = transposed(g, a, params->transpose_a);
    graph_value *result = scaled(g, matmul(g, a, transposed(g, b, params->transpose_b)), params->alpha);
    if (!addend || params->beta == 0)
        return result;
    return BINARY(ADD, result,
                  dlpi_graph_broadcast(g, scaled(g, addend, params->beta), result->tensor.shape));
}

static int64_t entry(const dlp_ints *list, int32_t axis, int64_t fallback) {
    return list->count > 0 ? list->values[axis - 2] : fallback;
}

static int64_t overhang(const dlp_pool_params *window, const dlp_shape *input, const dlp_shape *output,
                        int32_t axis) {
    const int64_t extent = (entry(&window->kernel, axis, 1) - 1) * entry(&window->dilations, axis, 1) + 1;
    return window_overhang(output->dims[axis], entry(&window->strides, axis, 1), extent, input->dims[axis]);
}

/* The padding that was asked for, on all axes. */
static dlp_pad_params padding_of(const dlp_pool_params *window, const dlp_shape *input,
                                 const dlp_shape *output) {
    dlp_pad_params pad = {.before.count = input->rank, .after.count = input->rank};
    for (int32_t axis = 2; axis < input->rank; axis++) {
        const int64_t total = max_i64(overhang(window, input, output, axis), 0);
        const bool is_given = window->padding == DLP_PADDING_AS_GIVEN;
        pad.before.values[axis] =
            is_given ? entry(&window->pad_before, axis, 0) : padding_before(window->padding, total);
        pad.after.values[axis] =
            is_given ? entry(&window->pad_after, axis, 0) : total - pad.before.values[axis];
    }
    return pad;
}

/* The windows of (N, C, ...) as (N, C, taps, ...). Padding has the value `inside`, and what lies past it
 * `beyond`. */
static graph_value *windows(graph *g, graph_value *x, const dlp_pool_params *window, dlp_shape output,
                            double inside, double beyond) {
    dlp_pad_params pad = padding_of(window, &x->tensor.shape, &output);
    pad.value = inside;
    x = dlpi_graph_pad(g, x, pad);
    int64_t taps = 1;
    for (int32_t axis = 2; axis < output.rank; axis++) {
        pad.before.values[axis] = 0;
        pad.after.values[axis] = max_i64(overhang(window, &x->tensor.shape, &output, axis), 0);
        taps = min_i64(taps * min_i64(entry(&window->kernel, axis, 1), INT32_MAX), INT32_MAX);
    }
    pad.value = beyond;
    x = dlpi_graph_pad(g, x, pad);
    if (taps > DLP_MAX_PIECES)
        dlpi_graph_check(g, FAIL(DLP_UNSUPPORTED, "in %s, a window has at most %d elements",
                                 dlp_dtype_name(x->tensor.dtype), DLP_MAX_PIECES));
    graph_value **views = dlpi_graph_keep(g, NULL, (size_t)taps * sizeof(graph_value *));
    output.dims[0] = x->tensor.shape.dims[0];
    output.dims[1] = x->tensor.shape.dims[1];
    for (int64_t tap = 0; views && tap < taps; tap++) {
        view_params view = dlpi_whole_view();
        for (int64_t axis = output.rank - 1, rest = tap; axis >= 2; axis--) {
            const int64_t size = entry(&window->kernel, (int32_t)axis, 1);
            view.starts[axis] = rest % size * entry(&window->dilations, (int32_t)axis, 1);
            view.steps[axis] = entry(&window->strides, (int32_t)axis, 1);
            rest /= size;
        }
        views[tap] = dlpi_graph_unsqueeze(g, dlpi_graph_view(g, x, &view, output), 2);
    }
    return views ? dlpi_graph_concat(g, views, (int32_t)taps, 2) : &g->stand_in;
}

/* A list with one value for each channel, so that it broadcasts to `rank` axes. */
static graph_value *by_channel(graph *g, graph_value *list, int32_t rank) {
    return dlpi_graph_reshape(g, list, (dlp_shape){rank - 1, {value_elements(list), 1, 1, 1, 1, 1, 1}});
}

graph_value *dlpi_composed_conv(graph *g, graph_value *x, graph_value *weights, graph_value *bias,
                                const dlp_conv_params *params) {
    const dlp_shape *kernel = &weights->tensor.shape;
    dlp_shape shape = {0};
    if (!dlpi_graph_check(g, dlp_conv_shape(x->tensor.shape, *kernel, params, &shape)))
        return &g->stand_in;
    dlp_pool_params window = {.strides = params->strides,
                              .dilations = params->dilations,
                              .pad_before = params->pad_before,
                              .pad_after = params->pad_after,
                              .padding = params->padding};
    int64_t pixels = 1;
    for (int32_t axis = 2; axis < shape.rank; axis++) {
        window.kernel.values[window.kernel.count++] = kernel->dims[axis];
        pixels *= shape.dims[axis];
    }
    const int64_t depth = dlp_shape_size_no_batch(*kernel);
    graph_value *columns = dlpi_graph_reshape(g, windows(g, x, &window, shape, 0, 0),
                                              DLP_SHAPE(shape.dims[0], params->groups, depth, pixels));
    graph_value *rows =
        dlpi_graph_reshape(g, weights, DLP_SHAPE(params->groups, shape.dims[1] / params->groups, depth));
    graph_value *result = dlpi_graph_reshape(g, matmul(g, rows, columns), shape);
    return bias ? BINARY(ADD, result, dlpi_graph_broadcast(g, by_channel(g, bias, shape.rank), shape))
                : result;
}

graph_value *dlpi_composed_pool(graph *g, graph_value *x, const dlp_pool_params *params, dlp_shape shape) {
    const bool averages = params->op == DLP_POOL_AVERAGE;
    if (!dlpi_graph_is_sound(g) || shape.rank <= 2)
        return x;
    if (params->kernel.count == 0)
        return dlpi_graph_reduce(g, averages ? DLP_REDUCE_MEAN : DLP_REDUCE_MAX, x,
                                 dlpi_axes_from(2, shape.rank));
    if (!averages)
        return dlpi_graph_reshape(g,
                                  dlpi_graph_reduce(g, DLP_REDUCE_MAX,
                                                    windows(g, x, params, shape, -INFINITY, -INFINITY),
                                                    DLP_INTS(2)),
                                  shape);
    dlp_shape plane = x->tensor.shape;
    plane.dims[0] = plane.dims[1] = 1;
    graph_value *one = dlpi_graph_scalar(g, x->tensor.dtype, 1);
    graph_value *counted =
        windows(g, dlpi_graph_broadcast(g, one, plane), params, shape, params->count_padding, 0);
    graph_value *counts = BINARY(MAX, dlpi_graph_reduce(g, DLP_REDUCE_SUM, counted, DLP_INTS(2)), one);
    graph_value *sums = dlpi_graph_reduce(g, DLP_REDUCE_SUM, windows(g, x, params, shape, 0, 0), DLP_INTS(2));
    return dlpi_graph_reshape(g, BINARY(DIV, sums, counts), shape);
}

graph_value *dlpi_composed_softmax(graph *g, graph_value *x, dlp_softmax_params params) {
    graph_value *shifted = BINARY(SUB, x, dlpi_graph_reduce(g, DLP_REDUCE_MAX, x, params.axes));
    graph_value *terms = dlpi_graph_unary(g, DLP_OP_EXP, shifted);
    graph_value *sum = dlpi_graph_reduce(g, DLP_REDUCE_SUM, terms, params.axes);
    return params.log ? BINARY(SUB, shifted, dlpi_graph_unary(g, DLP_OP_LOG, sum)) : BINARY(DIV, terms, sum);
}

/* Moves the elements along the direction of the scan, and the operation's neutral element comes in. */
static graph_value *delayed(graph *g, dlp_op op, graph_value *x, const dlp_cumsum_params *params,
                            int64_t distance) {
    const int64_t before = params->reverse ? -distance : distance;
    return dlpi_graph_pad_axis(g, x, params->axis, before, -before, op == DLP_OP_MUL);
}

graph_value *dlpi_composed_scan(graph *g, dlp_op op, graph_value *x, dlp_cumsum_params params) {
    const int64_t length = x->tensor.shape.dims[params.axis];
    if (params.exclusive && length > 0)
        x = delayed(g, op, x, &params, 1);
    for (int64_t distance = 1; distance < length && dlpi_graph_is_sound(g); distance *= 2)
        x = dlpi_graph_binary(g, op, x, delayed(g, op, x, &params, distance));
    return x;
}

composed_norm dlpi_composed_norm(graph *g, graph_value *x, dlp_ints axes, bool centres, double epsilon) {
    graph_value *mean = centres ? dlpi_graph_reduce(g, DLP_REDUCE_MEAN, x, axes) : NULL;
    x = mean ? BINARY(SUB, x, mean) : x;
    graph_value *variance = dlpi_graph_reduce(g, DLP_REDUCE_MEAN, BINARY(MUL, x, x), axes);
    graph_value *deviation = dlpi_graph_unary(
        g, DLP_OP_SQRT, BINARY(ADD, variance, dlpi_graph_scalar(g, x->tensor.dtype, epsilon)));
    return (composed_norm){BINARY(DIV, x, deviation), mean,
                           dlpi_graph_unary(g, DLP_OP_RECIPROCAL, deviation)};
}

graph_value *dlpi_scale_and_shift(graph *g, graph_value *x, graph_value *scale, graph_value *bias) {
    const dlp_shape shape = x->tensor.shape;
    x = BINARY(MUL, x, dlpi_graph_broadcast(g, scale, shape));
    return bias ? BINARY(ADD, x, dlpi_graph_broadcast(g, bias, shape)) : x;
}

graph_value *dlpi_composed_group_norm(graph *g, graph_value *x, graph_value *scale, graph_value *bias,
                                      const dlp_group_norm_params *params) {
    dlp_shape shape = x->tensor.shape;
    if (!dlpi_graph_check(g, dlp_group_norm_shape(shape, params, &shape)) || value_elements(x) == 0)
        return x;
    const int64_t groups = params->groups ? params->groups : shape.dims[1];
    const int64_t item = dlp_shape_size_no_batch(shape);
    x = dlpi_graph_reshape(g, x, DLP_SHAPE(shape.dims[0], groups, item / groups));
    x = dlpi_composed_norm(g, x, DLP_INTS(2), true, params->epsilon).result;
    /* The scale has a value for each channel or for each group. */
    const int64_t scales = value_elements(scale) == groups ? groups : shape.dims[1];
    x = dlpi_graph_reshape(g, x, DLP_SHAPE(shape.dims[0], scales, item / scales));
    return dlpi_graph_reshape(g, dlpi_scale_and_shift(g, x, by_channel(g, scale, 3), by_channel(g, bias, 3)),
                              shape);
}
