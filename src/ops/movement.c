#include "ops/movement.h"

#include "core/error.h"
#include "core/shape.h"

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

void dlpi_job_between(const mapped_view *view, const dlp_tensor *input, const dlp_tensor *output,
                      remap_job *job) {
    job->src = input->buffer->memory;
    job->dst = output->buffer->memory;
    dlpi_view_to_job(view, output, job);
}

static dlp_status prepare(movement *move, const operand *input, const void *params, const operand *output,
                          dlpi_launch **launch) {
    mapped_view view;
    dlpi_view_of_tensor(&input->tensor, &view);
    dlp_status status = move(&view, params);
    if (status == DLP_OK) {
        remap_job job;
        dlpi_job_between(&view, &input->tensor, &output->tensor, &job);
        dlpi_device *device = input->tensor.buffer->context->device;
        status = device->backend->prepare_remap(device, &job, 1, launch);
    }
    dlpi_view_free(&view);
    return status;
}

dlp_status dlpi_move_with(movement *move, dlp_context *context, const dlp_tensor *input, const void *params,
                          dlp_tensor *output, launch_handler *handle, const void *user) {
    REQUIRE_POINTER(context);
    operand from;
    operand to;
    dlp_shape shape;
    TRY(dlpi_within("input", dlpi_accept_input(context, input, &from)));
    /* The shape comes first, so that a result that is too large is refused before any table is built. */
    TRY(dlpi_move_shape(move, &input->shape, params, &shape));
    TRY(dlpi_within("output", dlpi_accept_output(context, output, input->dtype, &shape, &to)));

    dlp_status status = DLP_OK;
    dlpi_launch *launch = NULL;
    if (dlpi_operands_meet(&from, &to))
        status = INVALID("the output overlaps the input");
    else if (dlpi_shape_elements(&shape) > 0)
        status = prepare(move, &from, params, &to, &launch);
    if (launch)
        status = handle(context, launch, &from, &to, user);
    dlpi_settle_output(&to, status, output);
    return status;
}

static dlp_status submit(dlp_context *context, dlpi_launch *launch, const operand *input,
                         const operand *output, const void *user) {
    (void)user;
    return dlpi_submit(context, launch, (dlp_buffer *[]){input->tensor.buffer, output->tensor.buffer}, 2);
}

dlp_status dlpi_move(movement *move, dlp_context *context, const dlp_tensor *input, const void *params,
                     dlp_tensor *output) {
    return dlpi_move_with(move, context, input, params, output, submit, NULL);
}
