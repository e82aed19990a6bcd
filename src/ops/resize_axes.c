/* ONNX's Resize. */
#include <dlprim/resize.h>

#include "base/element.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/movement.h"
#include "ops/resample.h"

#include <math.h>

#define DEFAULT_CUBIC_COEFFICIENT (-0.75)

typedef struct axis_resize {
    const dlp_resize_axes_params *params;
    int64_t size, count;
    double length;     /* the scale times the size, which need not be whole */
    double start, end; /* of the region of interest */
} axis_resize;

static dlp_status check_choice(const char *name, uint32_t value, uint32_t last, const char *type) {
    return value <= last ? DLP_OK : INVALID("%s %" PRId32 " is not a %s", name, (int32_t)value, type);
}

static dlp_status check_floats(const char *name, const float *values, int32_t count, int32_t wanted) {
    if (count != wanted)
        return INVALID("%s has %" PRId32 " entries, but the axes need %" PRId32, name, count, wanted);
    if (count > 0 && !values)
        return INVALID("%s is NULL", name);
    for (int32_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return INVALID("%s has the value %g", name, values[i]);
    return DLP_OK;
}

static dlp_status check_params(const dlp_resize_axes_params *params, int32_t axes) {
    TRY(CHECK_RESERVED(params));
    TRY(check_choice("mode", params->mode, DLP_RESIZE_CUBIC, "dlp_resize_mode"));
    TRY(check_choice("coordinates", params->coordinates, DLP_TF_HALF_PIXEL_FOR_NN, "dlp_coordinates"));
    TRY(check_choice("rounding", params->rounding, DLP_ROUND_CEIL, "dlp_rounding"));
    TRY(check_choice("aspect_policy", params->aspect_policy, DLP_ASPECT_NOT_SMALLER, "dlp_aspect_policy"));
    if (params->cubic_coefficient)
        TRY(check_floats("cubic_coefficient", params->cubic_coefficient, 1, 1));
    if (params->coordinates == DLP_TF_CROP_AND_RESIZE && params->roi_count != 0)
        TRY(check_floats("roi", params->roi, params->roi_count, 2 * axes));
    if (params->scale_count != 0 && params->sizes.count != 0)
        return INVALID("sizes and scales exclude each other");
    if (params->scale_count != 0)
        return check_floats("scales", params->scales, params->scale_count, axes);
    if (params->sizes.count != axes)
        return INVALID("sizes has %" PRId32 " entries, but the axes need %" PRId32, params->sizes.count,
                       axes);
    for (int32_t i = 0; i < axes; i++)
        if (params->sizes.values[i] < 0)
            return INVALID("sizes has the negative value %" PRId64, params->sizes.values[i]);
    return DLP_OK;
}

/* The entry of `sizes` whose ratio an aspect policy gives to all, or -1. */
static int32_t leading_entry(const dlp_shape *input, const dlp_resize_axes_params *params,
                             const int32_t *axes) {
    int32_t best = -1;
    double best_scale = 0;
    for (int32_t i = 0; i < params->sizes.count && params->aspect_policy != DLP_ASPECT_STRETCH; i++) {
        if (input->dims[axes[i]] == 0)
            continue;
        const double scale = (double)params->sizes.values[i] / (double)input->dims[axes[i]];
        if (best < 0 ||
            (params->aspect_policy == DLP_ASPECT_NOT_LARGER ? scale < best_scale : scale > best_scale)) {
            best = i;
            best_scale = scale;
        }
    }
    return best;
}

static dlp_status set_length(const dlp_shape *input, const int32_t *axes, int32_t entry,
                             axis_resize *resize) {
    const dlp_resize_axes_params *params = resize->params;
    const int32_t leader = leading_entry(input, params, axes);
    const double size = (double)resize->size;
    double count = 0;
    if (params->scale_count > 0) {
        const float scale = params->scales[entry];
        if (scale <= 0)
            return INVALID("scales has the value %g, which is not positive", scale);
        resize->length = size * scale;
        /* In float32, as shape inference does it: 10 times 0.7 is 7. */
        count = scale == 1 ? size : floorf((float)resize->size * scale);
    } else if (leader >= 0) {
        resize->length = size * (double)params->sizes.values[leader] / (double)input->dims[axes[leader]];
        count = floor(resize->length + 0.5);
    } else {
        count = resize->length = (double)params->sizes.values[entry];
    }
    if (count == size)
        return DLP_OK;
    if (count > (double)DLP_MAX_RESIZE_SIDE || resize->size == 0)
        return INVALID("axis %" PRId32 " cannot go from %" PRId64 " to %.0f elements; the limit is %" PRId64,
                       axes[entry], resize->size, count, resize->size == 0 ? 0 : DLP_MAX_RESIZE_SIDE);
    resize->count = (int64_t)count;
    return DLP_OK;
}

/* What becomes of each axis of the input. */
static dlp_status resolve(const dlp_shape *input, const dlp_resize_axes_params *params,
                          axis_resize *resizes) {
    int32_t axes[DLP_MAX_RANK];
    for (int32_t axis = 0; axis < DLP_MAX_RANK; axis++) {
        const int64_t size = axis < input->rank ? input->dims[axis] : 1;
        axes[axis] = axis;
        resizes[axis] = (axis_resize){params, size, size, (double)size, 0, 1};
    }
    if (params->axes.count != 0)
        TRY(dlpi_resolve_axes(&params->axes, input->rank, axes));
    const int32_t count = params->axes.count != 0 ? params->axes.count : input->rank;
    TRY(check_params(params, count));
    for (int32_t i = 0; i < count; i++) {
        axis_resize *resize = &resizes[axes[i]];
        TRY(set_length(input, axes, i, resize));
        if (params->coordinates == DLP_TF_CROP_AND_RESIZE && params->roi_count != 0) {
            resize->start = params->roi[i];
            resize->end = params->roi[count + i];
        }
    }
    return DLP_OK;
}

static bool changes(const axis_resize *resize) {
    return resize->count != resize->size || resize->length != (double)resize->size || resize->start != 0 ||
           resize->end != 1;
}

static axis_filter place(const axis_resize *resize) {
    const dlp_coordinates coordinates = resize->params->coordinates;
    const double size = (double)resize->size;
    axis_filter filter = dlpi_identity_filter(resize->size);
    filter.count = resize->count;
    filter.numerator = size;
    filter.denominator = resize->length;
    filter.extrapolates = coordinates == DLP_TF_CROP_AND_RESIZE;
    if (coordinates == DLP_ALIGN_CORNERS || coordinates == DLP_TF_CROP_AND_RESIZE) {
        const bool single = resize->length <= 1;
        filter.lead = single && filter.extrapolates ? 0.5 : 0;
        filter.numerator = (resize->end - resize->start) * (size - 1);
        filter.denominator = single ? 1 : resize->length - 1;
        filter.shift = resize->start * (size - 1);
    } else if (coordinates == DLP_HALF_PIXEL_SYMMETRIC) {
        /* Counted from the middle, which then falls exactly on the input's. */
        filter.lead = (1 - (double)resize->count) / 2;
        filter.shift = (size - 1) / 2;
    } else if (coordinates != DLP_ASYMMETRIC &&
               !(coordinates == DLP_PYTORCH_HALF_PIXEL && resize->count == 1)) {
        filter.lead = 0.5;
        filter.shift = coordinates == DLP_TF_HALF_PIXEL_FOR_NN ? 0 : -0.5;
    }
    return filter;
}

/* Where a sample lies near a tie, rounding picks the pixel. The rules that only divide by the scale do so in
 * float32, as ONNX Runtime does, since that is what exported models are checked against. */
static double nearest_position(const axis_resize *resize, const axis_filter *filter, int64_t x) {
    const dlp_coordinates coordinates = resize->params->coordinates;
    if (coordinates == DLP_HALF_PIXEL_SYMMETRIC || coordinates == DLP_ALIGN_CORNERS ||
        coordinates == DLP_TF_CROP_AND_RESIZE)
        return dlpi_exact_position(filter, x);
    const float centre = (float)x + (float)filter->lead;
    const float quotient = centre / (float)(filter->denominator / filter->numerator);
    return (float)(quotient + filter->shift);
}

static void nearest_indices(const void *user, int64_t size, int64_t count, int64_t *indices) {
    const axis_resize *resize = user;
    const dlp_rounding rounding = resize->params->rounding;
    const axis_filter filter = place(resize);
    for (int64_t x = 0; x < count; x++) {
        const double position = nearest_position(resize, &filter, x);
        const double inside = fmin(fmax(position, 0), (double)(size - 1));
        const double index = rounding == DLP_ROUND_PREFER_FLOOR  ? ceil(inside - 0.5)
                             : rounding == DLP_ROUND_PREFER_CEIL ? floor(inside + 0.5)
                             : rounding == DLP_ROUND_FLOOR       ? floor(inside)
                                                                 : ceil(inside);
        indices[x] = filter.extrapolates && inside != position ? -1 : min_i64((int64_t)index, size - 1);
    }
}

static dlp_status resize_nearest(mapped_view *view, const void *untyped) {
    const dlp_resize_axes_params *params = untyped;
    axis_resize resizes[DLP_MAX_RANK];
    TRY(resolve(&view->shape, params, resizes));
    if (params->coordinates == DLP_TF_CROP_AND_RESIZE && view->width > 0) {
        uint8_t element[sizeof(uint64_t)] = {0};
        if (!dlpi_element_write(view->dtype, params->extrapolation_value, element))
            return INVALID("%s cannot hold extrapolation_value %g", dlp_dtype_name(view->dtype),
                           params->extrapolation_value);
        dlpi_view_set_fill(view, element);
    }
    for (int32_t axis = 0; axis < view->shape.rank; axis++)
        if (changes(&resizes[axis]))
            TRY(dlpi_view_gather(view, axis, resizes[axis].count, nearest_indices, &resizes[axis]));
    return DLP_OK;
}

static dlp_status resize_filtered(const dlp_shape *input, const void *untyped, filtered_axes *filtered) {
    const dlp_resize_axes_params *params = untyped;
    axis_resize resizes[DLP_MAX_RANK];
    TRY(resolve(input, params, resizes));
    filtered->fill = params->extrapolation_value;
    for (int32_t axis = 0; axis < input->rank; axis++) {
        const axis_resize *resize = &resizes[axis];
        filtered->shape.dims[axis] = resize->count;
        if (!changes(resize) || resize->count == 0)
            continue;
        axis_filter filter = place(resize);
        filter.cubic = params->mode == DLP_RESIZE_CUBIC;
        filter.coefficient =
            params->cubic_coefficient ? *params->cubic_coefficient : DEFAULT_CUBIC_COEFFICIENT;
        filter.stretch = params->antialias ? fmax((double)resize->size / resize->length, 1) : 1;
        filter.exclude_outside = params->exclude_outside;
        filtered->axes[filtered->count] = axis;
        filtered->filters[filtered->count++] = filter;
    }
    return DLP_OK;
}

static bool is_filtered(const dlp_resize_axes_params *params) {
    return params && params->mode != DLP_RESIZE_NEAREST;
}

dlp_status dlp_resize_axes_shape(dlp_shape input, const dlp_resize_axes_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("resize_axes", is_filtered(params)
                                          ? dlpi_filter_shape(resize_filtered, &input, params, output)
                                          : dlpi_move_shape(resize_nearest, &input, params, output));
}

dlp_status dlp_resize_axes(dlp_context *context, const dlp_tensor *input,
                           const dlp_resize_axes_params *params, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("resize_axes", is_filtered(params)
                                          ? dlpi_filter(resize_filtered, context, input, params, output)
                                          : dlpi_move(resize_nearest, context, input, params, output));
}
