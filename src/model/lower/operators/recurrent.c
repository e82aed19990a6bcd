/* RNN, GRU and LSTM. The input's products are one GEMM for all steps. The steps are then one launch, unless
 * the cell is unusual or each step has enough work to fill a device, and then they are spelt out. */
#include "model/lower/shared.h"

#include "base/integer.h"

#include <strings.h>

enum {
    INPUT_X,
    INPUT_W,
    INPUT_R,
    INPUT_BIAS,
    INPUT_LENGTHS,
    INPUT_H,
    INPUT_C,
    INPUT_PEEPHOLES
};
enum {
    FORWARD,
    REVERSE,
    BIDIRECTIONAL
};

/* Past so many multiply-adds in a step, a GEMM makes better use of its weights than a loop over each item. */
#define MOST_STEP_WORK (1 << 23)

enum {
    SIGMOID,
    TANH
};

/* A function takes its alpha, and then its beta, from the front of the node's lists. */
static const struct {
    const char *name, *formula;
    int32_t settings;
    float alpha, beta;
} functions[] = {
    [SIGMOID] = {"Sigmoid", "sigmoid(x)", 0, 0, 0},
    [TANH] = {"Tanh", "tanh(x)", 0, 0, 0},
    {"Relu", "max(x, 0)", 0, 0, 0},
    {"Affine", "alpha * x + beta", 2, 1, 0},
    {"LeakyRelu", "x < 0 ? alpha * x : x", 1, 0.01F, 0},
    {"ThresholdedRelu", "x > alpha ? x : 0", 1, 1, 0},
    {"ScaledTanh", "alpha * tanh(beta * x)", 2, 1, 1},
    {"HardSigmoid", "min(max(alpha * x + beta, 0), 1)", 2, 0.2F, 0.5F},
    {"Elu", "x < 0 ? alpha * elu(x) : x", 1, 1, 0},
    {"Softsign", "x / (1 + abs(x))", 0, 0, 0},
    {"Softplus", "softplus(x)", 0, 0, 0},
};

typedef struct gate_function {
    int32_t row;
    float alpha, beta;
} gate_function;

/* The tensors are as dlp_recurrent takes them. */
typedef struct layer {
    const operator_call *call;
    dlp_cell cell;
    int32_t direction;
    int64_t directions, steps, batch, hidden, gates;
    gate_function functions[2][3];
    bool is_usual, resets_first;
    graph_value *products, *weights, *bias, *state, *lengths;
} layer;

static void read_functions(layer *l) {
    const operator_call *call = l->call;
    const ir_attribute *names = dlpi_ir_attribute(call->node, "activations");
    const number_list alphas = dlpi_call_floats(call, "activation_alpha", ABSENT);
    const number_list betas = dlpi_call_floats(call, "activation_beta", ABSENT);
    const int32_t each = 1 + (int32_t)l->cell;
    if (names && names->count < each * l->directions)
        dlpi_graph_check(call->g, INVALID("it names %" PRId32 " activations, but needs %" PRId64,
                                          names->count, each * l->directions));
    for (int32_t i = 0, alpha = 0, beta = 0; i < each * l->directions && dlpi_graph_is_sound(call->g); i++) {
        const int32_t usual = each > 1 && i % each == 0 ? SIGMOID : TANH;
        int32_t row = names ? 0 : usual;
        while (names && row < COUNT_OF(functions) && strcasecmp(functions[row].name, names->strings[i]) != 0)
            row++;
        if (row == COUNT_OF(functions)) {
            dlpi_graph_check(call->g, FAIL(DLP_UNSUPPORTED, "activation %s is not supported",
                                           dlpi_shown(names->strings[i]).text));
            return;
        }
        l->functions[i / each][i % each] = (gate_function){
            row,
            functions[row].settings > 0 && alpha < alphas.count ? alphas.floats[alpha++]
                                                                : functions[row].alpha,
            functions[row].settings > 1 && beta < betas.count ? betas.floats[beta++] : functions[row].beta};
        l->is_usual &= row == usual;
    }
}

/* The third function takes the cell, which is not clipped. */
static graph_value *activate(const layer *l, int32_t direction, int32_t which, graph_value *x) {
    const float clip = dlpi_call_float(l->call, "clip", 0);
    const float alpha = l->functions[direction][which].alpha;
    const float beta = l->functions[direction][which].beta;
    if (which < 2 && dlpi_ir_attribute(l->call->node, "clip"))
        x = FORMULA(l->call->g, "min(max(x, -clip), clip)", TENSOR(x), REAL(clip));
    return FORMULA(l->call->g, functions[l->functions[direction][which].row].formula, TENSOR(x), REAL(alpha),
                   REAL(beta));
}

static graph_value *gate_of(const layer *l, graph_value *all, int64_t gate) {
    return dlpi_graph_slice_axis(l->call->g, all, shape_of(all).rank > 1, gate * l->hidden, l->hidden);
}

/* What one direction keeps from step to step. */
typedef struct pass {
    int32_t direction;
    graph_value *weights, *last_weights, *bias, *peepholes;
    graph_value *h, *c;
} pass;

/* x + r of one gate, and its peephole at `c`. */
static graph_value *gate_sum(const layer *l, const pass *p, graph_value *all_x, graph_value *all_r,
                             int32_t gate, graph_value *c) {
    graph_value *x = gate_of(l, all_x, gate);
    graph_value *r = gate_of(l, all_r, gate);
    graph_value *peephole = c && p->peepholes ? gate_of(l, p->peepholes, gate) : NULL;
    return FORMULA(l->call->g, peephole ? "x + r + peephole * c" : "x + r", TENSOR(x), TENSOR(r),
                   TENSOR(peephole), TENSOR(c));
}

static void take_step(const layer *l, pass *p, graph_value *all_x) {
    graph *g = l->call->g;
    graph_value *h = p->h;
    graph_value *c = p->c;
    graph_value *all_r = dlpi_graph_binary(g, DLP_OP_ADD, dlpi_graph_matmul(g, h, p->weights), p->bias);
    graph_value *first = activate(l, p->direction, 0, gate_sum(l, p, all_x, all_r, 0, c));
    if (l->cell == DLP_CELL_RNN) {
        p->h = first;
    } else if (l->cell == DLP_CELL_GRU) {
        graph_value *reset = activate(l, p->direction, 0, gate_sum(l, p, all_x, all_r, 1, NULL));
        graph_value *x = gate_of(l, all_x, 2);
        graph_value *bias = p->last_weights ? gate_of(l, p->bias, 2) : NULL;
        graph_value *r = p->last_weights ? dlpi_graph_matmul(g, dlpi_graph_binary(g, DLP_OP_MUL, reset, h),
                                                             p->last_weights)
                                         : dlpi_graph_binary(g, DLP_OP_MUL, reset, gate_of(l, all_r, 2));
        graph_value *news =
            activate(l, p->direction, 1, FORMULA(g, "x + r + bias", TENSOR(x), TENSOR(r), TENSOR(bias)));
        p->h = FORMULA(g, "(1 - first) * news + first * h", TENSOR(first), TENSOR(news), TENSOR(h));
    } else {
        graph_value *kept = dlpi_call_int(l->call, "input_forget", 0)
                                ? FORMULA(g, "1 - first", TENSOR(first))
                                : activate(l, p->direction, 0, gate_sum(l, p, all_x, all_r, 2, c));
        graph_value *news = activate(l, p->direction, 1, gate_sum(l, p, all_x, all_r, 3, NULL));
        p->c = FORMULA(g, "kept * c + first * news", TENSOR(kept), TENSOR(c), TENSOR(first), TENSOR(news));
        p->h = dlpi_graph_binary(g, DLP_OP_MUL,
                                 activate(l, p->direction, 0, gate_sum(l, p, all_x, all_r, 1, p->c)),
                                 activate(l, p->direction, 2, p->c));
    }
}

/* Gives (1, T, N, H), and sets the final state, as (S, 1, N, H). */
static graph_value *spell_out(const layer *l, int32_t direction, graph_value **final) {
    graph *g = l->call->g;
    graph_value *products = dlpi_graph_pick(g, l->products, 0, direction);
    graph_value *state = dlpi_graph_pick(g, l->state, 1, direction);
    graph_value *peepholes = l->call->inputs[INPUT_PEEPHOLES];
    graph_value *length = l->lengths ? dlpi_graph_unsqueeze(g, l->lengths, 1) : NULL;
    pass p = {direction,
              dlpi_graph_pick(g, l->weights, 0, direction),
              NULL,
              dlpi_graph_pick(g, l->bias, 0, direction),
              peepholes ? dlpi_graph_pick(g, peepholes, 0, direction) : NULL,
              dlpi_graph_pick(g, state, 0, 0),
              dlpi_graph_pick(g, state, 0, l->cell == DLP_CELL_LSTM)};
    if (l->resets_first)
        p.last_weights = gate_of(l, p.weights, 2);
    graph_value **rows = dlpi_graph_keep(g, NULL, (size_t)l->steps * sizeof(graph_value *));
    for (int64_t step = 0; step < l->steps && dlpi_graph_is_sound(g); step++) {
        const int64_t t = direction == 1 || l->direction == REVERSE ? l->steps - 1 - step : step;
        const pass before = p;
        take_step(l, &p, dlpi_graph_pick(g, products, 0, t));
        graph_value *row = p.h;
        if (length) {
            graph_value *counts = FORMULA(g, "t < length", WHOLE(t), TENSOR(length));
            row = FORMULA(g, "counts ? row : 0", TENSOR(counts), TENSOR(row));
            p.h = dlpi_graph_select(g, counts, p.h, before.h);
            p.c = dlpi_graph_select(g, counts, p.c, before.c);
        }
        rows[t] = dlpi_graph_reshape(g, row, DLP_SHAPE(1, 1, l->batch, l->hidden));
    }
    *final = dlpi_graph_reshape(g, l->cell == DLP_CELL_LSTM ? dlpi_graph_join(g, p.h, p.c, 0) : p.h,
                                DLP_SHAPE(shape_of(state).dims[0], 1, l->batch, l->hidden));
    return l->steps > 0 && dlpi_graph_is_sound(g)
               ? dlpi_graph_concat(g, rows, (int32_t)l->steps, 1)
               : dlpi_graph_filled(g, type_of(state), DLP_SHAPE(1, 0, l->batch, l->hidden), 0);
}

static graph_value *run_steps(const layer *l, graph_value **final) {
    graph *g = l->call->g;
    const double step_work = (double)l->batch * (double)(l->gates * l->hidden) * (double)l->hidden;
    if (l->is_usual && type_of(l->products) == DLP_FLOAT32 && l->hidden <= DLP_MAX_HIDDEN_SIZE &&
        (step_work <= MOST_STEP_WORK || l->steps > MANY)) {
        graph_value *inputs[] = {l->products, l->weights, l->bias, l->state, l->lengths};
        *final = dlpi_graph_value(g, DLP_FLOAT32, shape_of(l->state));
        return dlpi_graph_add(
            g, &(graph_node){
                   NODE_RECURRENT,
                   &(dlp_recurrent_params){l->resets_first ? DLP_CELL_GRU_RESET_FIRST : l->cell,
                                           .reverse = l->direction == REVERSE},
                   COUNT_OF(inputs), inputs,
                   .outputs = {dlpi_graph_value(g, DLP_FLOAT32,
                                                DLP_SHAPE(l->directions, l->steps, l->batch, l->hidden)),
                               *final}});
    }
    if (l->steps > MANY)
        dlpi_graph_check(g, FAIL(DLP_UNSUPPORTED,
                                 "it has %" PRId64 " steps, but the limit for such a cell is %d", l->steps,
                                 MANY));
    graph_value *output = spell_out(l, 0, final);
    if (l->directions == 1)
        return output;
    graph_value *second_final = NULL;
    output = dlpi_graph_join(g, output, spell_out(l, 1, &second_final), 0);
    *final = dlpi_graph_join(g, *final, second_final, 1);
    return output;
}

/* As (1, D, N, H). */
static graph_value *initial_state(const layer *l, int32_t input, bool is_batch_first) {
    graph *g = l->call->g;
    graph_value *given = l->call->inputs[input];
    dlpi_call_expect(l->call, input,
                     is_batch_first ? DLP_SHAPE(l->batch, l->directions, l->hidden)
                                    : DLP_SHAPE(l->directions, l->batch, l->hidden));
    return given ? dlpi_graph_unsqueeze(g, dlpi_graph_move_axis(g, as_real(g, given), is_batch_first, 0), 0)
                 : dlpi_graph_filled(g, type_of(l->weights), DLP_SHAPE(1, l->directions, l->batch, l->hidden),
                                     0);
}

static void read_operands(layer *l, bool is_batch_first) {
    const operator_call *call = l->call;
    graph *g = call->g;
    const int64_t columns = l->gates * l->hidden;
    const int64_t features = input_shape(call, INPUT_X).dims[2];
    const dlp_shape weights = DLP_SHAPE(l->directions, columns, features);
    if (!dlp_shape_equal(dlpi_call_weights_shape(call), weights) ||
        !dlp_shape_equal(input_shape(call, INPUT_R), DLP_SHAPE(l->directions, l->hidden, columns)))
        dlpi_graph_check(g, INVALID("its weights W and R must be %s and %s", dlp_shape_print(weights).text,
                                    dlp_shape_print(DLP_SHAPE(l->directions, columns, l->hidden)).text));
    dlpi_call_expect(call, INPUT_BIAS, DLP_SHAPE(l->directions, 2 * columns));
    dlpi_call_expect(call, INPUT_LENGTHS, DLP_SHAPE(l->batch));
    dlpi_call_expect(call, INPUT_PEEPHOLES, DLP_SHAPE(l->directions, 3 * l->hidden));
    graph_value *biases = call->inputs[INPUT_BIAS];
    graph_value *rows =
        dlpi_graph_reshape(g, dlpi_graph_move_axis(g, call->inputs[INPUT_X], is_batch_first, 0),
                           DLP_SHAPE(1, l->steps * l->batch, features));
    graph_value *products = dlpi_call_matmul(
        call, rows,
        biases ? dlpi_graph_unsqueeze(g, dlpi_graph_slice_axis(g, biases, 1, 0, columns), 1) : NULL);
    l->products =
        dlpi_graph_reshape(g, as_real(g, products), DLP_SHAPE(l->directions, l->steps, l->batch, columns));
    l->weights = as_real(g, call->inputs[INPUT_R]);
    l->bias = biases ? as_real(g, dlpi_graph_slice_axis(g, biases, 1, columns, columns))
                     : dlpi_graph_filled(g, type_of(l->weights), DLP_SHAPE(l->directions, columns), 0);
    l->lengths =
        call->inputs[INPUT_LENGTHS] ? dlpi_graph_cast(g, call->inputs[INPUT_LENGTHS], DLP_INT32) : NULL;
    l->state = initial_state(l, INPUT_H, is_batch_first);
    if (l->cell == DLP_CELL_LSTM)
        l->state = dlpi_graph_join(g, l->state, initial_state(l, INPUT_C, is_batch_first), 0);
}

static graph_value *lower_recurrent(const operator_call *call) {
    graph *g = call->g;
    const bool is_batch_first = dlpi_call_int(call, "layout", 0);
    const dlp_shape shape = input_shape(call, INPUT_X);
    layer l = {call,
               (dlp_cell)call->node->op->variant,
               dlpi_call_choice(call, "direction"),
               .steps = shape.dims[is_batch_first],
               .batch = shape.dims[!is_batch_first],
               .hidden = dlpi_call_int(call, "hidden_size", input_shape(call, INPUT_R).dims[1])};
    l.directions = l.direction == BIDIRECTIONAL ? 2 : 1;
    l.gates = l.cell == DLP_CELL_LSTM ? 4 : l.cell == DLP_CELL_GRU ? 3 : 1;
    l.is_usual = !call->inputs[INPUT_PEEPHOLES] && !dlpi_ir_attribute(call->node, "clip") &&
                 !dlpi_call_int(call, "input_forget", 0);
    l.resets_first = l.cell == DLP_CELL_GRU && !dlpi_call_int(call, "linear_before_reset", 0);
    if (!dlpi_call_expect(call, INPUT_X, DLP_SHAPE(-1, -1, -1)) || l.hidden < 1 || l.hidden > INT32_MAX)
        return REFUSE(call, "hidden_size is %" PRId64, l.hidden);
    read_functions(&l);
    read_operands(&l, is_batch_first);
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;
    graph_value *final = NULL;
    graph_value *output = run_steps(&l, &final);
    /* As in ONNX Runtime, an item with no steps ends with zeros. */
    graph_value *length = l.lengths ? dlpi_graph_unsqueeze(g, l.lengths, 1) : NULL;
    final = cast_like(g, length ? FORMULA(g, "length > 0 ? final : 0", TENSOR(length), TENSOR(final)) : final,
                      call->inputs[INPUT_X]);
    for (int32_t i = 0; i < shape_of(l.state).dims[0]; i++)
        call->outputs[1 + i] = dlpi_graph_move_axis(g, dlpi_graph_pick(g, final, 0, i), is_batch_first, 0);
    return dlpi_graph_permute(g, cast_like(g, output, call->inputs[INPUT_X]),
                              is_batch_first ? DLP_INTS(2, 1, 0, 3) : DLP_INTS(1, 0, 2, 3));
}

#define RECURRENT(more)                                                                                      \
    .attributes = "activation_alpha:F activation_beta:F activations:S clip:f "                               \
                  "direction:s=forward|reverse|bidirectional "                                               \
                  "hidden_size:i layout:i=0|1 output_sequence:i " more,                                      \
    .role = ROLE_MATMUL, .has_transposed_weights = true, .transposed_inputs = INPUT(INPUT_R)

const model_operator dlpi_recurrent_operators[] = {
    {"GRU", lower_recurrent, DLP_CELL_GRU, INPUTS(3, 6), .more_outputs = 1,
     RECURRENT("linear_before_reset:i")},
    {"LSTM", lower_recurrent, DLP_CELL_LSTM, INPUTS(3, 8), .more_outputs = 2, RECURRENT("input_forget:i")},
    {"RNN", lower_recurrent, DLP_CELL_RNN, INPUTS(3, 6), .more_outputs = 1, RECURRENT("")},
    {0},
};
