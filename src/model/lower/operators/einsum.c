/* Linear algebra beyond a matrix product: Einsum and Det. */
#include "model/lower/call.h"

#include "base/integer.h"

#include <string.h>

/* In the order of an output that is left out. The axes of an ellipsis come first, with its last one last. */
#define LABELS "01234567ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define LABEL_COUNT ((int32_t)sizeof LABELS - 1)

typedef uint64_t label_set;

typedef struct factor {
    graph_value *value;
    dlp_ints labels; /* of its axes */
} factor;

static label_set set_of(const dlp_ints *labels) {
    label_set set = 0;
    for (int32_t i = 0; i < labels->count; i++)
        set |= UINT64_C(1) << labels->values[i];
    return set;
}

static int32_t find_label(const dlp_ints *labels, int64_t label) {
    int32_t axis = 0;
    while (axis < labels->count && labels->values[axis] != label)
        axis++;
    return axis;
}

static bool add_label(dlp_ints *labels, int64_t label) {
    if (labels->count == DLP_MAX_RANK)
        return false;
    labels->values[labels->count++] = label;
    return true;
}

/* Reads up to a comma, an arrow or the end. An ellipsis takes what `rank` leaves, or if that is negative,
 * `hidden` axes. */
static bool read_term(const char **text, int32_t rank, int32_t hidden, dlp_ints *labels) {
    const char *end = *text + strcspn(*text, ",-");
    int32_t letters = 0;
    for (const char *at = *text; at < end; at++)
        letters += *at != ' ' && *at != '.';
    hidden = rank < 0 ? hidden : rank - letters;
    bool fits = hidden >= 0;
    for (bool has_ellipsis = false; fits && *text < end; ++*text) {
        const char *letter = strchr(&LABELS[DLP_MAX_RANK], **text);
        if (!has_ellipsis && strncmp(*text, "...", 3) == 0) {
            for (int32_t label = DLP_MAX_RANK - hidden; fits && label < DLP_MAX_RANK; label++)
                fits = add_label(labels, label);
            has_ellipsis = true;
            *text += 2;
        } else if (**text != ' ') {
            fits = letter && add_label(labels, DLP_MAX_RANK + (letter - &LABELS[DLP_MAX_RANK]));
        }
    }
    return fits && (rank < 0 || labels->count == rank);
}

static bool read_equation(const operator_call *call, const char *text, factor *factors, dlp_ints *result) {
    int32_t uses[LABEL_COUNT] = {0};
    int32_t hidden = 0;
    for (int32_t i = 0; i < call->node->input_count; i++) {
        factors[i].value = call->inputs[i];
        const bool is_separated = i == 0 || *text == ',';
        text += i > 0 && is_separated;
        if (!is_separated || !read_term(&text, input_shape(call, i).rank, 0, &factors[i].labels))
            return false;
        for (int32_t axis = 0; axis < factors[i].labels.count; axis++) {
            uses[factors[i].labels.values[axis]]++;
            hidden = (int32_t)max_i64(hidden, DLP_MAX_RANK - factors[i].labels.values[axis]);
        }
    }
    const bool is_explicit = strncmp(text, "->", 2) == 0;
    text += is_explicit ? 2 : 0;
    bool fits = !is_explicit || read_term(&text, -1, hidden, result);
    for (int32_t label = 0; !is_explicit && label < LABEL_COUNT; label++)
        fits &= uses[label] == 0 || (uses[label] > 1 && label >= DLP_MAX_RANK) || add_label(result, label);
    for (int32_t axis = 0; axis < result->count; axis++)
        fits &= uses[result->values[axis]] > 0 && find_label(result, result->values[axis]) == axis;
    return fits && !*text;
}

static void drop_label(dlp_ints *labels, int32_t axis) {
    memmove(&labels->values[axis], &labels->values[axis + 1],
            (size_t)(--labels->count - axis) * sizeof(int64_t));
}

static void take_diagonals(graph *g, factor *f) {
    for (int32_t axis = f->labels.count - 1; axis > 0 && dlpi_graph_is_sound(g); axis--) {
        const int32_t first = find_label(&f->labels, f->labels.values[axis]);
        if (first == axis)
            continue;
        graph_value *beside = dlpi_graph_move_axis(g, f->value, axis, first);
        dlp_shape shape = shape_of(beside);
        const int64_t size = shape.dims[first];
        if (size != shape.dims[first + 1])
            dlpi_graph_check(g, INVALID("two axes of %s with one letter differ in size",
                                        dlp_shape_print(shape_of(f->value)).text));
        view_params view = dlpi_whole_view();
        view.steps[first] = size + 1;
        shape.dims[first] *= shape.dims[first + 1];
        shape.dims[first + 1] = 1;
        beside = dlpi_graph_reshape(g, beside, shape);
        shape.dims[first] = size;
        f->value = dlpi_graph_pick(g, dlpi_graph_view(g, beside, &view, shape), first + 1, 0);
        drop_label(&f->labels, axis);
    }
}

/* Sums over the labels that are not needed, and drops the axes that only broadcast. */
static void simplify(graph *g, factor *f, label_set needed, const int64_t *sizes) {
    for (int32_t axis = f->labels.count - 1; axis >= 0 && dlpi_graph_is_sound(g); axis--) {
        const bool broadcasts = shape_of(f->value).dims[axis] != sizes[f->labels.values[axis]];
        if (!broadcasts && (needed >> f->labels.values[axis] & 1))
            continue;
        f->value = dlpi_graph_pick(
            g, broadcasts ? f->value : dlpi_graph_reduce(g, DLP_REDUCE_SUM, f->value, DLP_INTS(axis)), axis,
            0);
        drop_label(&f->labels, axis);
    }
}

/* As a batch of matrices, whose three axes hold these sets of labels. Each set is in the order that `leader`
 * has. */
static graph_value *as_matrices(graph *g, const factor *f, const label_set sets[3], const dlp_ints *leader) {
    dlp_ints order = {0};
    dlp_shape shape = DLP_SHAPE(1, 1, 1);
    for (int32_t i = 0; i < 3; i++) {
        const dlp_ints *listed = sets[i] & set_of(leader) ? leader : &f->labels;
        for (int32_t place = 0; place < listed->count; place++) {
            if (!(sets[i] >> listed->values[place] & 1))
                continue;
            order.values[order.count] = find_label(&f->labels, listed->values[place]);
            shape.dims[i] *= shape_of(f->value).dims[order.values[order.count++]];
        }
    }
    return dlpi_graph_reshape(g, dlpi_graph_permute(g, f->value, order), shape);
}

static factor contract(graph *g, const factor *a, const factor *b, label_set needed, const int64_t *sizes) {
    const label_set both = set_of(&a->labels) & set_of(&b->labels);
    const label_set kept[] = {both & needed, set_of(&a->labels) & ~both, set_of(&b->labels) & ~both};
    factor result = {0};
    dlp_shape shape = {0};
    for (int32_t i = 0; i < 3; i++) {
        const dlp_ints *listed = i < 2 ? &a->labels : &b->labels;
        for (int32_t place = 0; place < listed->count; place++)
            if ((kept[i] >> listed->values[place] & 1) && !add_label(&result.labels, listed->values[place]))
                dlpi_graph_check(
                    g, FAIL(DLP_UNSUPPORTED, "a product on the way has more than %d axes", DLP_MAX_RANK));
    }
    for (; shape.rank < result.labels.count; shape.rank++)
        shape.dims[shape.rank] = sizes[result.labels.values[shape.rank]];
    graph_value *left = as_matrices(g, a, (label_set[]){kept[0], kept[1], both & ~needed}, &a->labels);
    graph_value *right = as_matrices(g, b, (label_set[]){kept[0], both & ~needed, kept[2]}, &a->labels);
    result.value = dlpi_graph_reshape(g, dlpi_graph_matmul(g, left, right), shape);
    return result;
}

static void find_sizes(graph *g, const factor *f, int64_t *sizes) {
    for (int32_t axis = 0; axis < f->labels.count; axis++) {
        int64_t *size = &sizes[f->labels.values[axis]];
        const int64_t own = shape_of(f->value).dims[axis];
        if (own != 1 && *size != 1 && own != *size)
            dlpi_graph_check(g, INVALID("axes of %" PRId64 " and %" PRId64 " have one letter", *size, own));
        *size = own == 1 ? *size : own;
    }
}

/* The operands are multiplied from the left. */
static graph_value *lower_einsum(const operator_call *call) {
    graph *g = call->g;
    const int32_t count = call->node->input_count;
    const ir_attribute *equation = dlpi_ir_attribute(call->node, "equation");
    factor *factors = dlpi_graph_keep(g, NULL, (size_t)count * sizeof *factors);
    label_set *later = dlpi_graph_keep(g, NULL, (size_t)count * sizeof *later);
    dlp_ints result = {0};
    if (!later || !equation || !read_equation(call, equation->s, factors, &result))
        return REFUSE(call, "its equation '%s' is wrong, or does not fit its inputs",
                      dlpi_shown(equation ? equation->s : "").text);
    int64_t sizes[LABEL_COUNT];
    for (int32_t label = 0; label < LABEL_COUNT; label++)
        sizes[label] = 1;
    for (int32_t i = 0; i < count; i++)
        find_sizes(g, &factors[i], sizes);
    for (int32_t i = count - 1; i >= 0; i--) {
        take_diagonals(g, &factors[i]);
        simplify(g, &factors[i], UINT64_MAX, sizes);
        later[i] = i == count - 1 ? set_of(&result) : later[i + 1] | set_of(&factors[i + 1].labels);
    }
    factor product = factors[0];
    simplify(g, &product, later[0], sizes);
    for (int32_t i = 1; i < count && dlpi_graph_is_sound(g); i++) {
        simplify(g, &factors[i], later[i] | set_of(&product.labels), sizes);
        product = dlpi_graph_is_sound(g) ? contract(g, &product, &factors[i], later[i], sizes) : product;
    }
    for (int32_t axis = 0; axis < result.count; axis++)
        result.values[axis] = find_label(&product.labels, result.values[axis]);
    return dlpi_graph_permute(g, product.value, result);
}

static graph_value *entry_of(graph *g, graph_value *matrices, int64_t row, int64_t column) {
    return dlpi_graph_pick(g, dlpi_graph_pick(g, matrices, 2, column), 1, row);
}

static graph_value *determinant_of_two(graph *g, graph_value *a, graph_value *b, graph_value *c,
                                       graph_value *d) {
    return FORMULA(g, "a * d - b * c", TENSOR(a), TENSOR(b), TENSOR(c), TENSOR(d));
}

/* An entry of three rows, after they are rotated so that row `best` is the first. That keeps the sign. */
static graph_value *rotated_entry(graph *g, graph_value *matrices, graph_value *best, int64_t row,
                                  int64_t column) {
    graph_value *a = entry_of(g, matrices, row, column);
    graph_value *b = entry_of(g, matrices, (row + 1) % 3, column);
    graph_value *c = entry_of(g, matrices, (row + 2) % 3, column);
    return FORMULA(g, "best == 0 ? a : best == 1 ? b : c", TENSOR(best), TENSOR(a), TENSOR(b), TENSOR(c));
}

/* One step of elimination. An expansion by minors would lose twice as many digits where the rows are alike.
 */
static graph_value *determinant_of_three(graph *g, graph_value *matrices) {
    graph_value *a = entry_of(g, matrices, 0, 0);
    graph_value *b = entry_of(g, matrices, 1, 0);
    graph_value *c = entry_of(g, matrices, 2, 0);
    graph_value *best = FORMULA(g, "abs(c) > max(abs(a), abs(b)) ? 2.0 : abs(b) > abs(a) ? 1.0 : 0.0",
                                TENSOR(a), TENSOR(b), TENSOR(c));
    graph_value *pivot = rotated_entry(g, matrices, best, 0, 0);
    graph_value *tops[] = {rotated_entry(g, matrices, best, 0, 1), rotated_entry(g, matrices, best, 0, 2)};
    graph_value *rest[2][2];
    for (int64_t row = 0; row < 2; row++) {
        graph_value *lead = rotated_entry(g, matrices, best, row + 1, 0);
        graph_value *ratio = FORMULA(g, "pivot == 0 ? lead : lead / pivot", TENSOR(pivot), TENSOR(lead));
        for (int64_t column = 0; column < 2; column++) {
            graph_value *x = rotated_entry(g, matrices, best, row + 1, column + 1);
            graph_value *top = tops[column];
            rest[row][column] = FORMULA(g, "x - ratio * top", TENSOR(x), TENSOR(ratio), TENSOR(top));
        }
    }
    return dlpi_graph_binary(g, DLP_OP_MUL, pivot,
                             determinant_of_two(g, rest[0][0], rest[0][1], rest[1][0], rest[1][1]));
}

/* For two or three rows, which are too few for vectors to go along. */
static graph_value *small_determinant(graph *g, graph_value *matrices) {
    return shape_of(matrices).dims[1] == 3
               ? determinant_of_three(g, matrices)
               : determinant_of_two(g, entry_of(g, matrices, 0, 0), entry_of(g, matrices, 0, 1),
                                    entry_of(g, matrices, 1, 0), entry_of(g, matrices, 1, 1));
}

/* Otherwise Gaussian elimination, which takes the largest pivot of each column. */
static graph_value *lower_det(const operator_call *call) {
    graph *g = call->g;
    dlp_shape shape = input_shape(call, 0);
    if (shape.rank < 2 || shape.dims[shape.rank - 1] != shape.dims[shape.rank - 2] ||
        shape.dims[shape.rank - 1] > MANY)
        return REFUSE(call, "it takes square matrices of up to %d rows, not %s", MANY,
                      dlp_shape_print(shape).text);
    shape.rank -= 2;
    const int64_t batch = dlp_shape_total_size(shape);
    const int64_t size = shape.dims[shape.rank];
    graph_value *rest = dlpi_graph_reshape(g, as_real(g, call->inputs[0]), DLP_SHAPE(batch, size, size));
    if (size == 2 || size == 3)
        return dlpi_graph_reshape(g, cast_like(g, small_determinant(g, rest), call->inputs[0]), shape);
    graph_value *product = dlpi_graph_filled(g, type_of(rest), DLP_SHAPE(batch, 1, 1), 1);
    for (int64_t left = size - 1; left >= 0 && dlpi_graph_is_sound(g); left--) {
        graph_value *column = dlpi_graph_unary(g, DLP_OP_ABS, dlpi_graph_slice_axis(g, rest, 2, 0, 1));
        graph_value *best = dlpi_graph_arg_max(g, column, (dlp_arg_max_params){1, .keep_dims = true});
        graph_value *row = dlpi_graph_gather_elements(
            g, rest, dlpi_graph_broadcast(g, best, DLP_SHAPE(batch, 1, left + 1)), 1);
        graph_value *pivot = dlpi_graph_slice_axis(g, row, 2, 0, 1);
        product = FORMULA(g, "product * (best == 0 ? pivot : -pivot)", TENSOR(product), TENSOR(best),
                          TENSOR(pivot));
        graph_value *top = dlpi_graph_slice_axis(g, rest, 1, 0, 1);
        rest = dlpi_graph_slice_axis(g, rest, 1, 1, left);
        /* What is the same all along a row has a map of its own. The top row takes the place of the pivot's.
         */
        graph_value *lead = dlpi_graph_slice_axis(g, rest, 2, 0, 1);
        graph_value *corner = dlpi_graph_slice_axis(g, top, 2, 0, 1);
        graph_value *swaps = FORMULA(g, "index(1) + 1 == int(best)", TENSOR(best), SHAPED(shape_of(lead)));
        graph_value *multiple = FORMULA(g, "pivot == 0 ? 0 : -(swaps ? corner : lead) / pivot", TENSOR(pivot),
                                        TENSOR(swaps), TENSOR(corner), TENSOR(lead));
        top = dlpi_graph_slice_axis(g, top, 2, 1, left);
        rest = dlpi_graph_slice_axis(g, rest, 2, 1, left);
        row = dlpi_graph_slice_axis(g, row, 2, 1, left);
        rest = FORMULA(g, "(swaps ? top : rest) + multiple * row", TENSOR(swaps), TENSOR(top), TENSOR(rest),
                       TENSOR(multiple), TENSOR(row));
    }
    return dlpi_graph_reshape(g, cast_like(g, product, call->inputs[0]), shape);
}

const model_operator dlpi_einsum_operators[] = {
    {"Det", lower_det, INPUTS(1, 1)},
    {"Einsum", lower_einsum, INPUTS(1, MANY), .attributes = "equation:s"},
    {0},
};
