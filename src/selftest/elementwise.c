#include "selftest/cases.h"

#include "base/error.h"
#include "base/integer.h"

static dlp_status view_of(const dlp_tensor *input, const char *index, dlp_tensor *view) {
    dlp_slice_params params;
    TRY(dlp_slice_parse(index, &params));
    return dlp_slice_view(input, &params, view);
}

/* Evaluates with the input, and the part of it that `index` names. */
static dlp_status with_part(dlp_context *context, const dlp_tensor *input, const char *index,
                            const dlp_expression *expression, dlp_tensor *output) {
    dlp_tensor inputs[2] = {*input};
    TRY(view_of(input, index, &inputs[1]));
    return dlp_evaluate(context, inputs, 2, expression, output);
}

static dlp_status functions(dlp_context *context, const dlp_tensor *input, const void *index,
                            dlp_tensor *output) {
    dlp_expression e = {0};
    const dlp_term x = dlp_term_input(&e, 0);
    const dlp_term sum = dlp_term_binary(&e, DLP_OP_ADD, x, dlp_term_input(&e, 1));
    const dlp_term soft = dlp_term_activate(&e, sum, (dlp_activation){.kind = DLP_SOFTPLUS});
    const dlp_term gelu = dlp_term_activate(&e, x, (dlp_activation){.kind = DLP_GELU});
    const dlp_term product = dlp_term_binary(&e, DLP_OP_MUL, dlp_term_unary(&e, DLP_OP_LOG, soft), gelu);
    dlp_term_activate(&e, product, (dlp_activation){DLP_SELU, 1.5F, 0.75F});
    return with_part(context, input, index, &e, output);
}

static dlp_status larger(dlp_context *context, const dlp_tensor *input, const void *index,
                         dlp_tensor *output) {
    dlp_tensor part;
    TRY(view_of(input, index, &part));
    return dlp_binary(context, input, &part, DLP_OP_MAX, output);
}

static dlp_status integers(dlp_context *context, const dlp_tensor *input, const void *index,
                           dlp_tensor *output) {
    dlp_expression e = {0};
    const dlp_term x = dlp_term_input(&e, 0);
    const dlp_term column = dlp_term_index(&e, input->dtype, -1);
    const dlp_term divisor = dlp_term_binary(&e, DLP_OP_SUB, column, dlp_term_integer(&e, input->dtype, 5));
    const dlp_term quotient = dlp_term_binary(&e, DLP_OP_DIV, x, divisor);
    const dlp_term less = dlp_term_binary(&e, DLP_OP_LESS, x, dlp_term_input(&e, 1));
    dlp_term_ternary(&e, DLP_OP_SELECT, less, quotient, x);
    return with_part(context, input, index, &e, output);
}

/* A device's own division and square root may fall just short of a whole result. */
static dlp_status whole_results(dlp_context *context, const dlp_tensor *input, const void *index,
                                dlp_tensor *output) {
    dlp_expression e = {0};
    const dlp_term one = dlp_term_integer(&e, DLP_FLOAT32, 1);
    const dlp_term a = dlp_term_cast(&e, dlp_term_input(&e, 0), DLP_FLOAT32);
    const dlp_term b =
        dlp_term_binary(&e, DLP_OP_ADD, dlp_term_cast(&e, dlp_term_input(&e, 1), DLP_FLOAT32), one);
    const dlp_term product = dlp_term_binary(&e, DLP_OP_MUL, a, b);
    const dlp_term quotient = dlp_term_binary(&e, DLP_OP_DIV, product, b);
    const dlp_term root = dlp_term_unary(&e, DLP_OP_SQRT, dlp_term_binary(&e, DLP_OP_MUL, quotient, a));
    dlp_term_cast(&e, root, DLP_INT32);
    return with_part(context, input, index, &e, output);
}

enum {
    INDEX_ROWS = 21,
    INDEX_COLUMNS = 9,
    INDEXED_ROWS = 7,
};

/* Indices of the input's rows, with repeats and negative ones. */
static dlp_status make_indices(dlp_context *context, int64_t columns, dlp_tensor *indices) {
    int64_t values[INDEX_ROWS * INDEX_COLUMNS];
    for (int64_t i = 0; i < COUNT_OF(values); i++)
        values[i] = i * i % (INDEXED_ROWS + INDEXED_ROWS - 1) - INDEXED_ROWS;
    return dlp_tensor_create(context, DLP_INT64, DLP_SHAPE(INDEX_ROWS, columns), values, indices);
}

static dlp_status gather_rows(dlp_context *context, const dlp_tensor *input, const void *params,
                              dlp_tensor *output) {
    dlp_tensor indices;
    TRY(make_indices(context, 1, &indices));
    const dlp_status status = dlp_gather(context, input, &indices, params, output);
    dlp_tensor_release(&indices);
    return status;
}

static dlp_status gather_elements(dlp_context *context, const dlp_tensor *input, const void *params,
                                  dlp_tensor *output) {
    dlp_tensor indices;
    TRY(make_indices(context, INDEX_COLUMNS, &indices));
    const dlp_status status = dlp_gather_elements(context, input, &indices, params, output);
    dlp_tensor_release(&indices);
    return status;
}

/* The input is its own updates. */
static dlp_status scatter(dlp_context *context, const dlp_tensor *input, const void *params,
                          dlp_tensor *output) {
    dlp_tensor indices;
    TRY(make_indices(context, 1, &indices));
    const dlp_status status = dlp_scatter_nd(context, input, &indices, input, params, output);
    dlp_tensor_release(&indices);
    return status;
}

static const selftest_case cases[] = {
    {"functions, with a bias per channel", DLP_FLOAT32, {2, {67, 3}}, functions, "0", 2e-6},
    {"maximum with a value per row", DLP_FLOAT16, {2, {5, 43}}, larger, ":, :1", 0},
    {"integer division and select", DLP_INT64, {2, {3, 19}}, integers, ":, ::-1", 0},
    {"whole quotients and roots", DLP_UINT8, {1, {2000}}, whole_results, "::-1", 0},
    {"gather rows", DLP_FLOAT32, {2, {INDEXED_ROWS, 23}}, gather_rows, &(const dlp_gather_params){0}, 0},
    {"gather elements",
     DLP_FLOAT32,
     {2, {INDEXED_ROWS, 11}},
     gather_elements,
     &(const dlp_gather_params){0},
     0},
    {"scatter", DLP_FLOAT32, {2, {INDEX_ROWS, 5}}, scatter, &(const dlp_scatter_nd_params){0}, 0},
    {"scatter and add",
     DLP_FLOAT32,
     {2, {INDEX_ROWS, 19}},
     scatter,
     &(const dlp_scatter_nd_params){DLP_SCATTER_ADD},
     0},
};

const selftest_group dlpi_elementwise_checks = {cases, COUNT_OF(cases)};
