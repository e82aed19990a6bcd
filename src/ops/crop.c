#include <dlprim/crop.h>

#include "base/element.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/shape.h"
#include "ops/movement.h"

#include <stdlib.h>
#include <string.h>

/* The parameters with their tensors read. */
typedef struct crop_window {
    dlp_ints shape, offsets;
} crop_window;

static dlp_status crop(mapped_view *view, const void *untyped) {
    const crop_window *window = untyped;
    TRY(dlpi_ints_check_per_axis("shape", &window->shape, &view->shape));
    TRY(dlpi_ints_check_per_axis("offsets", &window->offsets, &view->shape));
    for (int32_t axis = 0; axis < view->shape.rank; axis++) {
        const int64_t length = view->shape.dims[axis];
        const int64_t offset = dlpi_ints_at(&window->offsets, axis, 0);
        const int64_t size = dlpi_ints_at(&window->shape, axis, -1);
        if (offset < 0)
            return INVALID("offsets[%" PRId32 "] is %" PRId64 ", which is negative", axis, offset);
        if (size < -1)
            return INVALID("shape[%" PRId32 "] is %" PRId64 "; a size is 0 or more, or -1 for the rest", axis,
                           size);
        if (offset > length || size > length - offset)
            return INVALID("size %" PRId64 " at offset %" PRId64 " leaves axis %" PRId32
                           ", which has size %" PRId64,
                           size, offset, axis, length);
        TRY(dlpi_view_take(view, axis, offset, 1, size < 0 ? length - offset : size));
    }
    return DLP_OK;
}

static dlp_status check_offsets_tensor(const dlp_tensor *tensor, int32_t rank) {
    footprint bytes;
    TRY(dlpi_tensor_check(tensor, &bytes));
    if (tensor->dtype < DLP_INT8 || tensor->dtype > DLP_UINT64 || tensor->shape.rank != 1 ||
        tensor->shape.dims[0] != rank)
        return INVALID("it is %s%s, but must be 1-D and hold %" PRId32 " integers, one per axis",
                       dlp_dtype_name(tensor->dtype), SHAPE_TEXT(tensor->shape), rank);
    return DLP_OK;
}

static dlp_status read_offsets(const dlp_tensor *tensor, dlp_ints *offsets) {
    const int64_t width = dlp_dtype_size(tensor->dtype);
    const bool dense = dlp_tensor_is_dense(tensor);
    uint8_t raw[DLP_MAX_RANK * sizeof(int64_t)];
    offsets->count = (int32_t)tensor->shape.dims[0];
    /* Element by element if need be, because a plan's run may not allocate. */
    for (int32_t i = 0; i < (dense ? 1 : offsets->count); i++)
        TRY(dlp_buffer_download(tensor->buffer, tensor->offset + i * tensor->strides[0] * width,
                                raw + i * width, dense ? offsets->count * width : width));
    for (int32_t i = 0; i < offsets->count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, raw + i * width, (size_t)width);
        const uint64_t sign = UINT64_C(1) << (8 * width - 1);
        if (dlpi_dtype_is_signed_integer(tensor->dtype))
            bits = (bits ^ sign) - sign;
        else if (bits > INT64_MAX)
            return INVALID("entry %" PRId32 " is %" PRIu64 ", which is past any axis", i, bits);
        offsets->values[i] = (int64_t)bits;
    }
    return DLP_OK;
}

/* Everything but the values in the offsets tensor. */
static dlp_status resolve_lists(const dlp_crop_params *params, int32_t rank, crop_window *window) {
    REQUIRE_POINTER(params);
    *window = (crop_window){params->shape, params->offsets};
    if (params->like) {
        const dlp_shape *like = &params->like->shape;
        if (params->shape.count != 0)
            return INVALID("both shape and like are given");
        TRY(dlpi_within("like", dlpi_shape_check(like)));
        if (like->rank != rank)
            return INVALID("like %s has %" PRId32 " axes, but the input has %" PRId32, SHAPE_TEXT(*like),
                           like->rank, rank);
        window->shape.count = rank;
        memcpy(window->shape.values, like->dims, sizeof like->dims);
    }
    if (!params->offsets_tensor)
        return DLP_OK;
    if (params->offsets.count != 0)
        return INVALID("both offsets and offsets_tensor are given");
    return dlpi_within("offsets_tensor", check_offsets_tensor(params->offsets_tensor, rank));
}

dlp_status dlpi_crop_by_lists(mapped_view *view, const void *untyped) {
    const dlp_crop_params *params = untyped;
    if (params->offsets_tensor)
        return FAIL(DLP_UNSUPPORTED, "offsets_tensor cannot be part of a chain; give the offsets as a list");
    crop_window window;
    TRY(resolve_lists(params, view->shape.rank, &window));
    return crop(view, &window);
}

static dlp_status resolve(const dlp_crop_params *params, const dlp_shape *input, crop_window *window) {
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    TRY(resolve_lists(params, input->rank, window));
    if (params->offsets_tensor)
        TRY(dlpi_within("offsets_tensor", read_offsets(params->offsets_tensor, &window->offsets)));
    return DLP_OK;
}

/* A recorded crop at offset 0, moved on every run to where the offsets tensor then says. */
typedef struct moving_crop {
    dlpi_launch base;
    dlpi_launch *at_origin;
    dlp_tensor input, offsets;
    crop_window window;
} moving_crop;

static dlp_status run_moving(dlpi_launch *base) {
    moving_crop *moving = (moving_crop *)base;
    TRY(dlpi_within("crop: offsets_tensor", read_offsets(&moving->offsets, &moving->window.offsets)));
    mapped_view view;
    dlpi_view_of_tensor(&moving->input, &view);
    TRY(dlpi_within("crop", crop(&view, &moving->window)));
    moving->at_origin->source_shift = view.offset - moving->input.offset;
    return moving->at_origin->run(moving->at_origin);
}

static void destroy_moving(dlpi_launch *base) {
    moving_crop *moving = (moving_crop *)base;
    moving->at_origin->destroy(moving->at_origin);
    free(moving);
}

static dlp_status submit_moving(dlp_context *context, const moving_crop *moving, const dlp_tensor *output) {
    moving_crop *kept = malloc(sizeof *kept);
    if (!kept) {
        moving->at_origin->destroy(moving->at_origin);
        return NO_HOST_MEMORY("a launch");
    }
    *kept = *moving;
    return dlpi_submit(
        context, &kept->base,
        (buffer_use[]){dlpi_reading(&kept->input), dlpi_reading(&kept->offsets), dlpi_writing(output)}, 3);
}

static dlp_status record_moving(dlp_context *context, const dlp_tensor *input, const dlp_crop_params *params,
                                dlp_tensor *output) {
    moving_crop moving = {.base = {.run = run_moving, .destroy = destroy_moving},
                          .input = *input,
                          .offsets = *params->offsets_tensor};
    TRY(dlpi_within("input", dlpi_shape_check(&input->shape)));
    TRY(resolve_lists(params, input->shape.rank, &moving.window));
    for (int32_t axis = 0; axis < input->shape.rank; axis++)
        if (dlpi_ints_at(&moving.window.shape, axis, -1) == -1)
            return INVALID("shape[%" PRId32 "] is -1, but in a plan the size cannot follow offsets_tensor",
                           axis);
    operand from;
    operand to;
    TRY(dlpi_move_accept(crop, context, input, &moving.window, output, &from, &to));
    dlp_status status = dlpi_move_prepare(crop, &from.tensor, &moving.window, &to.tensor, &moving.at_origin);
    if (moving.at_origin)
        status = submit_moving(context, &moving, &to.tensor);
    dlpi_settle_output(&to, status, output);
    return status;
}

static dlp_status enqueue(dlp_context *context, const dlp_tensor *input, const dlp_crop_params *params,
                          dlp_tensor *output) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(input);
    if (params && params->offsets_tensor) {
        operand offsets;
        TRY(dlpi_within("offsets_tensor", dlpi_accept_input(context, params->offsets_tensor, &offsets)));
        if (context->recording)
            return record_moving(context, input, params, output);
    }
    crop_window window;
    TRY(resolve(params, &input->shape, &window));
    return dlpi_move(crop, context, input, &window, output);
}

dlp_status dlp_crop_shape(dlp_shape input, const dlp_crop_params *params, dlp_shape *output) {
    crop_window window;
    TRY(dlpi_within("crop", resolve(params, &input, &window)));
    return dlpi_within("crop", dlpi_move_shape(crop, &input, &window, output));
}

dlp_status dlp_crop(dlp_context *context, const dlp_tensor *input, const dlp_crop_params *params,
                    dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("crop", enqueue(context, input, params, output));
}

dlp_status dlp_crop_view(const dlp_tensor *input, const dlp_crop_params *params, dlp_tensor *view) {
    if (!input)
        return INVALID("crop: input is NULL");
    crop_window window;
    TRY(dlpi_within("crop", resolve(params, &input->shape, &window)));
    return dlpi_within("crop", dlpi_move_view(crop, input, &window, view));
}
