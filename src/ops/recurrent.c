#include <dlprim/recurrent.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/dense_call.h"

_Static_assert(DLP_MAX_HIDDEN_SIZE == MOST_HIDDEN, "kernels cannot read the public header");

static const int64_t gate_counts[] = {
    [DLP_CELL_RNN] = 1, [DLP_CELL_GRU] = 3, [DLP_CELL_LSTM] = 4, [DLP_CELL_GRU_RESET_FIRST] = 3};

static dlp_status recurrent_rule(const dlp_shape *input, const dlp_recurrent_params *params,
                                 dlp_shape *output) {
    REQUIRE_POINTER(params);
    TRY(CHECK_RESERVED(params));
    REQUIRE_POINTER(output);
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    if ((uint32_t)params->cell > DLP_CELL_GRU_RESET_FIRST)
        return INVALID("cell %" PRId32 " is not a dlp_cell", (int32_t)params->cell);
    const int64_t gates = gate_counts[params->cell];
    if (input->rank != 4 || input->dims[0] < 1 || input->dims[0] > 2 || input->dims[3] % gates != 0)
        return INVALID("input %s must be (D, T, N, %" PRId64 " * H), where D is 1 or 2", SHAPE_TEXT(*input),
                       gates);
    if (input->dims[3] / gates > DLP_MAX_HIDDEN_SIZE)
        return FAIL(DLP_UNSUPPORTED, "the hidden size is %" PRId64 ", but the limit is %d",
                    input->dims[3] / gates, DLP_MAX_HIDDEN_SIZE);
    *output = DLP_SHAPE(input->dims[0], input->dims[1], input->dims[2], input->dims[3] / gates);
    return DLP_OK;
}

static dlp_status recurrent(dlp_context *context, const dlp_tensor *input, const dlp_tensor *weights,
                            const dlp_tensor *bias, const dlp_tensor *state,
                            const dlp_recurrent_params *params, dlp_tensor *output, dlp_tensor *final_state) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(input);
    REQUIRE_POINTER(weights);
    REQUIRE_POINTER(bias);
    REQUIRE_POINTER(state);
    REQUIRE_POINTER(output);
    REQUIRE_POINTER(final_state);
    dlp_shape result;
    TRY(recurrent_rule(&input->shape, params, &result));
    const recurrence_shape shape = {result.dims[0],
                                    result.dims[1],
                                    result.dims[2],
                                    result.dims[3],
                                    gate_counts[params->cell],
                                    params->reverse,
                                    params->lengths != NULL,
                                    params->cell == DLP_CELL_GRU_RESET_FIRST};
    const int64_t columns = shape.gates * shape.hidden;
    const dlp_shape states =
        DLP_SHAPE(params->cell == DLP_CELL_LSTM ? 2 : 1, shape.directions, shape.batch, shape.hidden);
    const dense_operand operands[] = {
        [RECUR_INPUT] = {"input", input, NULL, DLP_FLOAT32, input->shape},
        [RECUR_WEIGHTS] = {"weights", weights, NULL, DLP_FLOAT32,
                           DLP_SHAPE(shape.directions, shape.hidden, columns)},
        [RECUR_BIAS] = {"bias", bias, NULL, DLP_FLOAT32, DLP_SHAPE(shape.directions, columns)},
        [RECUR_STATE] = {"state", state, NULL, DLP_FLOAT32, states},
        [RECUR_LENGTHS] = {"lengths", params->lengths, NULL, DLP_INT32, DLP_SHAPE(shape.batch)},
        [RECUR_OUTPUT] = {"output", NULL, output, DLP_FLOAT32, result},
        [RECUR_FINAL] = {"final_state", NULL, final_state, DLP_FLOAT32, states},
    };
    return dlpi_call_dense(context, context->device->backend->prepare_recurrence,
                           (dense_job){.recurrence = shape}, operands, COUNT_OF(operands));
}

dlp_status dlp_recurrent_shape(dlp_shape input, const dlp_recurrent_params *params, dlp_shape *output) {
    return dlpi_within("recurrent", recurrent_rule(&input, params, output));
}

dlp_status dlp_recurrent(dlp_context *context, const dlp_tensor *input, const dlp_tensor *weights,
                         const dlp_tensor *bias, const dlp_tensor *state, const dlp_recurrent_params *params,
                         dlp_tensor *output, dlp_tensor *final_state) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("recurrent",
                       recurrent(context, input, weights, bias, state, params, output, final_state));
}
