/* Operators that usually move no data. */
#include "model/lower/call.h"

#include "base/element.h"
#include "base/integer.h"

static graph_value *lower_identity(const operator_call *call) {
    return call->inputs[0];
}

static bool is_zero(graph *g, graph_value *value) {
    const void *data = value_elements(value) == 1 ? dlpi_graph_data(g, value) : NULL;
    return data && dlpi_element_read(value->tensor.dtype, data) == 0;
}

/* Outside training it drops nothing, whatever its ratio and seed. */
static graph_value *lower_dropout(const operator_call *call) {
    graph *g = call->g;
    if (call->inputs[2] && !is_zero(g, call->inputs[2]) && !(call->inputs[1] && is_zero(g, call->inputs[1])))
        dlpi_graph_check(g, FAIL(DLP_UNSUPPORTED, "training_mode is not supported"));
    const dlp_dtype mask_type = call->model->opset < 10 ? call->inputs[0]->tensor.dtype : DLP_BOOL;
    if (call->node->output_count > 1)
        call->outputs[1] = dlpi_graph_broadcast(g, dlpi_graph_scalar(g, mask_type, 1), input_shape(call, 0));
    return call->inputs[0];
}

static graph_value *lower_reshape(const operator_call *call) {
    if (!dlpi_call_ints(call, "shape", 1).given)
        return REFUSE(call, "it has no shape");
    const dlp_ints dims = dlpi_call_short(call, "shape", 1);
    bool has_zero = false;
    for (int32_t i = 0; i < dims.count; i++)
        has_zero |= dims.values[i] == 0;
    dlp_shape shape = {0};
    dlpi_graph_check(call->g, has_zero && dlpi_call_int(call, "allowzero", 0)
                                  ? dlp_shape_from_range(dims.values, dims.count, &shape)
                                  : dlp_shape_reshape(input_shape(call, 0), dims, &shape));
    return dlpi_graph_reshape(call->g, call->inputs[0], shape);
}

static graph_value *lower_flatten(const operator_call *call) {
    const dlp_shape shape = input_shape(call, 0);
    const int64_t given = dlpi_call_int(call, "axis", 1);
    const int32_t axis = given == shape.rank ? shape.rank : dlpi_call_axis(call, given, shape.rank);
    dlp_shape matrix = DLP_SHAPE(1, 1);
    for (int32_t i = 0; i < shape.rank; i++)
        matrix.dims[i >= axis] *= shape.dims[i];
    return dlpi_graph_reshape(call->g, call->inputs[0], matrix);
}

static graph_value *lower_squeeze(const operator_call *call) {
    const dlp_ints axes = dlpi_call_short(call, "axes", 1);
    dlp_shape shape = {0};
    dlpi_graph_check(call->g, axes.count > 0 ? dlp_shape_squeeze(input_shape(call, 0), axes, &shape)
                                             : dlp_shape_squeeze_all(input_shape(call, 0), &shape));
    return dlpi_graph_reshape(call->g, call->inputs[0], shape);
}

static graph_value *lower_unsqueeze(const operator_call *call) {
    const dlp_ints axes = dlpi_call_short(call, "axes", 1);
    dlp_shape shape = input_shape(call, 0);
    const int32_t rank = shape.rank + axes.count;
    int32_t listed[2 * DLP_MAX_RANK] = {0};
    for (int32_t i = 0; i < axes.count; i++)
        if (listed[dlpi_call_axis(call, axes.values[i], rank)]++ > 0)
            return REFUSE(call, "axis %" PRId64 " is listed twice", axes.values[i]);
    for (int32_t axis = 0; axis < rank; axis++)
        if (listed[axis])
            dlpi_graph_check(call->g, dlp_shape_unsqueeze(shape, axis, &shape));
    return dlpi_graph_reshape(call->g, call->inputs[0], shape);
}

static graph_value *lower_transpose(const operator_call *call) {
    return dlpi_graph_permute(call->g, call->inputs[0], dlpi_call_short(call, "perm", ABSENT));
}

static graph_value *lower_expand(const operator_call *call) {
    const dlp_ints dims = dlpi_call_short(call, NULL, 1);
    dlp_shape shape = {0};
    dlpi_graph_check(call->g, dlp_shape_from_range(dims.values, dims.count, &shape));
    dlpi_graph_check(call->g, dlp_shape_broadcast(input_shape(call, 0), shape, &shape));
    return dlpi_graph_broadcast(call->g, call->inputs[0], shape);
}

/* Unlike Python, ONNX clamps a backward slice's start to the first element. */
static graph_value *lower_slice(const operator_call *call) {
    const dlp_ints starts = dlpi_call_short(call, "starts", 1);
    const dlp_ints ends = dlpi_call_short(call, "ends", 2);
    const dlp_ints axes = dlpi_call_short(call, "axes", 3);
    const dlp_ints steps = dlpi_call_short(call, NULL, 4);
    if (ends.count != starts.count || (axes.count && axes.count != starts.count) ||
        (steps.count && steps.count != starts.count))
        return REFUSE(call,
                      "starts, ends, axes and steps have %" PRId32 ", %" PRId32 ", %" PRId32 " and %" PRId32
                      " entries",
                      starts.count, ends.count, axes.count, steps.count);
    dlp_shape shape = input_shape(call, 0);
    view_params view = dlpi_whole_view();
    int32_t listed[DLP_MAX_RANK] = {0};
    for (int32_t i = 0; i < starts.count; i++) {
        const int32_t axis = dlpi_call_axis(call, axes.count ? axes.values[i] : i, shape.rank);
        const int64_t size = shape.dims[axis];
        const int64_t step = steps.count ? max_i64(steps.values[i], -INT64_MAX) : 1;
        if (step == 0 || listed[axis]++ > 0)
            return REFUSE(call, "axis %" PRId32 " %s", axis,
                          step == 0 ? "has a step of 0" : "is listed twice");
        const int64_t highest = step > 0 ? size : size - 1;
        const int64_t start = clamp_i64(starts.values[i] + (starts.values[i] < 0 ? size : 0), 0, highest);
        const int64_t end =
            clamp_i64(ends.values[i] + (ends.values[i] < 0 ? size : 0), step > 0 ? 0 : -1, highest);
        view.starts[axis] = start;
        view.steps[axis] = step;
        shape.dims[axis] = ceil_div(max_i64(step > 0 ? end - start : start - end, 0), abs_i64(step));
    }
    return dlpi_graph_view(call->g, call->inputs[0], &view, shape);
}

static graph_value *lower_split(const operator_call *call) {
    const int32_t count = call->node->output_count;
    const int32_t axis = dlpi_call_axis(call, dlpi_call_int(call, "axis", 0), input_shape(call, 0).rank);
    const int64_t length = input_shape(call, 0).dims[axis];
    const number_list sizes = dlpi_call_ints(call, "split", 1);
    const int64_t asked = sizes.count > 0 ? sizes.count : dlpi_call_int(call, "num_outputs", count);
    if (asked != count || dlpi_call_int(call, "num_outputs", count) != count)
        return REFUSE(call, "it has %" PRId32 " outputs, which is not the number of pieces that it asks for",
                      count);
    int64_t start = 0;
    for (int32_t i = 0; i < count; i++) {
        const int64_t size =
            sizes.count > 0 ? sizes.ints[i] : min_i64(ceil_div(length, count), length - start);
        if (size < 0 || size > length - start || (i == count - 1 && size != length - start))
            return REFUSE(call, "its sizes do not add up to %" PRId64 ", the size of axis %" PRId32, length,
                          axis);
        call->outputs[i] = dlpi_graph_slice_axis(call->g, call->inputs[0], axis, start, size);
        start += size;
    }
    return call->outputs[0];
}

static graph_value *lower_concat(const operator_call *call) {
    if (!dlpi_ir_attribute(call->node, "axis"))
        return REFUSE(call, "it has no axis");
    const int32_t axis = dlpi_call_axis(call, dlpi_call_int(call, "axis", 0), input_shape(call, 0).rank);
    return dlpi_graph_concat(call->g, call->inputs, call->node->input_count, axis);
}

const model_operator dlpi_view_operators[] = {
    {"Concat", lower_concat, INPUTS(1, MANY), .attributes = "axis:i"},
    {"Dropout", lower_dropout, INPUTS(1, 3), .more_outputs = 1, .attributes = "ratio:f seed:i",
     .known_inputs = INPUT(1) | INPUT(2)},
    {"Expand", lower_expand, INPUTS(2, 2), .known_inputs = INPUT(1)},
    {"Flatten", lower_flatten, INPUTS(1, 1), .attributes = "axis:i"},
    {"Identity", lower_identity, INPUTS(1, 1), .role = ROLE_IDENTITY},
    {"Reshape", lower_reshape, INPUTS(1, 2), .attributes = "allowzero:i shape:I", .known_inputs = INPUT(1)},
    {"Slice", lower_slice, INPUTS(1, 5), .attributes = "starts:I ends:I axes:I",
     .known_inputs = INPUT(1) | INPUT(2) | INPUT(3) | INPUT(4)},
    {"Split", lower_split, INPUTS(1, 2), .more_outputs = MANY, .attributes = "axis:i split:I num_outputs:i",
     .known_inputs = INPUT(1)},
    {"Squeeze", lower_squeeze, INPUTS(1, 2), .attributes = "axes:I", .known_inputs = INPUT(1)},
    {"Transpose", lower_transpose, INPUTS(1, 1), .attributes = "perm:I"},
    {"Unsqueeze", lower_unsqueeze, INPUTS(1, 2), .attributes = "axes:I", .known_inputs = INPUT(1)},
    {0},
};
