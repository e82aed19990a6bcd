/* Fourier transforms, and the windows and filters that go with them.
 *
 * A transform is Cooley and Tukey's, with radices large enough to be matrix products. A length with a large
 * prime factor takes Bluestein's method. Signals are (batch, parts, length), with one part if they are real
 * and otherwise two. */
#include "model/lower/call.h"

#include "base/element.h"
#include "base/integer.h"

#include <math.h>

enum {
    MOST_DIRECT = 64, /* a transform up to this length is one product */
    USUAL_RADIX = 32,
    MOST_LENGTH = 1 << 24,
};

/* The angle of entry i, in parts of a turn. */
typedef int64_t angle_rule(int64_t i, int64_t setting);

/* (2, count): the cosines and then the sines of `direction` * rule(i) / parts of a turn. */
static graph_value *make_turns(graph *g, dlp_dtype dtype, int64_t count, int64_t parts, int32_t direction,
                               angle_rule *rule, int64_t setting) {
    double *table = dlpi_graph_keep(g, NULL, 2 * (size_t)count * sizeof *table);
    for (int64_t i = 0; table && i < count; i++) {
        const double angle = 2 * PI * (double)(direction * (rule(i, setting) % parts)) / (double)parts;
        table[i] = cos(angle);
        table[count + i] = sin(angle);
    }
    return dlpi_graph_cast(g, dlpi_graph_literal(g, DLP_FLOAT64, DLP_SHAPE(2, count), table), dtype);
}

static int64_t row_times_column(int64_t i, int64_t columns) {
    return i / columns * (i % columns);
}

static int64_t square(int64_t i, int64_t unused) {
    (void)unused;
    return i * i;
}

/* (2 * length, parts * length): the transform as a real matrix. */
static graph_value *transform_matrix(graph *g, dlp_dtype dtype, int64_t length, int64_t parts,
                                     int32_t direction) {
    graph_value *of_real = dlpi_graph_reshape(
        g, make_turns(g, dtype, length * length, length, direction, row_times_column, length),
        DLP_SHAPE(2, length, length));
    graph_value *of_imaginary = dlpi_graph_rotate(g, of_real, 0, NULL, dlpi_graph_scalar(g, dtype, 1));
    return dlpi_graph_reshape(g, parts == 1 ? of_real : dlpi_graph_join(g, of_real, of_imaginary, 2),
                              DLP_SHAPE(2 * length, parts * length));
}

/* The factor has its two parts first, and then the signal's last axes. */
static graph_value *multiply(graph *g, graph_value *signal, graph_value *factor) {
    return dlpi_graph_rotate(g, signal, 1, dlpi_graph_pick(g, factor, 0, 0),
                             dlpi_graph_pick(g, factor, 0, 1));
}

static graph_value *with_length(graph *g, graph_value *signal, int64_t length) {
    return dlpi_graph_pad_axis(g, signal, 2, 0, length - shape_of(signal).dims[2], 0);
}

// NOLINTBEGIN(misc-no-recursion): each level at least halves the length, but for one that rounds it up
static graph_value *transform(graph *g, graph_value *signal, int32_t direction);

static graph_value *transform_by_chirp(graph *g, graph_value *signal, int32_t direction) {
    const int64_t length = shape_of(signal).dims[2];
    int64_t padded = 1;
    while (padded < 2 * length - 1)
        padded *= 2;
    graph_value *chirp = make_turns(g, type_of(signal), length, 2 * length, direction, square, 0);
    graph_value *filter = make_turns(g, type_of(signal), length, 2 * length, -direction, square, 0);
    graph_value *wrapped = dlpi_graph_flip(g, dlpi_graph_slice_axis(g, filter, 1, 1, length - 1), 1);
    filter = dlpi_graph_join(g, dlpi_graph_pad_axis(g, filter, 1, 0, padded - 2 * length + 1, 0), wrapped, 1);
    filter = dlpi_graph_pick(
        g,
        transform(g, dlpi_graph_unsqueeze(g, FORMULA(g, "filter / padded", TENSOR(filter), REAL(padded)), 0),
                  -1),
        0, 0);
    signal = multiply(g, dlpi_graph_pad_axis(g, signal, 1, 0, 2 - shape_of(signal).dims[1], 0), chirp);
    signal = transform(g, multiply(g, transform(g, with_length(g, signal, padded), -1), filter), 1);
    return multiply(g, dlpi_graph_slice_axis(g, signal, 2, 0, length), chirp);
}

/* The direction is -1 forwards and 1 backwards. Neither scales. */
static graph_value *transform(graph *g, graph_value *signal, int32_t direction) {
    const int64_t batch = shape_of(signal).dims[0];
    const int64_t parts = shape_of(signal).dims[1];
    const int64_t length = shape_of(signal).dims[2];
    const dlp_dtype dtype = type_of(signal);
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;
    if (length <= MOST_DIRECT) {
        graph_value *matrix =
            dlpi_graph_move_axis(g, transform_matrix(g, dtype, length, parts, direction), 1, 0);
        graph_value *product =
            dlpi_graph_matmul(g, dlpi_graph_reshape(g, signal, DLP_SHAPE(batch, parts * length)), matrix);
        return dlpi_graph_reshape(g, product, DLP_SHAPE(batch, 2, length));
    }
    /* The radix leaves rows that fill vectors, where it can. */
    int64_t radix = 1;
    for (int64_t factor = 2; factor <= MOST_DIRECT; factor++)
        if (length % factor == 0 && (radix == 1 || (factor <= USUAL_RADIX && factor * factor <= length)))
            radix = factor;
    if (radix == 1)
        return transform_by_chirp(g, signal, direction);
    const int64_t rest = length / radix;
    signal = dlpi_graph_matmul(g, transform_matrix(g, dtype, radix, parts, direction),
                               dlpi_graph_reshape(g, signal, DLP_SHAPE(batch, parts * radix, rest)));
    graph_value *twiddles = make_turns(g, dtype, length, length, direction, row_times_column, rest);
    signal = multiply(g, dlpi_graph_reshape(g, signal, DLP_SHAPE(batch, 2, length)), twiddles);
    signal = dlpi_graph_move_axis(g, dlpi_graph_reshape(g, signal, DLP_SHAPE(batch, 2, radix, rest)), 2, 1);
    signal = transform(g, dlpi_graph_reshape(g, signal, DLP_SHAPE(batch * radix, 2, rest)), direction);
    signal = dlpi_graph_move_axis(g, dlpi_graph_reshape(g, signal, DLP_SHAPE(batch, radix, 2, rest)), 1, 3);
    return dlpi_graph_reshape(g, signal, DLP_SHAPE(batch, 2, length));
}
// NOLINTEND(misc-no-recursion)

static bool check_length(const operator_call *call, const char *what, int64_t length) {
    return dlpi_graph_check(call->g,
                            length >= 1 && length <= MOST_LENGTH
                                ? DLP_OK
                                : INVALID("its %s is %" PRId64 ", not 1 to %d", what, length, MOST_LENGTH));
}

/* Along the last axis but one of (..., length, parts). */
static graph_value *transform_last(const operator_call *call, graph_value *x, int64_t length, bool is_inverse,
                                   bool is_onesided) {
    graph *g = call->g;
    dlp_shape shape = shape_of(x);
    const int32_t axis = shape.rank - 2;
    if (!check_length(call, "length", length))
        return &g->stand_in;
    if (!dlpi_dtype_is_float(type_of(x)) || shape.dims[axis + 1] < 1 || shape.dims[axis + 1] > 2)
        return REFUSE(call, "it takes real or complex floats, not %s%s", dlp_dtype_name(type_of(x)),
                      dlp_shape_print(input_shape(call, 0)).text);
    graph_value *signal = dlpi_graph_reshape(
        g, as_real(g, x), DLP_SHAPE(dlpi_span(x, 0, axis), shape.dims[axis], shape.dims[axis + 1]));
    signal = with_length(g, dlpi_graph_move_axis(g, signal, 2, 1), length);
    /* Each frequency of half a spectrum stands for its mirror image too. */
    if (is_inverse)
        signal = FORMULA(
            g,
            is_onesided
                ? "k = 2 * index(2); signal * (k > length ? 0 : k == 0 | k == length ? 1 : 2) / real(length)"
                : "signal / real(length)",
            TENSOR(signal), WHOLE(length), SHAPED(shape_of(signal)));
    signal = transform(g, signal, is_inverse ? 1 : -1);
    shape.dims[axis] = is_onesided && !is_inverse ? length / 2 + 1 : length;
    shape.dims[axis + 1] = is_onesided && is_inverse ? 1 : 2;
    signal = dlpi_graph_view(g, signal, &(view_params){.axes = {0, 2, 1}, .steps = {1, 1, 1}},
                             DLP_SHAPE(shape_of(signal).dims[0], shape.dims[axis], shape.dims[axis + 1]));
    return dlpi_graph_reshape(g, cast_like(g, signal, call->inputs[0]), shape);
}

static graph_value *lower_dft(const operator_call *call) {
    const int32_t rank = input_shape(call, 0).rank;
    const int32_t axis = dlpi_call_axis(
        call, call->model->opset < 20 ? dlpi_call_int(call, "axis", 1) : dlpi_call_int_input(call, 2, -2),
        rank);
    if (axis >= rank - 1)
        return REFUSE(call, "its axis must not be the last, which holds a number's parts");
    const bool is_inverse = dlpi_call_int(call, "inverse", 0);
    const bool is_onesided = dlpi_call_int(call, "onesided", 0);
    const int64_t size = input_shape(call, 0).dims[axis];
    const int64_t length =
        dlpi_call_int_input(call, 1, is_inverse && is_onesided ? saturating_add(size - 1, size - 1) : size);
    graph_value *x = dlpi_graph_move_axis(call->g, call->inputs[0], axis, rank - 2);
    return dlpi_graph_move_axis(call->g, transform_last(call, x, length, is_inverse, is_onesided), rank - 2,
                                axis);
}

static graph_value *lower_stft(const operator_call *call) {
    graph *g = call->g;
    /* PyTorch leaves out the last axis of a real signal. */
    graph_value *x =
        input_shape(call, 0).rank == 2 ? dlpi_graph_unsqueeze(g, call->inputs[0], 2) : call->inputs[0];
    graph_value *window = call->inputs[2];
    const int64_t step = dlpi_call_int_input(call, 1, 0);
    const int64_t size = shape_of(x).dims[1];
    const int64_t length = dlpi_call_int_input(call, 3, window ? value_elements(window) : size);
    if (shape_of(x).rank != 3 || step < 1 || length > size)
        return REFUSE(call, "it cannot cut %s into frames of %" PRId64 " that are %" PRId64 " apart",
                      dlp_shape_print(shape_of(x)).text, length, step);
    if (!check_length(call, "frame_length", length) || !dlpi_call_expect(call, 2, DLP_SHAPE(length)))
        return &g->stand_in;
    /* The frames overlap, so they are gathered in the longest runs that they all share. */
    const int64_t count = (size - length) / step + 1;
    const int64_t run = gcd_i64(length, step);
    const int64_t hop = count > 1 ? step / run : 0;
    const dlp_shape given = shape_of(x);
    graph_value *runs = dlpi_graph_reshape(g, dlpi_graph_slice_axis(g, x, 1, 0, size / run * run),
                                           DLP_SHAPE(given.dims[0], size / run, run * given.dims[2]));
    graph_value *frames = dlpi_graph_gather(
        g, runs,
        FORMULA(g, size > INT32_MAX ? "long(index(0)) * hop + index(1)" : "index(0) * hop + index(1)",
                WHOLE(hop), SHAPED(DLP_SHAPE(count, length / run))),
        1);
    frames = dlpi_graph_reshape(g, frames, DLP_SHAPE(given.dims[0], count, length, given.dims[2]));
    window = window ? dlpi_graph_unsqueeze(g, window, 1) : dlpi_graph_scalar(g, type_of(x), 1);
    return transform_last(call, FORMULA(g, "frames * window", TENSOR(frames), TENSOR(window)), length, false,
                          dlpi_call_int(call, "onesided", 1));
}

typedef enum window_kind {
    HANN,
    HAMMING,
    BLACKMAN
} window_kind;

static graph_value *lower_window(const operator_call *call) {
    static const char *const formulas[] = {
        [HANN] = "0.5 - 0.5 * cos(index(0) * step)",
        [HAMMING] = "25 / 46 - 21 / 46 * cos(index(0) * step)",
        [BLACKMAN] = "0.42 - 0.5 * cos(index(0) * step) + 0.08 * cos(index(0) * step * 2)"};
    graph *g = call->g;
    const dlp_dtype dtype = dlpi_call_type(call, "output_datatype", DLP_FLOAT32);
    const int64_t size = dlpi_call_int_input(call, 0, 0);
    graph_value *step = dlpi_graph_scalar(g, dtype == DLP_FLOAT64 ? dtype : DLP_FLOAT32,
                                          2 * PI / ((double)size - !dlpi_call_int(call, "periodic", 1)));
    return dlpi_graph_cast(
        g, FORMULA(g, formulas[call->node->op->variant], TENSOR(step), SHAPED(DLP_SHAPE(size))), dtype);
}

/* Triangles whose corners lie on whole bins. */
static graph_value *lower_mel_weights(const operator_call *call) {
    graph *g = call->g;
    const int64_t bands = dlpi_call_int_input(call, 0, 0);
    const int64_t length = dlpi_call_int_input(call, 1, 0);
    const int64_t rate = dlpi_call_int_input(call, 2, 0);
    const double low = log1p(dlpi_call_float_input(call, 3, 0) / 700.0);
    const double high = log1p(dlpi_call_float_input(call, 4, 0) / 700.0);
    if (!check_length(call, "num_mel_bins", bands) || !check_length(call, "dft_length", length) ||
        !check_length(call, "sample_rate", rate))
        return &g->stand_in;
    double *bins = dlpi_graph_keep(g, NULL, ((size_t)bands + 2) * sizeof *bins);
    for (int64_t i = 0; bins && i < bands + 2; i++)
        bins[i] = floor((double)(length + 1) * 700 *
                            expm1(low + (high - low) * (double)i / (double)(bands + 2)) / (double)rate +
                        1e-9);
    const dlp_dtype dtype = dlpi_call_type(call, "output_datatype", DLP_FLOAT32);
    graph_value *corners = dlpi_graph_cast(g, dlpi_graph_literal(g, DLP_FLOAT64, DLP_SHAPE(bands + 2), bins),
                                           dtype == DLP_FLOAT64 ? dtype : DLP_FLOAT32);
    graph_value *left = dlpi_graph_slice_axis(g, corners, 0, 0, bands);
    graph_value *peak = dlpi_graph_slice_axis(g, corners, 0, 1, bands);
    graph_value *right = dlpi_graph_slice_axis(g, corners, 0, 2, bands);
    return dlpi_graph_cast(g,
                           FORMULA(g,
                                   "bin = index(0); bin == peak ? 1 : max(bin < peak ? (bin - left) / (peak "
                                   "- left) : (right - bin) / (right - peak), 0)",
                                   TENSOR(left), TENSOR(peak), TENSOR(right),
                                   SHAPED(DLP_SHAPE(length / 2 + 1, bands))),
                           dtype);
}

#define WINDOW_OPERANDS INPUTS(1, 1), .attributes = "output_datatype:i periodic:i", .known_inputs = INPUT(0)

const model_operator dlpi_signal_operators[] = {
    {"BlackmanWindow", lower_window, BLACKMAN, WINDOW_OPERANDS},
    {"DFT", lower_dft, INPUTS(1, 3), .attributes = "axis:i inverse:i onesided:i",
     .known_inputs = INPUT(1) | INPUT(2)},
    {"HammingWindow", lower_window, HAMMING, WINDOW_OPERANDS},
    {"HannWindow", lower_window, HANN, WINDOW_OPERANDS},
    {"MelWeightMatrix", lower_mel_weights, INPUTS(5, 5), .attributes = "output_datatype:i",
     .known_inputs = INPUT(5) - 1},
    {"STFT", lower_stft, INPUTS(2, 4), .attributes = "onesided:i", .known_inputs = INPUT(1) | INPUT(3)},
    {0},
};
