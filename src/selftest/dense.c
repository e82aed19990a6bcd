#include "selftest/cases.h"

#include "base/error.h"
#include "base/integer.h"

/* A dense view of the input's elements, from `first` on. */
static dlp_tensor part_of(const dlp_tensor *input, int64_t first, dlp_shape shape) {
    dlp_tensor view = {0};
    dlp_tensor_view(input->buffer, input->offset + 4 * first, DLP_FLOAT32, shape, NULL, &view);
    return view;
}

/* Half of the indices are out of range. */
static dlp_status gather_sum(dlp_context *context, const dlp_tensor *input, const void *channels,
                             dlp_tensor *output) {
    const dlp_tensor table = part_of(input, 0, DLP_SHAPE(2, 9, *(const int64_t *)channels));
    const dlp_tensor weights = part_of(input, 300, DLP_SHAPE(2, 3, 21));
    dlp_expression scaled = {0};
    const dlp_term place = dlp_term_binary(&scaled, DLP_OP_MUL, dlp_term_input(&scaled, 0),
                                           dlp_term_float(&scaled, DLP_FLOAT32, 11));
    dlp_term_cast(&scaled, place, DLP_INT32);
    dlp_tensor indices = {0};
    TRY(dlp_evaluate(context, &weights, 1, &scaled, &indices));
    const dlp_status status = dlp_gather_sum(context, &table, &indices, &weights, output);
    dlp_tensor_release(&indices);
    return status;
}

static dlp_status suppress(dlp_context *context, const dlp_tensor *input, const void *params,
                           dlp_tensor *output) {
    const dlp_tensor boxes = part_of(input, 0, DLP_SHAPE(1, 150, 4));
    const dlp_tensor scores = part_of(input, 600, DLP_SHAPE(1, 2, 150));
    return dlp_suppress(context, &boxes, &scores, params, output);
}

static dlp_status compact(dlp_context *context, const dlp_tensor *input, const void *params,
                          dlp_tensor *output) {
    return dlp_nonzero(context, input, params, output);
}

static dlp_status square(dlp_context *context, const dlp_tensor *input, const void *unused,
                         dlp_tensor *output) {
    (void)unused;
    return dlp_matmul(context, input, input, &(dlp_matmul_params){0}, output);
}

static dlp_status recur(dlp_context *context, const dlp_tensor *input, const void *untyped,
                        dlp_tensor *output) {
    const dlp_recurrent_params *params = untyped;
    const bool is_lstm = params->cell == DLP_CELL_LSTM;
    const int64_t columns = is_lstm ? 28 : 21;
    const dlp_tensor products = part_of(input, 0, DLP_SHAPE(2, 3, 2, columns));
    const dlp_tensor weights = part_of(input, 400, DLP_SHAPE(2, 7, columns));
    const dlp_tensor bias = part_of(input, 800, DLP_SHAPE(2, columns));
    const dlp_tensor state = part_of(input, 900, DLP_SHAPE(1 + is_lstm, 2, 2, 7));
    dlp_tensor final_state = {0};
    const dlp_status status =
        dlp_recurrent(context, &products, &weights, &bias, &state, params, output, &final_state);
    dlp_tensor_release(&final_state);
    return status;
}

static const selftest_case cases[] = {
    {"gather-sum", DLP_FLOAT32, {1, {1024}}, gather_sum, &(const int64_t){12}, 1e-6},
    {"suppression",
     DLP_FLOAT32,
     {1, {1024}},
     suppress,
     &(const dlp_suppress_params){12, 0.125F, true, .score_threshold = 0.75F},
     0},
    {"compaction", DLP_BOOL, {1, {4200}}, compact, &(const dlp_nonzero_params){.max_count = 2500}, 0},
    {"wide matmul", DLP_INT32, {3, {2, 7, 7}}, square, NULL, 0},
    {"LSTM", DLP_FLOAT32, {1, {1024}}, recur, &(const dlp_recurrent_params){.cell = DLP_CELL_LSTM}, 1e-5},
    {"GRU", DLP_FLOAT32, {1, {1024}}, recur, &(const dlp_recurrent_params){.cell = DLP_CELL_GRU}, 1e-5},
    {"GRU that resets first",
     DLP_FLOAT32,
     {1, {1024}},
     recur,
     &(const dlp_recurrent_params){.cell = DLP_CELL_GRU_RESET_FIRST},
     1e-5},
};

const selftest_group dlpi_dense_checks = {cases, COUNT_OF(cases)};
