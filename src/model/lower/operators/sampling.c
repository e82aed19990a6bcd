/* Operators that sample a picture at computed places. Each lists the taps of its samples along each axis, and
 * one gather-sum then reads them. */
#include "model/lower/shared.h"

#include "base/integer.h"
#include "model/lower/composed.h"

/* The first axis counts a sample's taps, and the others broadcast to the samples. An index of -1 reads 0. */
typedef struct taps {
    graph_value *index, *weight;
} taps;

typedef enum interpolation {
    LINEAR,
    NEAREST,
    CUBIC
} interpolation;
typedef enum border {
    BORDER_ZEROS,
    BORDER_EDGE,
    BORDER_MIRROR,
    BORDER_MIRROR_CENTRES
} border;

/* `x` counts pixels from the first one's centre, and its first axis has size 1. */
static taps taps_at(graph *g, graph_value *x, int64_t size, interpolation mode, border outside) {
    static const int64_t counts[] = {[LINEAR] = 2, [NEAREST] = 1, [CUBIC] = 4};
    static const char *const places[] = {
        [LINEAR] = "floor(x) + index(0)", [NEAREST] = "round(x)", [CUBIC] = "floor(x) + (index(0) - 1)"};
    static const char *const weights[] = {
        [LINEAR] = "1 - abs(x - at)",
        [NEAREST] = "1.0",
        [CUBIC] =
            "d = abs(x - at); d <= 1 ? (1.25 * d - 2.25) * d * d + 1 : ((3.75 - 0.75 * d) * d - 6) * d + 3"};
    static const char *const indices[] = {
        [BORDER_ZEROS] = "at >= 0 & at < size ? int(at) : -1",
        [BORDER_EDGE] = "int(min(max(at, 0), size - 1))",
        [BORDER_MIRROR] = "m = at % (2 * size); int(m < size ? m : 2 * size - 1 - m)",
        [BORDER_MIRROR_CENTRES] = "m = at % (2 * size - 2); int(m < size ? m : 2 * size - 2 - m)"};
    dlp_shape shape = shape_of(x);
    shape.dims[0] = counts[mode];
    graph_value *at = FORMULA(g, places[mode], TENSOR(x), SHAPED(shape));
    return (taps){FORMULA(g, indices[size == 1 && outside != BORDER_ZEROS ? BORDER_EDGE : outside],
                          TENSOR(at), WHOLE(size)),
                  FORMULA(g, weights[mode], TENSOR(x), TENSOR(at), SHAPED(shape))};
}

/* Joins the first two axes. */
static graph_value *merge_taps(graph *g, graph_value *pairs) {
    const dlp_shape *from = &pairs->tensor.shape;
    dlp_shape shape = {.rank = from->rank > 0 ? from->rank - 1 : 0};
    for (int32_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis == 0 ? from->dims[0] * from->dims[1] : from->dims[axis + 1];
    return dlpi_graph_reshape(g, pairs, shape);
}

/* Each tap of an outer axis with each of an inner one, which has `size` places. */
static taps combine(graph *g, taps outer, taps inner, int64_t size) {
    graph_value *a = dlpi_graph_unsqueeze(g, outer.index, 1);
    graph_value *b = dlpi_graph_unsqueeze(g, inner.index, 0);
    graph_value *weight = dlpi_graph_binary(g, DLP_OP_MUL, dlpi_graph_unsqueeze(g, outer.weight, 1),
                                            dlpi_graph_unsqueeze(g, inner.weight, 0));
    return (taps){
        merge_taps(g, FORMULA(g, "a < 0 | b < 0 ? -1 : a * size + b", TENSOR(a), TENSOR(b), WHOLE(size))),
        merge_taps(g, weight)};
}

/* From a table (B, R, C), and taps whose samples lie in `samples`, with the batch first. Gives (B, M, C). */
static graph_value *gather_taps(graph *g, graph_value *table, taps all, dlp_shape samples) {
    const int64_t batch = shape_of(table).dims[0];
    const dlp_shape listed =
        DLP_SHAPE(shape_of(all.index).dims[0], batch, dlp_shape_total_size(samples) / max_i64(batch, 1));
    dlpi_graph_check(g, dlp_shape_unsqueeze(samples, 0, &samples));
    samples.dims[0] = listed.dims[0];
    if (shape_of(table).dims[1] > INT32_MAX)
        dlpi_graph_check(g, FAIL(DLP_UNSUPPORTED, "its pictures have over 2^31 pixels"));
    graph_value *index = dlpi_graph_move_axis(
        g, dlpi_graph_reshape(g, dlpi_graph_broadcast(g, all.index, samples), listed), 1, 0);
    graph_value *weight = dlpi_graph_move_axis(
        g, dlpi_graph_reshape(g, dlpi_graph_broadcast(g, all.weight, samples), listed), 1, 0);
    dlp_shape shape = {0};
    if (!dlpi_graph_check(g, dlp_gather_sum_shape(shape_of(table), shape_of(index), &shape)))
        return &g->stand_in;
    if (!dlpi_needs_composing(type_of(table))) {
        graph_value *inputs[] = {as_real(g, table), index, dlpi_graph_cast(g, weight, DLP_FLOAT32)};
        return cast_like(g, dlpi_graph_call(g, NODE_GATHER_SUM, NULL, inputs, COUNT_OF(inputs), shape),
                         table);
    }
    /* An index of -1 reads a spare row at the end, and its weight may be anything. */
    index = dlpi_graph_unsqueeze(g, index, 3);
    graph_value *rows = dlpi_graph_gather_nd(g, dlpi_graph_pad_axis(g, table, 1, 0, 1, 0), index, 1);
    rows = dlpi_graph_cast(g, rows, DLP_FLOAT64);
    weight = dlpi_graph_unsqueeze(g, weight, 3);
    graph_value *terms =
        FORMULA(g, "index < 0 ? 0 : rows * weight", TENSOR(index), TENSOR(rows), TENSOR(weight));
    graph_value *sum = dlpi_graph_reduce(g, DLP_REDUCE_SUM, terms, DLP_INTS(1));
    return dlpi_graph_reshape(g, cast_like(g, sum, table), shape);
}

/* (N, C, ...) as (N, pixels, C). */
static graph_value *as_table(graph *g, graph_value *x) {
    const dlp_shape shape = shape_of(x);
    return dlpi_graph_reshape(g, dlpi_graph_move_axis(g, x, 1, shape.rank - 1),
                              DLP_SHAPE(shape.dims[0], dlpi_span(x, 2, shape.rank), shape.dims[1]));
}

/* Gathered rows, as (N, C, ...) for `samples` of (N, ...). */
static graph_value *as_picture(graph *g, graph_value *rows, dlp_shape samples) {
    dlpi_graph_check(g, dlp_shape_unsqueeze(samples, -1, &samples));
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;
    samples.dims[samples.rank - 1] = shape_of(rows).dims[2];
    return dlpi_graph_move_axis(g, dlpi_graph_reshape(g, rows, samples), samples.rank - 1, 1);
}

static graph_value *lower_grid_sample(const operator_call *call) {
    graph *g = call->g;
    const dlp_shape shape = input_shape(call, 0);
    const int32_t axes = shape.rank - 2;
    if (axes < 1 || dlpi_span(call->inputs[0], 2, shape.rank) == 0)
        return REFUSE(call, "its input %s has no pixels", dlp_shape_print(shape).text);
    dlp_shape samples = {shape.rank, {shape.dims[0], -1, -1, -1, -1, -1, -1, -1}};
    samples.dims[shape.rank - 1] = axes;
    if (!dlpi_call_expect(call, 1, samples))
        return &g->stand_in;
    samples = input_shape(call, 1);
    samples.rank--;
    const dlp_shape flat = DLP_SHAPE(shape.dims[0], dlpi_span(call->inputs[1], 1, samples.rank));
    graph_value *grid =
        dlpi_graph_reshape(g, call->inputs[1], DLP_SHAPE(1, flat.dims[0], flat.dims[1], axes));
    const bool aligns = dlpi_call_int(call, "align_corners", 0);
    const int32_t padding = dlpi_call_choice(call, "padding_mode");
    taps all = {0};
    for (int32_t axis = 0; axis < axes; axis++) {
        const int64_t size = shape.dims[2 + axis];
        graph_value *x = dlpi_graph_pick(g, grid, 3, axes - 1 - axis);
        x = FORMULA(g, aligns ? "(x + 1) / 2 * (size - 1)" : "((x + 1) * size - 1) / 2", TENSOR(x),
                    WHOLE(size));
        const taps own = taps_at(g, x, size, (interpolation)(dlpi_call_choice(call, "mode") % 3),
                                 (border)(padding + (aligns && padding == BORDER_MIRROR)));
        all = axis == 0 ? own : combine(g, all, own, size);
    }
    return as_picture(g, gather_taps(g, as_table(g, call->inputs[0]), all, flat), samples);
}

/* Joins the coordinates of a row of points into the last axis, which would be too short for vectors. */
static graph_value *as_rows(graph *g, graph_value *points, int64_t width) {
    dlp_shape shape = shape_of(points);
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;
    shape.dims[shape.rank - 2] = width;
    points = dlpi_graph_broadcast(g, points, shape);
    shape.dims[shape.rank - 1] = dlpi_span(points, shape.rank - 2, shape.rank);
    shape.dims[shape.rank - 2] = 1;
    return dlpi_graph_reshape(g, points, shape);
}

static graph_value *lower_affine_grid(const operator_call *call) {
    graph *g = call->g;
    const dlp_ints size = dlpi_call_short(call, NULL, 1);
    const int32_t axes = size.count - 2;
    if (axes != 2 && axes != 3)
        return REFUSE(call, "its size has %" PRId32 " entries, not 4 or 5", size.count);
    if (!dlpi_call_expect(call, 0, DLP_SHAPE(size.values[0], axes, axes + 1)))
        return &g->stand_in;
    dlp_shape spread = dlpi_line_shape(size.count, 0, size.values[0]);
    spread.dims[axes + 1] = axes;
    dlp_shape whole = spread;
    graph_value *grid = dlpi_graph_reshape(g, dlpi_graph_pick(g, call->inputs[0], 2, axes), spread);
    for (int32_t axis = axes; axis >= 1; axis--) {
        const int64_t count = whole.dims[axis] = size.values[axis + 1];
        graph_value *factor =
            dlpi_graph_reshape(g, dlpi_graph_pick(g, call->inputs[0], 2, axes - axis), spread);
        factor = axis < axes ? as_rows(g, factor, whole.dims[axes]) : factor;
        const bool aligns = dlpi_call_int(call, "align_corners", 0);
        const double step = aligns ? 2 / (double)max_i64(count - 1, 1) : 2 / (double)count;
        const double first = aligns ? -1 : step / 2 - 1;
        graph_value *place = FORMULA(g, "index(axis) * step + first", WHOLE(axis), REAL(step), REAL(first),
                                     SHAPED(dlpi_line_shape(size.count, axis, count)), TENSOR(factor));
        grid = FORMULA(g, "grid + factor * place", TENSOR(grid), TENSOR(factor), TENSOR(place));
        grid = axis == axes ? as_rows(g, grid, count) : grid;
    }
    return dlpi_graph_reshape(g, cast_like(g, grid, call->inputs[0]), whole);
}

/* A list with an entry for each axis, or none. */
static int64_t entry(const dlp_ints *list, int32_t axis, int64_t fallback) {
    return axis < list->count ? list->values[axis] : fallback;
}

/* The node's strides, dilations and pads, for windows of `kernel` over `picture`. Gives how many there are.
 */
static dlp_shape read_windows(const operator_call *call, dlp_shape picture, dlp_ints kernel,
                              dlp_pool_params *windows) {
    const dlp_ints pads = dlpi_call_short(call, "pads", ABSENT);
    *windows = (dlp_pool_params){.kernel = kernel,
                                 .strides = dlpi_call_short(call, "strides", ABSENT),
                                 .dilations = dlpi_call_short(call, "dilations", ABSENT)};
    for (int32_t i = 0; i < pads.count; i++) {
        dlp_ints *side = i < pads.count / 2 ? &windows->pad_before : &windows->pad_after;
        side->values[side->count++] = pads.values[i];
    }
    dlp_shape counts = {0};
    dlpi_graph_check(call->g, dlp_pool_shape(picture, windows, &counts));
    return counts;
}

/* The product of the sizes from an axis on. */
static int64_t size_from(dlp_shape shape, int32_t axis) {
    int64_t size = 1;
    for (; axis < shape.rank; axis++)
        size *= shape.dims[axis];
    return size;
}

/* From (N, offset groups * taps * parts, windows...), as (parts, N * offset groups, rows, windows, columns),
 * which are the rows and the columns of the kernel. */
static graph_value *by_window(graph *g, graph_value *given, dlp_shape samples, int64_t parts) {
    const dlp_shape split =
        DLP_SHAPE(samples.dims[0], samples.dims[1], samples.dims[3], parts, samples.dims[2]);
    return dlpi_graph_permute(g, dlpi_graph_reshape(g, given, split), DLP_INTS(3, 0, 1, 4, 2));
}

/* Each window's samples are laid out side by side along the last axis, for a plain convolution. */
static graph_value *lower_deform_conv(const operator_call *call) {
    graph *g = call->g;
    const dlp_shape shape = input_shape(call, 0);
    const dlp_shape kernel = dlpi_call_weights_shape(call);
    const int32_t axes = shape.rank - 2;
    const int64_t groups = dlpi_call_int(call, "offset_group", 1);
    if (axes < 1 || axes > 3 || kernel.rank != shape.rank || groups < 1 || shape.dims[1] % groups != 0 ||
        groups > shape.dims[1])
        return REFUSE(call,
                      "it takes 1 to 3 spatial axes and whole offset groups, not %s, weights %s and %" PRId64
                      " groups",
                      dlp_shape_print(shape).text, dlp_shape_print(kernel).text, groups);
    dlp_pool_params windows;
    dlp_shape counts = read_windows(
        call, shape, (dlp_ints){axes, {kernel.dims[2], kernel.dims[3], kernel.dims[4]}}, &windows);
    counts.dims[1] = dlp_shape_total_size(DLP_SHAPE(groups, size_from(kernel, 2)));
    dlpi_call_expect(call, 4, counts);
    counts.dims[1] = dlp_shape_total_size(DLP_SHAPE(counts.dims[1], axes));
    if (!dlpi_call_expect(call, 2, counts))
        return &g->stand_in;
    const int64_t columns = kernel.dims[axes + 1];
    const dlp_shape samples =
        DLP_SHAPE(shape.dims[0] * groups, size_from(kernel, 2) / columns, size_from(counts, 2), columns);
    graph_value *offsets = by_window(g, call->inputs[2], samples, axes);
    taps all = {0};
    for (int32_t i = 0; i < axes; i++) {
        const int64_t stride = entry(&windows.strides, i, 1);
        const int64_t dilation = entry(&windows.dilations, i, 1);
        const int64_t pad = entry(&windows.pad_before, i, 0);
        graph_value *window = FORMULA(g, "index(0) / inner % size * stride - pad",
                                      {"inner", .number = (double)size_from(counts, 3 + i)},
                                      {"size", .number = (double)counts.dims[2 + i]}, REAL(stride), REAL(pad),
                                      SHAPED(DLP_SHAPE(samples.dims[2], 1)));
        graph_value *tap = FORMULA(g, "(index(0) * columns + index(2)) / inner % size * dilation",
                                   WHOLE(columns), {"inner", .number = (double)size_from(kernel, 3 + i)},
                                   {"size", .number = (double)kernel.dims[2 + i]}, REAL(dilation),
                                   SHAPED(DLP_SHAPE(samples.dims[1], 1, columns)));
        graph_value *offset = dlpi_graph_slice_axis(g, offsets, 0, i, 1);
        taps own =
            taps_at(g, FORMULA(g, "window + tap + offset", TENSOR(window), TENSOR(tap), TENSOR(offset)),
                    shape.dims[2 + i], LINEAR, BORDER_ZEROS);
        if (i == 0 && call->inputs[4])
            own.weight =
                dlpi_graph_binary(g, DLP_OP_MUL, own.weight,
                                  cast_like(g, by_window(g, call->inputs[4], samples, 1), own.weight));
        all = i == 0 ? own : combine(g, all, own, shape.dims[2 + i]);
    }
    dlp_shape grouped = shape;
    grouped.dims[0] *= groups;
    grouped.dims[1] /= groups;
    graph_value *rows =
        gather_taps(g, as_table(g, dlpi_graph_reshape(g, call->inputs[0], grouped)), all, samples);
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;
    dlp_shape laid_out = kernel;
    laid_out.dims[0] = shape.dims[0];
    laid_out.dims[1] = shape.dims[1];
    laid_out.dims[axes + 1] *= samples.dims[2];
    counts.dims[1] = kernel.dims[0];
    rows = dlpi_graph_reshape(g, dlpi_graph_move_axis(g, rows, 2, 1), laid_out);
    return dlpi_graph_reshape(g, dlpi_call_conv(call, rows, call->inputs[3], true), counts);
}

/* Each pixel gathers from the windows that cover it. */
static graph_value *lower_col2im(const operator_call *call) {
    graph *g = call->g;
    const dlp_ints image = dlpi_call_short(call, NULL, 1);
    const dlp_ints block = dlpi_call_short(call, NULL, 2);
    if (image.count < 1 || image.count > 3 || block.count != image.count)
        return REFUSE(
            call, "image_shape and block_shape have %" PRId32 " and %" PRId32 " entries, not the same 1 to 3",
            image.count, block.count);
    dlp_shape picture = {2 + image.count, {1, 1, image.values[0], image.values[1], image.values[2]}};
    dlp_pool_params windows;
    const dlp_shape counts = read_windows(call, picture, block, &windows);
    const dlp_shape given = input_shape(call, 0);
    const int64_t block_size =
        dlp_shape_total_size((dlp_shape){block.count, {block.values[0], block.values[1], block.values[2]}});
    if (!dlpi_call_expect(call, 0, DLP_SHAPE(-1, -1, dlp_shape_total_size(counts))) || block_size < 1 ||
        given.dims[1] % block_size != 0)
        return REFUSE(call, "its input %s does not hold whole blocks", dlp_shape_print(given).text);
    /* As (N, C, tap, window, tap, window, ...). */
    dlp_shape split = {2 + 2 * image.count, {given.dims[0], given.dims[1] / block_size}};
    dlp_ints order = {split.rank, {0, 1}};
    dlp_shape samples = {1 + image.count, {given.dims[0]}};
    taps all = {0};
    for (int32_t i = 0; i < image.count; i++) {
        const int64_t count = split.dims[2 + image.count + i] = counts.dims[2 + i];
        const int64_t stride = entry(&windows.strides, i, 1);
        const int64_t dilation = entry(&windows.dilations, i, 1);
        const int64_t pad = entry(&windows.pad_before, i, 0);
        const int32_t axis = 2 + i;
        dlp_shape line = dlpi_line_shape(picture.rank, axis, image.values[i]);
        line.dims[0] = split.dims[2 + i] = block.values[i];
        order.values[2 + 2 * i] = 2 + i;
        order.values[3 + 2 * i] = 2 + image.count + i;
        samples.dims[1 + i] = image.values[i];
        const taps own = {
            FORMULA(
                g,
                "at = long(index(axis)) + pad - long(index(0)) * dilation;"
                "at >= 0 & at % stride == 0 & at / stride < count ? int(index(0) * count + at / stride) : -1",
                WHOLE(axis), WHOLE(pad), WHOLE(dilation), WHOLE(stride), WHOLE(count), SHAPED(line)),
            dlpi_graph_filled(g, DLP_FLOAT32, line, 1)};
        all = i == 0 ? own : combine(g, all, own, dlpi_span(own.index, 0, 1) * count);
    }
    graph_value *table =
        as_table(g, dlpi_graph_permute(g, dlpi_graph_reshape(g, call->inputs[0], split), order));
    return as_picture(g, gather_taps(g, table, all, samples), samples);
}

/* The regions along one axis, in pixels, each as (1, 1, R, 1, 1). */
typedef struct regions {
    graph_value *start, *bin; /* the size of one bin */
    int64_t bins;
} regions;

static regions read_regions(const operator_call *call, int32_t axis) {
    graph *g = call->g;
    const bool aligns = call->node->op->variant;
    const bool is_half_pixel = aligns && (dlpi_ir_attribute(call->node, "coordinate_transformation_mode")
                                              ? dlpi_call_choice(call, "coordinate_transformation_mode") == 0
                                              : call->model->opset >= 16);
    const dlp_ints pooled = dlpi_call_short(call, "pooled_shape", ABSENT);
    const int64_t bins = aligns ? dlpi_call_int(call, axis == 0 ? "output_height" : "output_width", 1)
                                : entry(&pooled, axis, 0);
    const float scale = dlpi_call_float(call, "spatial_scale", 1);
    dlpi_call_expect(call, 0, DLP_SHAPE(-1, -1, -1, -1));
    dlpi_call_expect(call, 1, DLP_SHAPE(-1, aligns ? 4 : 5));
    if (!aligns && pooled.count != 2)
        dlpi_graph_check(g, INVALID("pooled_shape has %" PRId32 " entries, not 2", pooled.count));
    if (bins < 1 || bins > INT16_MAX)
        dlpi_graph_check(
            g, INVALID("a region has %" PRId64 " bins along an axis, not 1 to %d", bins, INT16_MAX));
    const dlp_shape line = dlpi_line_shape(5, 2, input_shape(call, 1).dims[0]);
    graph_value *from =
        dlpi_graph_reshape(g, dlpi_graph_pick(g, call->inputs[1], 1, !aligns + 1 - axis), line);
    graph_value *to = dlpi_graph_reshape(g, dlpi_graph_pick(g, call->inputs[1], 1, !aligns + 3 - axis), line);
    /* MaxRoiPool rounds halves away from 0. */
    const char *place = is_half_pixel ? "x * scale - 0.5"
                        : aligns      ? "x * scale"
                                      : "sign(x) * floor(abs(x * scale) + 0.5)";
    graph_value *start = FORMULA(g, place, {"x", .tensor = from}, REAL(scale));
    graph_value *end = FORMULA(g, place, {"x", .tensor = to}, REAL(scale));
    const char *bin = is_half_pixel ? "(end - start) / bins"
                      : aligns      ? "max(end - start, 1) / bins"
                                    : "max(end - start + 1, 1) / bins";
    return (regions){start, FORMULA(g, bin, TENSOR(start), TENSOR(end), REAL(bins)), bins};
}

/* The most samples that a bin needs along each axis. */
static graph_value *lower_count_samples(const operator_call *call) {
    graph *g = call->g;
    graph_value *most[2];
    for (int32_t axis = 0; axis < 2; axis++) {
        graph_value *bin = read_regions(call, axis).bin;
        const int64_t size = input_shape(call, 0).dims[2 + axis];
        graph_value *count =
            FORMULA(g, call->node->op->variant ? "int(ceil(bin))" : "int(min(ceil(bin) + 1, size))",
                    TENSOR(bin), REAL(size));
        most[axis] = dlpi_graph_reshape(g, dlpi_graph_reduce(g, DLP_REDUCE_MAX, count, dlpi_axes_from(0, 5)),
                                        DLP_SHAPE(1));
    }
    return dlpi_graph_join(g, most[0], most[1], 0);
}

/* RoiAlign's taps along one axis, as (taps, R, bins, 1) or (taps, R, 1, bins). A bin that needs fewer than
 * `most` samples repeats its last one for a maximum, and has none for an average. */
static taps aligned_taps(const operator_call *call, regions rois, int32_t axis, int64_t most, bool averages) {
    graph *g = call->g;
    const int64_t size = input_shape(call, 0).dims[2 + axis];
    graph_value *start = rois.start;
    graph_value *bin = rois.bin;
    graph_value *count =
        FORMULA(g, dlpi_call_int(call, "sampling_ratio", 0) ? "most" : "ceil(bin)", TENSOR(bin), REAL(most));
    dlp_shape shape = dlpi_line_shape(5, 3 + axis, rois.bins);
    shape.dims[1] = most;
    graph_value *x =
        FORMULA(g, "start + index(3 + axis) * bin + (min(index(1), count - 1) + 0.5) * bin / count",
                TENSOR(start), TENSOR(bin), TENSOR(count), WHOLE(axis), SHAPED(shape));
    const taps own =
        taps_at(g, FORMULA(g, "min(max(x, 0), size - 1)", TENSOR(x), WHOLE(size)), size, LINEAR, BORDER_EDGE);
    graph_value *pixel = own.index;
    graph_value *weight = own.weight;
    pixel = FORMULA(g,
                    averages ? "x >= -1 & x <= size & index(1) < count ? pixel : -1"
                             : "x >= -1 & x <= size & count > 0 ? pixel : -1",
                    TENSOR(x), WHOLE(size), TENSOR(count), TENSOR(pixel), SHAPED(shape_of(pixel)));
    weight = averages ? FORMULA(g, "weight / count", TENSOR(weight), TENSOR(count)) : weight;
    return (taps){merge_taps(g, pixel), merge_taps(g, weight)};
}

/* The same for MaxRoiPool. */
static taps whole_taps(const operator_call *call, regions rois, int32_t axis, int64_t most) {
    graph *g = call->g;
    const int64_t size = input_shape(call, 0).dims[2 + axis];
    graph_value *start = rois.start;
    graph_value *bin = rois.bin;
    dlp_shape shape = dlpi_line_shape(5, 3 + axis, rois.bins);
    shape.dims[1] = most;
    graph_value *pixel = FORMULA(g,
                                 "first = max(floor(index(3 + axis) * bin) + start, 0); end = "
                                 "min(ceil((index(3 + axis) + 1) * bin) + start, size);"
                                 "first < end ? int(min(first + index(1), end - 1)) : -1",
                                 TENSOR(start), TENSOR(bin), WHOLE(axis), WHOLE(size), SHAPED(shape));
    return (taps){merge_taps(g, pixel), dlpi_graph_filled(g, type_of(bin), dlpi_line_shape(4, 0, most), 1)};
}

/* With one axis for all samples, as the bins' own are too short for vectors. */
static taps flattened(graph *g, taps along, dlp_shape samples) {
    const dlp_shape flat = DLP_SHAPE(shape_of(along.index).dims[0], dlp_shape_total_size(samples));
    const dlp_shape whole = DLP_SHAPE(flat.dims[0], samples.dims[0], samples.dims[1], samples.dims[2]);
    return (taps){dlpi_graph_reshape(g, dlpi_graph_broadcast(g, along.index, whole), flat),
                  dlpi_graph_reshape(g, dlpi_graph_broadcast(g, along.weight, whole), flat)};
}

/* MaxRoiPool, and as its variant RoiAlign. */
static graph_value *lower_roi_pool(const operator_call *call) {
    graph *g = call->g;
    const bool aligns = call->node->op->variant;
    const bool averages = aligns && dlpi_call_choice(call, "mode") == 0;
    const dlp_shape shape = input_shape(call, 0);
    const int64_t ratio = dlpi_call_int(call, "sampling_ratio", 0);
    const dlp_ints most =
        ratio ? DLP_INTS(ratio, ratio) : dlpi_call_short(call, NULL, call->node->op->most_inputs);
    if (ratio < 0)
        return REFUSE(call, "sampling_ratio is %" PRId64, ratio);
    dlp_shape samples = DLP_SHAPE(input_shape(call, 1).dims[0], 0, 0);
    taps along[2];
    for (int32_t axis = 0; axis < 2; axis++) {
        const regions rois = read_regions(call, axis);
        const int64_t count = max_i64(most.values[axis], 1);
        samples.dims[1 + axis] = rois.bins;
        along[axis] =
            aligns ? aligned_taps(call, rois, axis, count, averages) : whole_taps(call, rois, axis, count);
    }
    if (aligns)
        dlpi_call_expect(call, 2, DLP_SHAPE(samples.dims[0]));
    /* A gather reports a picture that is not there. */
    graph_value *picture =
        aligns ? call->inputs[2] : dlpi_graph_cast(g, dlpi_graph_pick(g, call->inputs[1], 1, 0), DLP_INT32);
    picture = dlpi_graph_gather(g, dlpi_graph_count_up(g, shape.dims[0]), picture, 0);
    graph_value *row = along[0].index;
    const int64_t height = shape.dims[2];
    picture = dlpi_graph_reshape(g, picture, dlpi_line_shape(4, 1, samples.dims[0]));
    along[0].index =
        FORMULA(g, "row < 0 ? -1 : picture * height + row", TENSOR(row), TENSOR(picture), WHOLE(height));
    taps all = combine(g, flattened(g, along[0], samples), flattened(g, along[1], samples), shape.dims[3]);
    const int64_t bins = dlp_shape_total_size(samples);
    graph_value *table = as_table(g, call->inputs[0]);
    table = dlpi_graph_reshape(g, table, DLP_SHAPE(1, dlpi_span(table, 0, 2), shape.dims[1]));
    if (averages)
        return as_picture(g, gather_taps(g, table, all, DLP_SHAPE(bins)), samples);
    const dlp_shape each = DLP_SHAPE(shape_of(all.index).dims[0], bins);
    graph_value *rows = gather_taps(
        g, table, (taps){dlpi_graph_unsqueeze(g, all.index, 0), dlpi_graph_unsqueeze(g, all.weight, 0)},
        each);
    rows = dlpi_graph_reshape(g, rows, DLP_SHAPE(each.dims[0], bins, shape.dims[1]));
    return as_picture(g, dlpi_graph_reduce(g, DLP_REDUCE_MAX, rows, DLP_INTS(0)), samples);
}

#define ROI_ALIGN                                                                                            \
    "coordinate_transformation_mode:s=half_pixel|output_half_pixel mode:s=avg|max output_height:i "          \
    "output_width:i sampling_ratio:i spatial_scale:f"
#define ROI_POOL "pooled_shape:I spatial_scale:f"

/* GridSample's modes have an older name too. */
const model_operator dlpi_sampling_operators[] = {
    {"AffineGrid", lower_affine_grid, INPUTS(2, 2), .attributes = "align_corners:i",
     .known_inputs = INPUT(1)},
    {"Col2Im", lower_col2im, INPUTS(3, 3), .attributes = "dilations:I pads:I strides:I",
     .known_inputs = INPUT(1) | INPUT(2)},
    {"DeformConv", lower_deform_conv, INPUTS(3, 5),
     .attributes = "dilations:I group:i kernel_shape:I offset_group:i pads:I strides:I", .role = ROLE_CONV},
    {"GridSample", lower_grid_sample, INPUTS(2, 2),
     .attributes = "align_corners:i mode:s=linear|nearest|cubic|bilinear|nearest|bicubic "
                   "padding_mode:s=zeros|border|reflection"},
    {"MaxRoiPool", lower_roi_pool, false, INPUTS(2, 2), .attributes = ROI_POOL, .known_inputs = INPUT(2),
     MEASURED_BY(lower_count_samples, false, INPUTS(2, 2), .attributes = ROI_POOL,
                 .unread_inputs = INPUT(0))},
    {"RoiAlign", lower_roi_pool, true, INPUTS(3, 3), .attributes = ROI_ALIGN, .known_inputs = INPUT(3),
     .forerunner_unless = "sampling_ratio",
     MEASURED_BY(lower_count_samples, true, INPUTS(2, 2), .attributes = ROI_ALIGN,
                 .unread_inputs = INPUT(0))},
    {0},
};
