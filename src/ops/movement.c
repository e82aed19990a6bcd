#include "ops/movement.h"

#include "base/error.h"
#include "base/shape.h"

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

dlp_status dlpi_move(movement *move, dlp_context *context, const dlp_tensor *input, const void *params,
                     dlp_tensor *output) {
    operand from;
    operand to;
    TRY(dlpi_move_accept(move, context, input, params, output, &from, &to));
    dlpi_launch *launch = NULL;
    dlp_status status = dlpi_move_prepare(move, &from.tensor, params, &to.tensor, &launch);
    if (launch)
        status = dlpi_submit(context, launch,
                             (buffer_use[]){dlpi_reading(&from.tensor), dlpi_writing(&to.tensor)}, 2);
    dlpi_settle_output(&to, status, output);
    return status;
}
