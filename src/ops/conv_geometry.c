#include "ops/conv_geometry.h"

#include "base/error.h"
#include "base/integer.h"
#include "base/shape.h"
#include "base/window.h"

/* Offsets of taps and padding then fit 64 bits. */
#define MAX_EXTENT (INT64_C(1) << 24)

dlp_status dlpi_conv_groups(const dlp_shape *weights, const dlp_conv_params *params, conv_groups *groups) {
    REQUIRE_POINTER(params);
    TRY(CHECK_RESERVED(params));
    TRY(dlpi_within("weights", dlpi_shape_check(weights)));
    if (weights->rank < 3 || weights->rank > 2 + WINDOW_AXES)
        return INVALID("the weights %s do not have rank 3, 4 or 5", SHAPE_TEXT(*weights));
    for (int32_t axis = 2; axis < weights->rank; axis++)
        if (weights->dims[axis] == 0)
            return INVALID("the kernel of the weights %s is empty", SHAPE_TEXT(*weights));
    const int64_t count = params->groups ? params->groups : 1;
    if (count < 0 || weights->dims[0] % count != 0)
        return INVALID("groups %" PRId64 " does not divide the first axis of the weights %s", count,
                       SHAPE_TEXT(*weights));
    const int64_t first = weights->dims[0] / count;
    const int64_t second = weights->dims[1];
    if (second > INT64_MAX / count)
        return INVALID("%" PRId64 " groups of the weights %s overflow 64 bits", count, SHAPE_TEXT(*weights));
    *groups = params->transposed ? (conv_groups){count, first, second} : (conv_groups){count, second, first};
    return DLP_OK;
}

static dlp_status check_list(const char *name, const dlp_ints *list, int32_t spatial_rank, int64_t least,
                             int64_t most) {
    TRY(dlpi_ints_check(name, list));
    if (list->count != 0 && list->count != spatial_rank)
        return INVALID("%s has %" PRId32 " entries, but there are %" PRId32 " spatial axes", name,
                       list->count, spatial_rank);
    for (int32_t i = 0; i < list->count; i++)
        if (list->values[i] < least || list->values[i] > most)
            return INVALID("%s[%" PRId32 "] is %" PRId64 ", outside %" PRId64 " to %" PRId64, name, i,
                           list->values[i], least, most);
    return DLP_OK;
}

static dlp_status check_params(const dlp_conv_params *params, int32_t spatial_rank) {
    TRY(check_list("strides", &params->strides, spatial_rank, 1, MAX_EXTENT));
    TRY(check_list("dilations", &params->dilations, spatial_rank, 1, MAX_EXTENT));
    TRY(check_list("pad_before", &params->pad_before, spatial_rank, 0, MAX_EXTENT));
    TRY(check_list("pad_after", &params->pad_after, spatial_rank, 0, MAX_EXTENT));
    TRY(check_list("output_padding", &params->output_padding, spatial_rank, 0, MAX_EXTENT));
    TRY(check_list("output_size", &params->output_size, spatial_rank, 0, INT64_MAX));
    TRY(dlpi_check_layout(params->layout));
    if ((uint32_t)params->padding > DLP_PADDING_SAME_LOWER)
        return INVALID("padding %" PRId32 " is not a dlp_padding", (int32_t)params->padding);
    if (!params->transposed && (params->output_padding.count || params->output_size.count))
        return INVALID("%s is only for a transposed convolution",
                       params->output_size.count ? "output_size" : "output_padding");
    for (int32_t i = 0; params->padding != DLP_PADDING_AS_GIVEN && i < spatial_rank; i++)
        if (dlpi_ints_at(&params->pad_before, i, 0) || dlpi_ints_at(&params->pad_after, i, 0))
            return INVALID("padding %" PRId32 " leaves no choice of pad_before and pad_after",
                           (int32_t)params->padding);
    return DLP_OK;
}

static dlp_status size_forward(const dlp_conv_params *params, int32_t i, int64_t extent, conv_axis *axis) {
    if (params->padding != DLP_PADDING_AS_GIVEN) {
        axis->output = ceil_div(axis->input, axis->stride);
        axis->pad_before =
            padding_before(params->padding, window_overhang(axis->output, axis->stride, extent, axis->input));
        return DLP_OK;
    }
    const int64_t padded = axis->input + axis->pad_before + dlpi_ints_at(&params->pad_after, i, 0);
    if (padded < extent)
        return INVALID("the kernel spans %" PRId64 ", but the padded input only %" PRId64, extent, padded);
    axis->output = (padded - extent) / axis->stride + 1;
    return DLP_OK;
}

static dlp_status size_transposed(const dlp_conv_params *params, int32_t i, int64_t extent, conv_axis *axis) {
    const int64_t whole =
        (axis->input - 1) * axis->stride + extent + dlpi_ints_at(&params->output_padding, i, 0);
    if (params->output_size.count || params->padding != DLP_PADDING_AS_GIVEN) {
        axis->output = dlpi_ints_at(&params->output_size, i, axis->input * axis->stride);
        axis->pad_before = padding_before(params->padding, saturating_sub(whole, axis->output));
        return DLP_OK;
    }
    axis->output = whole - axis->pad_before - dlpi_ints_at(&params->pad_after, i, 0);
    if (axis->output < 0)
        return INVALID("the padding cuts %" PRId64 " from an output of %" PRId64, whole - axis->output,
                       whole);
    return DLP_OK;
}

static dlp_status resolve_axis(const dlp_conv_params *params, int32_t i, int64_t input, int64_t kernel,
                               conv_axis *axis) {
    *axis = (conv_axis){.input = input,
                        .kernel = kernel,
                        .stride = dlpi_ints_at(&params->strides, i, 1),
                        .dilation = dlpi_ints_at(&params->dilations, i, 1),
                        .pad_before = dlpi_ints_at(&params->pad_before, i, 0)};
    if (kernel - 1 > MAX_EXTENT / axis->dilation)
        return FAIL(DLP_UNSUPPORTED, "the dilated kernel spans more than %" PRId64, MAX_EXTENT);
    if (input > INT64_MAX / 2 / (params->transposed ? axis->stride : 1))
        return INVALID("the output's size overflows 64 bits");
    const int64_t extent = (kernel - 1) * axis->dilation + 1;
    return params->transposed ? size_transposed(params, i, extent, axis)
                              : size_forward(params, i, extent, axis);
}

dlp_status dlpi_conv_geometry(const dlp_shape *input, const dlp_shape *weights, const dlp_conv_params *params,
                              conv_geometry *geometry) {
    conv_groups groups;
    TRY(dlpi_conv_groups(weights, params, &groups));
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    if (input->rank != weights->rank)
        return INVALID("the ranks of the input %s and the weights %s differ", SHAPE_TEXT(*input),
                       SHAPE_TEXT(*weights));
    *geometry = (conv_geometry){.spatial_rank = input->rank - 2,
                                .channel_axis = params->layout == DLP_NHWC ? input->rank - 1 : 1,
                                .first_spatial_axis = params->layout == DLP_NHWC ? 1 : 2,
                                .output = *input};
    if (input->dims[geometry->channel_axis] != groups.count * groups.inputs)
        return INVALID("the input %s has %" PRId64 " channels, but the weights %s with groups %" PRId64
                       " take %" PRId64,
                       SHAPE_TEXT(*input), input->dims[geometry->channel_axis], SHAPE_TEXT(*weights),
                       groups.count, groups.count * groups.inputs);
    TRY(check_params(params, geometry->spatial_rank));
    geometry->output.dims[geometry->channel_axis] = groups.count * groups.outputs;
    for (int32_t i = 0; i < geometry->spatial_rank; i++) {
        const int32_t own = geometry->first_spatial_axis + i;
        const dlp_status status =
            resolve_axis(params, i, input->dims[own], weights->dims[2 + i], &geometry->axes[i]);
        if (status != DLP_OK) {
            dlp_private_prefix_error("input %s, weights %s, spatial axis %" PRId32, SHAPE_TEXT(*input),
                                     SHAPE_TEXT(*weights), i);
            return status;
        }
        geometry->output.dims[own] = geometry->axes[i].output;
    }
    return dlpi_within("output", dlpi_shape_check(&geometry->output));
}
