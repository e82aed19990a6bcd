#include "ops/dense_call.h"

#include "base/error.h"
#include "base/shape.h"
#include "runtime/operand.h"

typedef struct dense_call {
    dlp_context *context;
    const dense_operand *wanted;
    int32_t count;
    operand given[DENSE_OPERANDS];
    dlp_tensor copies[DENSE_OPERANDS]; /* of those that are not dense */
} dense_call;

static dlp_status accept(dense_call *call, int32_t which) {
    const dense_operand *wanted = &call->wanted[which];
    operand *given = &call->given[which];
    if (wanted->output) {
        TRY(dlpi_accept_output(call->context, wanted->output, wanted->dtype, &wanted->shape, given));
        for (int32_t i = 0; i < which && !given->created; i++)
            if (call->given[i].tensor.buffer && dlpi_operands_meet(&call->given[i], given))
                return INVALID("it overlaps the %s", call->wanted[i].name);
    } else if (wanted->input) {
        TRY(dlpi_accept_input(call->context, wanted->input, given));
        if (wanted->input->dtype != wanted->dtype || !dlp_shape_equal(wanted->input->shape, wanted->shape))
            return INVALID("it is %s%s, but must be %s%s", dlp_dtype_name(wanted->input->dtype),
                           SHAPE_TEXT(wanted->input->shape), dlp_dtype_name(wanted->dtype),
                           SHAPE_TEXT(wanted->shape));
    }
    return DLP_OK;
}

static dlp_status launch_on_dense(dense_call *call, dense_preparer *prepare, dense_job *job) {
    buffer_use uses[DENSE_OPERANDS];
    int32_t use_count = 0;
    for (int32_t i = call->count - 1; i >= 0; i--) {
        const dlp_tensor *tensor = &call->given[i].tensor;
        const bool is_touched = tensor->buffer && dlpi_shape_elements(&tensor->shape) > 0;
        if (is_touched && !dlp_tensor_is_dense(tensor)) {
            TRY(call->wanted[i].output
                    ? dlp_tensor_create(call->context, tensor->dtype, tensor->shape, NULL, &call->copies[i])
                    : dlp_copy(call->context, tensor, &call->copies[i]));
            tensor = &call->copies[i];
        }
        job->memory[i] = is_touched ? tensor->buffer->memory : job->memory[call->count - 1];
        job->offsets[i] = is_touched ? tensor->offset : job->offsets[call->count - 1];
        if (is_touched)
            uses[use_count++] = call->wanted[i].output ? dlpi_writing(tensor) : dlpi_reading(tensor);
    }
    dlpi_launch *launch = NULL;
    TRY(prepare(call->context->device, job, &launch));
    return dlpi_submit(call->context, launch, uses, use_count);
}

static dlp_status run(dense_call *call, dense_preparer *prepare, dense_job *job) {
    for (int32_t i = 0; i < call->count; i++)
        TRY(dlpi_within(call->wanted[i].name, accept(call, i)));
    if (dlpi_shape_elements(&call->wanted[call->count - 1].shape) == 0)
        return DLP_OK;
    TRY(launch_on_dense(call, prepare, job));
    for (int32_t i = 0; i < call->count; i++)
        if (call->wanted[i].output && call->copies[i].buffer)
            TRY(dlp_copy(call->context, &call->copies[i], &call->given[i].tensor));
    return DLP_OK;
}

dlp_status dlpi_call_dense(dlp_context *context, dense_preparer *prepare, dense_job job,
                           const dense_operand *operands, int32_t count) {
    dense_call call = {context, operands, .count = count};
    const dlp_status status = run(&call, prepare, &job);
    for (int32_t i = 0; i < count; i++) {
        dlp_tensor_release(&call.copies[i]);
        if (operands[i].output && call.given[i].tensor.buffer)
            dlpi_settle_output(&call.given[i], status, operands[i].output);
    }
    return status;
}
