#include "ops/movement.h"

#include "base/error.h"
#include "base/shape.h"
#include "runtime/launch_cache.h"

/* A smaller job is planned in less time than it takes to look for its launch. */
#define KEPT_JOB_BYTES (2 << 10)
#define RUN_BYTES 64

dlp_status dlpi_move_shape(movement *move, const dlp_shape *input, const void *params, dlp_shape *output) {
    REQUIRE_POINTER(params);
    REQUIRE_POINTER(output);
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    mapped_view view;
    dlpi_view_of_shape(input, &view);
    TRY(move(&view, params));
    *output = view.shape;
    return DLP_OK;
}

void dlpi_publish_view(const mapped_view *mapped, const dlp_tensor *input, dlp_tensor *view) {
    const bool owns_buffer = view == input && input->owns_buffer;
    *view = dlpi_view_to_tensor(mapped, input);
    view->owns_buffer = owns_buffer;
}

dlp_status dlpi_move_view(movement *move, const dlp_tensor *input, const void *params, dlp_tensor *view) {
    REQUIRE_POINTER(params);
    REQUIRE_POINTER(view);
    footprint bytes;
    TRY(dlpi_within("input", dlpi_tensor_check(input, &bytes)));
    mapped_view mapped;
    dlpi_view_of_tensor(input, &mapped);
    TRY(move(&mapped, params));
    dlpi_publish_view(&mapped, input, view);
    return DLP_OK;
}

dlp_status dlpi_move_accept(movement *move, dlp_context *context, const dlp_tensor *input, const void *params,
                            const dlp_tensor *output, operand *from, operand *to) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(params);
    TRY(dlpi_within("input", dlpi_accept_input(context, input, from)));
    /* A rehearsal comes first, so that a result that is too large is refused before any table is built. */
    mapped_view view;
    dlpi_view_rehearse(input, &view);
    TRY(move(&view, params));
    TRY(dlpi_within("output", dlpi_accept_output(context, output, input->dtype, &view.shape, to)));
    return !to->created && dlpi_operands_meet(from, to) ? INVALID("the output overlaps the input") : DLP_OK;
}

dlp_status dlpi_move_prepare(movement *move, const dlp_tensor *from, const void *params, const dlp_tensor *to,
                             dlpi_launch **launch) {
    *launch = NULL;
    if (dlpi_shape_elements(&to->shape) == 0)
        return DLP_OK;
    mapped_view view;
    dlpi_view_of_tensor(from, &view);
    dlp_status status = move(&view, params);
    if (status == DLP_OK)
        status = dlpi_prepare_copy(&view, from, to, launch);
    dlpi_view_free(&view);
    return status;
}

static dlp_status prepare_copy(dlp_context *context, const dlp_tensor *tensors, const void *user,
                               dlpi_launch **launch) {
    (void)context, (void)user;
    return dlpi_prepare_copy(NULL, &tensors[0], &tensors[1], launch);
}

static bool is_strided(const mapped_view *view) {
    for (int32_t axis = 0; axis < view->shape.rank; axis++)
        if (view->indirect[axis])
            return false;
    return view->offset != REMAP_FILL;
}

/* Runs need no shuffles, so there would be nothing to keep. */
static bool has_runs(const mapped_view *view, const dlp_tensor *to) {
    const int32_t last = view->shape.rank - 1;
    return view->strides[last] == view->width && to->strides[last] == 1 &&
           view->shape.dims[last] * view->width >= RUN_BYTES;
}

/* A view with no tables is all that its launch depends on, whatever operator made it. So its key is a
 * constant. */
static dlp_status submit_view(dlp_context *context, const mapped_view *view, const dlp_tensor *from,
                              const dlp_tensor *to) {
    if (dlpi_shape_elements(&view->shape) * view->width >= KEPT_JOB_BYTES && dlpi_keeps_launches(context) &&
        is_strided(view) && !has_runs(view, to))
        return dlpi_submit_recipe(context,
                                  &(launch_recipe){prepare_copy, NULL, &(key_word){0}, 1,
                                                   (dlp_tensor[]){dlpi_view_to_tensor(view, from), *to}, 2});
    dlpi_launch *launch = NULL;
    TRY(dlpi_prepare_copy(view, from, to, &launch));
    return dlpi_submit(context, launch, (buffer_use[]){dlpi_reading(from), dlpi_writing(to)}, 2);
}

dlp_status dlpi_move(movement *move, dlp_context *context, const dlp_tensor *input, const void *params,
                     dlp_tensor *output) {
    operand from;
    operand to;
    TRY(dlpi_move_accept(move, context, input, params, output, &from, &to));
    dlp_status status = DLP_OK;
    if (dlpi_shape_elements(&to.tensor.shape) > 0) {
        mapped_view view;
        dlpi_view_of_tensor(&from.tensor, &view);
        status = move(&view, params);
        if (status == DLP_OK)
            status = submit_view(context, &view, &from.tensor, &to.tensor);
        dlpi_view_free(&view);
    }
    dlpi_settle_output(&to, status, output);
    return status;
}
