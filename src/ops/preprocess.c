#include <dlprim/preprocess.h>

#include "base/element.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/frame.h"
#include "ops/resample.h"

#include <math.h>
#include <stdlib.h>

#define MAX_PLANES 3

static int32_t batch_size(const dlp_preprocess_params *params) {
    return params->region_count > 0 ? params->region_count : 1;
}

static const dlp_region *region_at(const dlp_preprocess_params *params, const dlp_region *whole,
                                   int32_t index) {
    return params->region_count > 0 ? &params->regions[index] : whole;
}

static dlp_status check_regions(const dlp_preprocess_params *params, const dlp_region *whole) {
    if (params->region_count < 0 || (params->region_count > 0) != (params->regions != NULL))
        return INVALID("region_count is %" PRId32 ", and regions is %s", params->region_count,
                       params->regions ? "set" : "NULL");
    for (int32_t i = 0; i < params->region_count; i++) {
        const dlp_region *region = &params->regions[i];
        const bool empty = region->height < 1 || region->width < 1;
        if (empty || region->y < 0 || region->x < 0 || region->y > whole->height - region->height ||
            region->x > whole->width - region->width)
            return INVALID("region %" PRId32 ", %" PRId64 "x%" PRId64 " at y %" PRId64 " and x %" PRId64
                           ", %s the frame of %" PRId64 "x%" PRId64,
                           i, region->height, region->width, region->y, region->x,
                           empty ? "has no pixel of" : "leaves", whole->height, whole->width);
    }
    return DLP_OK;
}

static dlp_status check_values(const dlp_preprocess_params *params) {
    if ((uint32_t)params->filter > DLP_FILTER_CUBIC_ANTIALIAS)
        return INVALID("filter %" PRId32 " is not a dlp_filter", (int32_t)params->filter);
    TRY(dlpi_check_layout(params->layout));
    if (!isfinite(params->scale))
        return INVALID("scale is %g", params->scale);
    for (int32_t c = 0; c < 3; c++)
        if (!isfinite(params->mean[c]) || !isfinite(params->std[c]))
            return INVALID("channel %" PRId32 " has mean %g and std %g", c, params->mean[c], params->std[c]);
    const bool is_byte = dlpi_dtype_is_byte(params->dtype);
    if (!is_byte && params->dtype != DLP_FLOAT32 && params->dtype != DLP_FLOAT16)
        return FAIL(DLP_UNSUPPORTED, "dtype is %s, not float32, float16, int8 or uint8",
                    dlp_dtype_name(params->dtype));
    if (is_byte ? !isfinite(params->output_scale) ||
                      !dlpi_element_write(params->dtype, params->zero_point, &(uint64_t){0})
                : params->output_scale != 0 || params->zero_point != 0)
        return INVALID("output_scale %g and zero_point %" PRId32 " do not suit %s", params->output_scale,
                       params->zero_point, dlp_dtype_name(params->dtype));
    return DLP_OK;
}

static dlp_status check(const dlp_shape *frame, const dlp_preprocess_params *params, dlp_region *whole,
                        dlp_shape *output) {
    REQUIRE_POINTER(params);
    TRY(CHECK_RESERVED(params));
    REQUIRE_POINTER(output);
    TRY(dlpi_within("frame", dlpi_shape_check(frame)));
    TRY(dlpi_check_side("height", params->height));
    TRY(dlpi_check_side("width", params->width));
    TRY(check_values(params));
    TRY(dlpi_frame_check(frame, params, whole));
    TRY(check_regions(params, whole));
    const dlp_shape shape = params->layout == DLP_NHWC
                                ? DLP_SHAPE(batch_size(params), params->height, params->width, 3)
                                : DLP_SHAPE(batch_size(params), 3, params->height, params->width);
    TRY(dlpi_shape_check(&shape));
    *output = shape;
    return DLP_OK;
}

/* The part of the output that shows a region. */
static dlp_region picture_of(const dlp_preprocess_params *params, const dlp_region *region) {
    if (!params->letterbox)
        return (dlp_region){0, 0, params->height, params->width};
    const double scale =
        fmin((double)params->height / (double)region->height, (double)params->width / (double)region->width);
    const int64_t height = clamp_i64((int64_t)nearbyint((double)region->height * scale), 1, params->height);
    const int64_t width = clamp_i64((int64_t)nearbyint((double)region->width * scale), 1, params->width);
    return (dlp_region){(params->height - height) / 2, (params->width - width) / 2, height, width};
}

static bool is_cubic(dlp_filter filter) {
    return filter == DLP_FILTER_CUBIC || filter == DLP_FILTER_CUBIC_ANTIALIAS;
}

static dlp_status build_taps(const dlp_preprocess_params *params, const dlp_region *region,
                             resample_region *taps) {
    const dlp_resize_params preset = {
        .mode = is_cubic(params->filter) ? DLP_RESIZE_CUBIC : DLP_RESIZE_LINEAR,
        .match = params->filter >= DLP_FILTER_LINEAR_ANTIALIAS ? DLP_MATCH_PILLOW : DLP_MATCH_OPENCV};
    const dlp_region picture = picture_of(params, region);
    const dlp_shape source = DLP_SHAPE(region->height, region->width, 3);
    const axis_filter rows = dlpi_preset_filter(&preset, &source, 0, picture.height);
    const axis_filter columns = dlpi_preset_filter(&preset, &source, 1, picture.width);
    TRY(dlpi_taps_build(&rows, region->y, picture.y, &taps->rows));
    return dlpi_taps_build(&columns, region->x, picture.x, &taps->columns);
}

static void set_normalisation(const dlp_preprocess_params *params, resample_colour *colour) {
    const double usual_scale = dlpi_dtype_is_byte(params->dtype) && params->output_scale == 0 ? 1 : 1.0 / 255;
    const double step = params->output_scale != 0 ? params->output_scale : 1;
    for (int32_t c = 0; c < 3; c++) {
        const double std = (params->std[c] != 0 ? params->std[c] : 1) * step;
        const double scale = (params->scale != 0 ? params->scale : usual_scale) / std;
        const double bias = (0 - params->mean[c]) / std + params->zero_point;
        colour->scale[c] = (float)scale;
        colour->bias[c] = (float)bias;
        colour->fill[c] = (float)(params->border[c] * scale + bias);
    }
}

static void reverse_channels(float *values) {
    const float first = values[0];
    values[0] = values[2];
    values[2] = first;
}

/* Blue is computed first. It takes no V, so U and V trade places and the loops need no second form. */
static void put_blue_first(resample_job *job) {
    const int32_t other = job->source == SAMPLE_YUV ? 1 : 0;
    const resample_input last = job->inputs[2];
    job->inputs[2] = job->inputs[other];
    job->inputs[other] = last;
    resample_colour *colour = &job->colour;
    const resample_colour before = *colour;
    for (int32_t c = 0; c < 3; c++) {
        colour->from_u[c] = before.from_v[2 - c];
        colour->from_v[c] = before.from_u[2 - c];
    }
    reverse_channels(colour->offset);
    reverse_channels(colour->scale);
    reverse_channels(colour->bias);
    reverse_channels(colour->fill);
}

static dlp_status prepare(dlp_context *context, const dlp_tensor *frame, const dlp_preprocess_params *params,
                          const dlp_region *whole, const dlp_tensor *output, dlpi_launch **launch) {
    const int32_t rows = params->layout == DLP_NHWC ? 1 : 2;
    resample_job job = {.dst = output->buffer->memory,
                        .dst_offset = output->offset,
                        .height = params->height,
                        .width = params->width,
                        .dst_row_stride = dlpi_byte_stride(output, rows),
                        .dst_column_stride = dlpi_byte_stride(output, rows + 1),
                        .dst_channel_stride = dlpi_byte_stride(output, params->layout == DLP_NHWC ? 3 : 1),
                        .dst_region_stride = dlpi_byte_stride(output, 0),
                        .region_count = batch_size(params),
                        .clamp_rows = params->filter == DLP_FILTER_CUBIC_ANTIALIAS,
                        .clamp_result = is_cubic(params->filter)};
    job.target = SAMPLE_INT8;
    if (params->dtype != DLP_INT8)
        TRY(dlpi_sample_kind(params->dtype, &job.target));
    dlpi_frame_read(frame, params, whole, &job);
    set_normalisation(params, &job.colour);
    if (params->bgr)
        put_blue_first(&job);

    resample_region *regions = calloc((size_t)job.region_count, sizeof *regions);
    if (!regions)
        return NO_HOST_MEMORY("the regions");
    job.regions = regions;
    dlp_status status = DLP_OK;
    for (int32_t i = 0; i < job.region_count && status == DLP_OK; i++)
        status = build_taps(params, region_at(params, whole, i), &regions[i]);
    if (status == DLP_OK)
        status = context->device->backend->prepare_resample(context->device, &job, launch);
    for (int32_t i = 0; i < job.region_count; i++)
        dlpi_free_region_taps(&regions[i]);
    free(regions);
    return status;
}

typedef struct frame_call {
    const dlp_preprocess_params *params;
    dlp_region whole;
    int32_t planes;
} frame_call;

static dlp_status prepare_call(dlp_context *context, const dlp_tensor *tensors, const void *user,
                               dlpi_launch **launch) {
    const frame_call *call = user;
    dlp_preprocess_params params = *call->params;
    for (int32_t i = 1; i < call->planes; i++)
        params.chroma[i - 1] = &tensors[i];
    return prepare(context, &tensors[0], &params, &call->whole, &tensors[call->planes], launch);
}

/* A batch of regions seldom comes twice, so only a single one is kept. */
static dlp_status submit(dlp_context *context, const frame_call *call, const dlp_tensor *tensors) {
    const dlp_preprocess_params *p = call->params;
    const dlp_region *region = region_at(p, &call->whole, 0);
    const key_word key[] = {{p->pixels},
                            {p->matrix},
                            {p->full_range},
                            {region->y},
                            {region->x},
                            {region->height},
                            {region->width},
                            {p->filter},
                            {p->letterbox},
                            {p->border[0]},
                            {p->border[1]},
                            {p->border[2]},
                            {.real = p->scale},
                            {.real = p->mean[0]},
                            {.real = p->mean[1]},
                            {.real = p->mean[2]},
                            {.real = p->std[0]},
                            {.real = p->std[1]},
                            {.real = p->std[2]},
                            {p->layout},
                            {p->bgr},
                            {.real = p->output_scale},
                            {p->zero_point}};
    return dlpi_submit_recipe(context, &(launch_recipe){prepare_call, call, key,
                                                        batch_size(p) == 1 ? COUNT_OF(key) : 0, tensors,
                                                        call->planes + 1});
}

static dlp_status accept_plane(const dlp_context *context, const dlp_tensor *plane, operand *accepted) {
    TRY(dlpi_accept_input(context, plane, accepted));
    return plane->dtype == DLP_UINT8 ? DLP_OK : INVALID("it is %s, not uint8", dlp_dtype_name(plane->dtype));
}

static dlp_status preprocess(dlp_context *context, const dlp_tensor *frame,
                             const dlp_preprocess_params *params, dlp_tensor *output) {
    REQUIRE_POINTER(context);
    operand planes[MAX_PLANES];
    dlp_region whole;
    dlp_shape shape;
    TRY(dlpi_within("frame", accept_plane(context, frame, &planes[0])));
    TRY(check(&frame->shape, params, &whole, &shape));
    int32_t count = 1;
    for (; count < MAX_PLANES && params->chroma[count - 1]; count++)
        TRY(dlpi_within("chroma", accept_plane(context, params->chroma[count - 1], &planes[count])));
    operand to;
    TRY(dlpi_within("output", dlpi_accept_output(context, output, params->dtype, &shape, &to)));

    dlp_tensor tensors[MAX_PLANES + 1];
    tensors[count] = to.tensor;
    dlp_status status = DLP_OK;
    for (int32_t i = 0; i < count; i++) {
        tensors[i] = planes[i].tensor;
        if (!to.created && dlpi_operands_meet(&planes[i], &to))
            status = INVALID("the output overlaps the frame");
    }
    if (status == DLP_OK)
        status = submit(context, &(frame_call){params, whole, count}, tensors);
    dlpi_settle_output(&to, status, output);
    return status;
}

dlp_status dlp_preprocess(dlp_context *context, const dlp_tensor *frame, const dlp_preprocess_params *params,
                          dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("preprocess", preprocess(context, frame, params, output));
}

dlp_status dlp_preprocess_shape(dlp_shape frame, const dlp_preprocess_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    dlp_region whole;
    return dlpi_within("preprocess", check(&frame, params, &whole, output));
}

static dlp_status find_transform(const dlp_shape *frame, const dlp_preprocess_params *params, int32_t index,
                                 dlp_frame_transform *transform) {
    REQUIRE_POINTER(transform);
    dlp_region whole;
    dlp_shape shape;
    TRY(check(frame, params, &whole, &shape));
    if (index < 0 || index >= batch_size(params))
        return INVALID("index %" PRId32 " is outside the batch of %" PRId32, index, batch_size(params));
    const dlp_region *region = region_at(params, &whole, index);
    const dlp_region picture = picture_of(params, region);
    const double scale_x = (double)region->width / (double)picture.width;
    const double scale_y = (double)region->height / (double)picture.height;
    *transform = (dlp_frame_transform){scale_x, scale_y, (double)region->x - (double)picture.x * scale_x,
                                       (double)region->y - (double)picture.y * scale_y, *region};
    return DLP_OK;
}

dlp_status dlp_preprocess_transform(dlp_shape frame, const dlp_preprocess_params *params, int32_t index,
                                    dlp_frame_transform *transform) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("preprocess_transform", find_transform(&frame, params, index, transform));
}

static float to_frame(float value, double scale, double offset, int64_t start, int64_t length) {
    return (float)fmin(fmax(value * scale + offset, (double)start), (double)start + (double)length);
}

dlp_box dlp_box_to_frame(dlp_frame_transform transform, dlp_box box) {
    USE_DEFAULT_FLOAT_MODE();
    const dlp_region *region = &transform.region;
    return (dlp_box){to_frame(box.left, transform.scale_x, transform.offset_x, region->x, region->width),
                     to_frame(box.top, transform.scale_y, transform.offset_y, region->y, region->height),
                     to_frame(box.right, transform.scale_x, transform.offset_x, region->x, region->width),
                     to_frame(box.bottom, transform.scale_y, transform.offset_y, region->y, region->height)};
}
