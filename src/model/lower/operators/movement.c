/* Operators that copy elements to new places. */
#include "model/lower/call.h"

#include "base/element.h"
#include "base/integer.h"

SIMPLE_NODE(tile, NODE_TILE, dlp_tile_params)
SIMPLE_NODE(depth_to_space, NODE_DEPTH_TO_SPACE, dlp_blocks_params)
SIMPLE_NODE(space_to_depth, NODE_SPACE_TO_DEPTH, dlp_blocks_params)
SIMPLE_NODE(resize_axes, NODE_RESIZE_AXES, dlp_resize_axes_params)

/* Before opset 6 it has one count, and then an axis. */
static graph_value *lower_tile(const operator_call *call) {
    dlp_ints repeats = dlpi_call_short(call, NULL, 1);
    if (call->inputs[2]) {
        const int32_t rank = input_shape(call, 0).rank;
        const dlp_ints axis = dlpi_call_short(call, NULL, 2);
        const int64_t count = repeats.values[0];
        if (repeats.count != 1 || axis.count != 1)
            return REFUSE(call, "with an axis, it takes one count");
        repeats = (dlp_ints){rank, {1, 1, 1, 1, 1, 1, 1, 1}};
        repeats.values[dlpi_call_axis(call, axis.values[0], rank)] = count;
    }
    return tile_node(call->g, call->inputs[0], (dlp_tile_params){repeats});
}

/* The axes that a node names, or all; each once. */
static dlp_ints distinct_axes(const operator_call *call, const char *name, int32_t input) {
    const int32_t rank = input_shape(call, 0).rank;
    dlp_ints axes = dlpi_call_ints(call, name, input).given ? dlpi_call_short(call, name, input)
                                                            : dlpi_axes_from(0, rank);
    int32_t listed[DLP_MAX_RANK] = {0};
    for (int32_t i = 0; i < axes.count; i++) {
        axes.values[i] = dlpi_call_axis(call, axes.values[i], rank);
        if (listed[axes.values[i]]++ > 0)
            dlpi_graph_check(call->g, INVALID("axis %" PRId64 " is listed twice", axes.values[i]));
    }
    return axes;
}

static graph_value *lower_pad(const operator_call *call) {
    const dlp_dtype dtype = call->inputs[0]->tensor.dtype;
    const int32_t rank = input_shape(call, 0).rank;
    const dlp_ints axes = distinct_axes(call, NULL, 3);
    const number_list pads = dlpi_call_ints(call, "pads", 1);
    if (pads.count != 2 * axes.count)
        return REFUSE(call, "pads has %" PRId32 " entries, not two for each of %" PRId32 " axes", pads.count,
                      axes.count);
    dlp_pad_params params = {{.count = rank},
                             {.count = rank},
                             (dlp_pad_mode)dlpi_call_choice(call, "mode"),
                             .value = dlpi_call_float(call, "value", 0)};
    for (int32_t i = 0; i < axes.count; i++) {
        params.before.values[axes.values[i]] = pads.ints[i];
        params.after.values[axes.values[i]] = pads.ints[axes.count + i];
    }
    graph_value *constant = call->inputs[2];
    if (constant && value_elements(constant) > 0) {
        if (constant->tensor.dtype != dtype || value_elements(constant) != 1)
            return REFUSE(call, "its constant is %s%s, not one %s", dlp_dtype_name(constant->tensor.dtype),
                          dlp_shape_print(constant->tensor.shape).text, dlp_dtype_name(dtype));
        params.element = dlpi_graph_data(call->g, constant);
    }
    return dlpi_graph_pad(call->g, call->inputs[0], params);
}

/* An odd element is added to, or cut from, the end. */
static graph_value *lower_center_crop_pad(const operator_call *call) {
    const dlp_shape shape = input_shape(call, 0);
    const dlp_ints axes = distinct_axes(call, "axes", ABSENT);
    const dlp_ints sizes = dlpi_call_short(call, NULL, 1);
    if (sizes.count != axes.count)
        return REFUSE(call, "its shape has %" PRId32 " entries for %" PRId32 " axes", sizes.count,
                      axes.count);
    dlp_pad_params params = {.before.count = shape.rank, .after.count = shape.rank};
    for (int32_t i = 0; i < axes.count; i++) {
        const int64_t change = saturating_sub(sizes.values[i], shape.dims[axes.values[i]]);
        params.before.values[axes.values[i]] = change / 2;
        params.after.values[axes.values[i]] = change - change / 2;
    }
    return dlpi_graph_pad(call->g, call->inputs[0], params);
}

static graph_value *lower_blocks(const operator_call *call) {
    const dlp_blocks_params params = {dlpi_call_int(call, "blocksize", 0), DLP_NCHW,
                                      (dlp_block_order)dlpi_call_choice(call, "mode")};
    return call->node->op->variant ? depth_to_space_node(call->g, call->inputs[0], params)
                                   : space_to_depth_node(call->g, call->inputs[0], params);
}

/* Upsample, and Resize before opset 11, round up on the axes that shrink and down on those that grow. */
static graph_value *old_resize(const operator_call *call, graph_value *x, dlp_resize_axes_params params) {
    for (int32_t i = 0; i < call->node->attribute_count; i++) {
        const ir_attribute *attribute = call->node->attributes + i;
        if (attribute != dlpi_ir_attribute(call->node, "mode") && attribute->type != ATTRIBUTE_FLOATS)
            return REFUSE(call, "attribute %s needs opset 11", attribute->name);
    }
    const number_list scales = dlpi_call_floats(call, "scales", 1);
    float *shrinking = dlpi_graph_keep(call->g, NULL, 2 * (size_t)scales.count * sizeof(float));
    float *growing = shrinking ? shrinking + scales.count : NULL;
    bool shrinks = false;
    for (int32_t i = 0; shrinking && i < scales.count; i++) {
        const bool goes_first = scales.floats[i] < 1 && params.mode == DLP_RESIZE_NEAREST;
        shrinking[i] = goes_first ? scales.floats[i] : 1;
        growing[i] = goes_first ? 1 : scales.floats[i];
        shrinks |= goes_first;
    }
    params.scale_count = scales.count;
    params.coordinates = DLP_ASYMMETRIC;
    params.scales = shrinking;
    params.rounding = DLP_ROUND_CEIL;
    x = shrinks ? resize_axes_node(call->g, x, params) : x;
    params.scales = growing;
    params.rounding = DLP_ROUND_FLOOR;
    return resize_axes_node(call->g, x, params);
}

static void read_resize(const operator_call *call, dlp_resize_axes_params *params) {
    const number_list roi = dlpi_call_floats(call, NULL, 1);
    const number_list scales = dlpi_call_floats(call, NULL, 2);
    const float cubic = dlpi_call_float(call, "cubic_coeff_a", -0.75F);
    params->axes = dlpi_call_short(call, "axes", ABSENT);
    params->sizes = dlpi_call_short(call, NULL, 3);
    params->scales = scales.count > 0 ? scales.floats : NULL;
    params->scale_count = scales.count;
    params->aspect_policy = (dlp_aspect_policy)dlpi_call_choice(call, "keep_aspect_ratio_policy");
    params->coordinates = (dlp_coordinates)dlpi_call_choice(call, "coordinate_transformation_mode");
    params->rounding = (dlp_rounding)dlpi_call_choice(call, "nearest_mode");
    params->cubic_coefficient = dlpi_graph_keep(call->g, &cubic, sizeof cubic);
    params->antialias = dlpi_call_int(call, "antialias", 0);
    params->exclude_outside = dlpi_call_int(call, "exclude_outside", 0);
    params->extrapolation_value = dlpi_call_float(call, "extrapolation_value", 0);
    if (params->coordinates == DLP_TF_CROP_AND_RESIZE) {
        params->roi = roi.floats;
        params->roi_count = roi.count;
    }
}

/* Integers that the filters do not take go through float32, and round to the nearest as uint8 does. */
static graph_value *lower_resize(const operator_call *call) {
    graph *g = call->g;
    const dlp_dtype dtype = call->inputs[0]->tensor.dtype;
    dlp_resize_axes_params params = {.mode = (dlp_resize_mode)dlpi_call_choice(call, "mode")};
    const bool widens = params.mode != DLP_RESIZE_NEAREST && !dlpi_dtype_is_float(dtype) &&
                        dtype != DLP_UINT8 && dtype != DLP_BOOL;
    graph_value *x = dlpi_graph_cast(g, call->inputs[0], widens ? DLP_FLOAT32 : dtype);
    if (call->model->opset < 11 || call->node->op->most_inputs == 2) {
        x = old_resize(call, x, params);
    } else {
        read_resize(call, &params);
        x = resize_axes_node(g, x, params);
    }
    return widens ? dlpi_graph_cast(g, dlpi_graph_unary(g, DLP_OP_ROUND, x), dtype) : x;
}

/* Choices are in the order of the library's enumerations. */
#define RESIZE                                                                                               \
    "antialias:i axes:I cubic_coeff_a:f exclude_outside:i extrapolation_value:f "                            \
    "mode:s=nearest|linear|cubic "                                                                           \
    "coordinate_transformation_mode:s=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|"     \
    "asymmetric|tf_crop_and_resize|tf_half_pixel_for_nn "                                                    \
    "keep_aspect_ratio_policy:s=stretch|not_larger|not_smaller "                                             \
    "nearest_mode:s=round_prefer_floor|round_prefer_ceil|floor|ceil"

const model_operator dlpi_movement_operators[] = {
    {"CenterCropPad", lower_center_crop_pad, INPUTS(2, 2), .attributes = "axes:I", .known_inputs = INPUT(1)},
    {"DepthToSpace", lower_blocks, true, INPUTS(1, 1), .attributes = "blocksize:i mode:s=DCR|CRD"},
    {"Pad", lower_pad, INPUTS(1, 4), .attributes = "mode:s=constant|edge|reflect|wrap pads:I value:f",
     .known_inputs = INPUT(1) | INPUT(2) | INPUT(3)},
    {"Resize", lower_resize, INPUTS(1, 4), .attributes = RESIZE,
     .known_inputs = INPUT(1) | INPUT(2) | INPUT(3)},
    {"SpaceToDepth", lower_blocks, false, INPUTS(1, 1), .attributes = "blocksize:i"},
    {"Tile", lower_tile, INPUTS(2, 3), .known_inputs = INPUT(1) | INPUT(2)},
    {"Upsample", lower_resize, INPUTS(1, 2), .attributes = "mode:s=nearest|linear scales:F",
     .known_inputs = INPUT(1)},
    {0},
};
