/* Running an expression, and the single operations, which are short expressions. */
#include "base/error.h"
#include "base/float_mode.h"
#include "base/shape.h"
#include "ops/expression.h"
#include "ops/strided.h"

static dlp_status enqueue(dlp_context *context, const operand *inputs, int32_t count, const operand *output,
                          map_job *job) {
    if (dlpi_shape_elements(&job->shape) == 0)
        return DLP_OK;
    buffer_use uses[DLP_MAX_EXPRESSION_INPUTS + 1];
    uses[count] = dlpi_writing(&output->tensor);
    job->output = dlpi_view_broadcast(&output->tensor, job->shape.rank);
    for (int32_t i = 0; i < count; i++) {
        uses[i] = dlpi_reading(&inputs[i].tensor);
        job->inputs[i] = dlpi_view_broadcast(&inputs[i].tensor, job->shape.rank);
        if (dlpi_views_coincide(&job->inputs[i], &job->output))
            job->in_place = true;
        else if (dlpi_operands_meet(&inputs[i], output))
            return INVALID("the output overlaps input %" PRId32 ", and is not the same view", i);
    }
    job->checks_overflow = context->faults.checks_overflow;
    dlpi_launch *launch = NULL;
    TRY(context->device->backend->prepare_map(context->device, job, &launch));
    return dlpi_submit(context, launch, uses, count + 1);
}

static dlp_status evaluate(dlp_context *context, const dlp_tensor *const *inputs, int32_t count,
                           const dlp_expression *expression, bool name_terms, dlp_tensor *output) {
    REQUIRE_POINTER(context);
    operand accepted[DLP_MAX_EXPRESSION_INPUTS];
    dlp_shape shapes[DLP_MAX_EXPRESSION_INPUTS];
    dlp_dtype dtypes[DLP_MAX_EXPRESSION_INPUTS];
    for (int32_t i = 0; i < count; i++) {
        const dlp_status status = dlpi_accept_input(context, inputs[i], &accepted[i]);
        if (status != DLP_OK) {
            dlp_private_prefix_error("input %" PRId32, i);
            return status;
        }
        shapes[i] = inputs[i]->shape;
        dtypes[i] = inputs[i]->dtype;
    }
    map_job job = {.expression = expression};
    TRY(dlpi_expression_types(expression, dtypes, count, name_terms, job.types));
    TRY(dlpi_expression_shape(expression, shapes, count, &job.shape));
    operand to;
    TRY(dlpi_within("output",
                    dlpi_accept_output(context, output, job.types[expression->count - 1], &job.shape, &to)));
    const dlp_status status = enqueue(context, accepted, count, &to, &job);
    dlpi_settle_output(&to, status, output);
    return status;
}

dlp_status dlp_evaluate(dlp_context *context, const dlp_tensor *inputs, int32_t count,
                        const dlp_expression *expression, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    TRY(dlpi_within("evaluate", dlpi_expression_check(expression, inputs, count)));
    const dlp_tensor *list[DLP_MAX_EXPRESSION_INPUTS] = {NULL};
    for (int32_t i = 0; i < count; i++)
        list[i] = &inputs[i];
    return dlpi_within("evaluate", evaluate(context, list, count, expression, true, output));
}

/* One term, whose operands are the inputs in order. */
static dlp_status apply(dlp_context *context, const dlp_tensor *const *inputs, dlp_term_definition term,
                        dlp_tensor *output) {
    const int32_t count = dlpi_op_arity(term.op);
    dlp_expression expression = {0};
    for (int32_t i = 0; i < 3; i++)
        term.operands[i] = i < count ? dlp_term_input(&expression, i) : -1;
    expression.terms[expression.count++] = term;
    return dlpi_within(dlp_op_name(term.op), evaluate(context, inputs, count, &expression, false, output));
}

dlp_status dlp_unary(dlp_context *context, const dlp_tensor *input, dlp_op op, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    if (op < DLP_OP_NEG || op > DLP_OP_NOT)
        return INVALID("unary: op %" PRId32 ", %s, is not a unary operation", (int32_t)op, dlp_op_name(op));
    return apply(context, &input, (dlp_term_definition){.op = op}, output);
}

dlp_status dlp_binary(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b, dlp_op op,
                      dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    if (op < DLP_OP_ADD || op > DLP_OP_XOR)
        return INVALID("binary: op %" PRId32 ", %s, is not a binary operation", (int32_t)op, dlp_op_name(op));
    return apply(context, (const dlp_tensor *[]){a, b}, (dlp_term_definition){.op = op}, output);
}

dlp_status dlp_select(dlp_context *context, const dlp_tensor *condition, const dlp_tensor *chosen,
                      const dlp_tensor *otherwise, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return apply(context, (const dlp_tensor *[]){condition, chosen, otherwise},
                 (dlp_term_definition){.op = DLP_OP_SELECT}, output);
}

dlp_status dlp_activate(dlp_context *context, const dlp_tensor *input, dlp_activation activation,
                        dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return apply(context, &input, (dlp_term_definition){DLP_OP_ACTIVATE, .activation = activation}, output);
}

dlp_status dlp_cast(dlp_context *context, const dlp_tensor *input, dlp_dtype dtype, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return apply(context, &input, (dlp_term_definition){DLP_OP_CAST, .dtype = dtype}, output);
}
