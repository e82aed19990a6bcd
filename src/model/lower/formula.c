#include "model/lower/formula.h"

#include "base/element.h"
#include "base/integer.h"
#include "model/graph/maps.h"

#include <string.h>

#define MOST_NAMES 8
#define LETTERS "abcdefghijklmnopqrstuvwxyz_"
#define NO_TERM (-1)

/* A term, or a number that has no type yet. */
typedef struct operand {
    dlp_term term;
    dlp_dtype dtype;
    double number;
    bool is_real;
} operand;

typedef struct word {
    const char *start;
    size_t length;
} word;

typedef struct parser {
    graph *g;
    const char *at;
    const formula_argument *arguments;
    dlp_dtype real;
    map_builder map;
    int32_t name_count;
    word names[MOST_NAMES];
    operand named[MOST_NAMES];
} parser;

static bool is(word name, const char *text) {
    return strncmp(name.start, text, name.length) == 0 && text[name.length] == '\0';
}

static bool take(parser *p, const char *symbol) {
    p->at += strspn(p->at, " ");
    const bool found = strncmp(p->at, symbol, strlen(symbol)) == 0;
    p->at += found ? strlen(symbol) : 0;
    return found;
}

static word take_word(parser *p) {
    take(p, "");
    const word name = {p->at, strspn(p->at, LETTERS)};
    p->at += name.length;
    return name;
}

static operand add_term(parser *p, dlp_term_definition definition, dlp_dtype dtype) {
    return (operand){dlpi_map_term(&p->map, &definition), .dtype = dtype};
}

static operand converted(parser *p, operand a, dlp_dtype dtype) {
    dlp_term_definition term = {a.term == NO_TERM ? DLP_OP_CONSTANT : DLP_OP_CAST, {a.term}, .dtype = dtype};
    if (a.term == NO_TERM)
        dlpi_element_write(dtype, a.number, &term.bits);
    return a.term != NO_TERM && a.dtype == dtype ? a : add_term(p, term, dtype);
}

static int32_t width_rank(dlp_dtype dtype) {
    return dtype == DLP_BOOL ? 0
                             : 32 * dlpi_dtype_is_float(dtype) + 2 * dlp_dtype_size(dtype) +
                                   !dlpi_dtype_is_signed_integer(dtype);
}

static dlp_dtype type_beside(const parser *p, operand a, operand other) {
    if (a.term != NO_TERM)
        return a.dtype;
    const dlp_dtype wanted = other.term == NO_TERM || other.dtype == DLP_BOOL ? DLP_INT32 : other.dtype;
    return a.is_real ? p->real : dlpi_element_write(wanted, a.number, &(uint64_t){0}) ? wanted : DLP_INT64;
}

static dlp_dtype joint_type(const parser *p, operand a, operand b) {
    const dlp_dtype first = type_beside(p, a, b);
    const dlp_dtype second = type_beside(p, b, a);
    return width_rank(first) >= width_rank(second) ? first : second;
}

static operand apply(parser *p, dlp_op op, operand a, operand b) {
    const bool is_arithmetic = op >= DLP_OP_ADD && op <= DLP_OP_DIV;
    if (is_arithmetic && a.term == NO_TERM && b.term == NO_TERM) {
        const double x = a.number;
        const double y = b.number;
        return (operand){NO_TERM,
                         .number = op == DLP_OP_ADD   ? x + y
                                   : op == DLP_OP_SUB ? x - y
                                   : op == DLP_OP_MUL ? x * y
                                                      : x / y,
                         .is_real = a.is_real || b.is_real || op == DLP_OP_DIV};
    }
    const dlp_dtype dtype = joint_type(p, a, b);
    if (is_arithmetic && b.term == NO_TERM && b.number == (op >= DLP_OP_MUL))
        return converted(p, a, dtype);
    const dlp_term first = converted(p, a, dtype).term;
    return add_term(p, (dlp_term_definition){.op = op, .operands = {first, converted(p, b, dtype).term}},
                    op >= DLP_OP_EQUAL && op <= DLP_OP_GREATER_EQUAL ? DLP_BOOL : dtype);
}

static operand apply_unary(parser *p, dlp_term_definition term, operand a) {
    const bool takes_integers = term.op == DLP_OP_NEG || term.op == DLP_OP_ABS || term.op == DLP_OP_NOT;
    a = converted(p, a, takes_integers ? type_beside(p, a, a) : p->real);
    term.operands[0] = a.term;
    return add_term(p, term, a.dtype);
}

static const struct {
    const char *name;
    dlp_op op;
    int32_t kind; /* of activation, or the type of a cast */
} functions[] = {
    {"abs", DLP_OP_ABS, 0},
    {"ceil", DLP_OP_CEIL, 0},
    {"cos", DLP_OP_COS, 0},
    {"exp", DLP_OP_EXP, 0},
    {"floor", DLP_OP_FLOOR, 0},
    {"log", DLP_OP_LOG, 0},
    {"round", DLP_OP_ROUND, 0},
    {"sign", DLP_OP_SIGN, 0},
    {"sin", DLP_OP_SIN, 0},
    {"sqrt", DLP_OP_SQRT, 0},
    {"max", DLP_OP_MAX, 0},
    {"min", DLP_OP_MIN, 0},
    {"pow", DLP_OP_POW, 0},
    {"elu", DLP_OP_ACTIVATE, DLP_ELU},
    {"sigmoid", DLP_OP_ACTIVATE, DLP_SIGMOID},
    {"softplus", DLP_OP_ACTIVATE, DLP_SOFTPLUS},
    {"tanh", DLP_OP_ACTIVATE, DLP_TANH},
    {"int", DLP_OP_CAST, DLP_INT32},
    {"long", DLP_OP_CAST, DLP_INT64},
    {"unsigned", DLP_OP_CAST, DLP_UINT32},
    {"real", DLP_OP_CAST, DLP_FLOAT32},
    {"index", DLP_OP_INDEX, 0},
};

static operand unknown(parser *p, word name) {
    dlpi_graph_check(p->g, FAIL(DLP_DEVICE_ERROR, "internal error: a formula has '%.*s' before '%s'",
                                (int32_t)name.length, name.start, p->at));
    return (operand){.term = NO_TERM};
}

static operand look_up(parser *p, word name) {
    for (int32_t i = p->name_count - 1; i >= 0; i--)
        if (p->names[i].length == name.length && strncmp(p->names[i].start, name.start, name.length) == 0)
            return p->named[i];
    for (const formula_argument *argument = p->arguments; name.length > 0 && argument->name; argument++) {
        if (!is(name, argument->name))
            continue;
        if (!argument->tensor)
            return (operand){NO_TERM, .number = argument->number, .is_real = argument->is_real};
        const operand input = {dlpi_map_operand(p->g, &p->map, argument->tensor),
                               .dtype = argument->tensor->tensor.dtype};
        return dlpi_dtype_is_float(input.dtype) ? converted(p, input, p->real) : input;
    }
    return is(name, "pi") ? (operand){NO_TERM, .number = PI, .is_real = true} : unknown(p, name);
}

/* strtod would heed the locale. */
static operand take_number(parser *p) {
    operand number = {.term = NO_TERM};
    double divisor = 1;
    for (; *p->at == '.' || (*p->at >= '0' && *p->at <= '9'); p->at++) {
        divisor *= number.is_real ? 10 : 1;
        number.is_real |= *p->at == '.';
        number.number = *p->at == '.' ? number.number : 10 * number.number + (*p->at - '0');
    }
    number.number /= divisor;
    return number;
}

// NOLINTBEGIN(misc-no-recursion): as deep as the library's own brackets
static operand take_choice(parser *p);

static operand take_call(parser *p, word name) {
    int32_t row = 0;
    while (row < COUNT_OF(functions) && !is(name, functions[row].name))
        row++;
    const operand a = take_choice(p);
    const operand b = take(p, ",") ? take_choice(p) : a;
    if (row == COUNT_OF(functions) || !take(p, ")"))
        return unknown(p, name);
    const dlp_op op = functions[row].op;
    const int32_t kind = functions[row].kind;
    if (op == DLP_OP_INDEX) {
        const int32_t axis = (int32_t)a.number;
        const dlp_dtype dtype =
            axis >= 0 && p->map.expression.shape.dims[axis] > INT32_MAX ? DLP_INT64 : DLP_INT32;
        return add_term(p, (dlp_term_definition){.op = op, .index = axis, .dtype = dtype}, dtype);
    }
    if (op == DLP_OP_CAST)
        return converted(p, a, kind == DLP_FLOAT32 ? p->real : (dlp_dtype)kind);
    const dlp_activation activation = {(dlp_activation_kind)kind, .alpha = kind == DLP_ELU ? 1.0F : 0.0F};
    return op > DLP_OP_NOT ? apply(p, op, a, b)
                           : apply_unary(p, (dlp_term_definition){.op = op, .activation = activation}, a);
}

static operand take_factor(parser *p) {
    if (take(p, "!"))
        return apply_unary(p, (dlp_term_definition){.op = DLP_OP_NOT}, take_factor(p));
    if (take(p, "-")) {
        operand a = take_factor(p);
        a.number = -a.number;
        return a.term == NO_TERM ? a : apply_unary(p, (dlp_term_definition){.op = DLP_OP_NEG}, a);
    }
    if (take(p, "(")) {
        const operand inner = take_choice(p);
        return take(p, ")") ? inner : unknown(p, (word){"", 0});
    }
    if (*p->at >= '0' && *p->at <= '9')
        return take_number(p);
    const word name = take_word(p);
    return take(p, "(") ? take_call(p, name) : look_up(p, name);
}

/* Takes the operators that bind more tightly than `level`. */
static operand take_operations(parser *p, int32_t level) {
    static const struct {
        const char *symbol;
        dlp_op op;
        int32_t level;
    } operators[] = {{"|", DLP_OP_OR, 1},
                     {"^", DLP_OP_XOR, 2},
                     {"&", DLP_OP_AND, 3},
                     {"==", DLP_OP_EQUAL, 4},
                     {"!=", DLP_OP_NOT_EQUAL, 4},
                     {"<=", DLP_OP_LESS_EQUAL, 5},
                     {">=", DLP_OP_GREATER_EQUAL, 5},
                     {"<", DLP_OP_LESS, 5},
                     {">", DLP_OP_GREATER, 5},
                     {"+", DLP_OP_ADD, 6},
                     {"-", DLP_OP_SUB, 6},
                     {"*", DLP_OP_MUL, 7},
                     {"/", DLP_OP_DIV, 7},
                     {"%", DLP_OP_MOD, 7}};
    operand result = take_factor(p);
    for (int32_t i = 0; i < COUNT_OF(operators); i++) {
        if (operators[i].level > level && take(p, operators[i].symbol)) {
            result = apply(p, operators[i].op, result, take_operations(p, operators[i].level));
            i = -1;
        }
    }
    return result;
}

static operand take_choice(parser *p) {
    const operand condition = take_operations(p, 0);
    if (!take(p, "?"))
        return condition;
    const operand chosen = take_choice(p);
    const operand otherwise = take(p, ":") ? take_choice(p) : unknown(p, (word){"", 0});
    const dlp_dtype dtype = joint_type(p, chosen, otherwise);
    const dlp_term first = converted(p, chosen, dtype).term;
    return add_term(
        p,
        (dlp_term_definition){.op = DLP_OP_SELECT,
                              .operands = {condition.term, first, converted(p, otherwise, dtype).term}},
        dtype);
}
// NOLINTEND(misc-no-recursion)

graph_value *dlpi_formula(graph *g, const char *text, const formula_argument *arguments) {
    parser p = {g, text, arguments, .real = DLP_FLOAT32};
    for (const formula_argument *argument = arguments; argument->name; argument++) {
        p.real = argument->tensor && argument->tensor->tensor.dtype == DLP_FLOAT64 ? DLP_FLOAT64 : p.real;
        p.map.expression.shape = argument->name[0] ? p.map.expression.shape : argument->shape;
    }
    for (; strchr(p.at, ';') && p.name_count < MOST_NAMES; p.name_count++) {
        p.names[p.name_count] = take_word(&p);
        take(&p, "=");
        p.named[p.name_count] = take_choice(&p);
        take(&p, ";");
    }
    operand result = take_choice(&p);
    result = converted(&p, result, type_beside(&p, result, result));
    if (*p.at || p.map.full)
        unknown(&p, (word){"", 0});
    /* The result must be the last term. */
    if (result.term != p.map.expression.count - 1)
        dlp_term_cast(&p.map.expression, result.term, result.dtype);
    return dlpi_graph_is_sound(g) ? dlpi_graph_map(g, &p.map) : &g->stand_in;
}
