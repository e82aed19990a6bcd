#include "schedule/map/program.h"

#include "base/activation.h"
#include "base/element.h"
#include "base/error.h"
#include "base/integer.h"
#include "base/scalar.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A step's place in the program. */
typedef int32_t value;

static value add(map_program *program, map_step step) {
    /* A caller's constant is never shared, or the program would depend on its value. */
    for (value i = 0; i < program->step_count && (step.op != DLP_OP_CONSTANT || step.literal); i++) {
        const map_step *old = &program->steps[i];
        if (old->op == step.op && old->type == step.type && old->literal == step.literal &&
            old->choice == step.choice && old->bits == step.bits &&
            memcmp(old->operands, step.operands, sizeof step.operands) == 0)
            return i;
    }
    program->steps[program->step_count] = step;
    return program->step_count++;
}

static dlp_dtype type_of(const map_program *program, value a) {
    return program->steps[a].type;
}

static value unary(map_program *program, dlp_op op, value a) {
    return add(program, (map_step){op, type_of(program, a), .operands = {a}});
}

static value binary(map_program *program, dlp_op op, value a, value b) {
    const bool compares = op >= DLP_OP_EQUAL && op <= DLP_OP_LESS_EQUAL;
    return add(program, (map_step){op, compares ? DLP_UINT8 : type_of(program, a), .operands = {a, b}});
}

static value choose(map_program *program, value condition, value a, value b) {
    return add(program, (map_step){DLP_OP_SELECT, type_of(program, a), .operands = {condition, a, b}});
}

static value constant(map_program *program, scalar number, dlp_dtype type, bool literal) {
    map_step step = {DLP_OP_CONSTANT, dlpi_arithmetic_dtype(type), .literal = literal};
    dlpi_scalar_write(dlpi_scalar_cast(number, step.type), &step.bits);
    return add(program, step);
}

/* A number of the same type as `like`. Unsigned types take -1 as all ones. */
static value literal(map_program *program, value like, double number) {
    const dlp_dtype type = type_of(program, like);
    return constant(program,
                    dlpi_dtype_is_float(type) ? dlpi_scalar_real(type, number)
                                              : dlpi_scalar_whole(type, (uint64_t)(int64_t)number),
                    type, true);
}

static value with_literal(map_program *program, dlp_op op, value a, double number) {
    return binary(program, op, a, literal(program, a, number));
}

static value convert(map_program *program, value a, dlp_dtype type) {
    const map_step *step = &program->steps[a];
    if (step->type == type)
        return a;
    /* Widening a 16-bit float and narrowing it again changes nothing. */
    if (step->op == DLP_OP_CAST && step->type == DLP_FLOAT32 && type != dlpi_arithmetic_dtype(type) &&
        type_of(program, step->operands[0]) == type)
        return step->operands[0];
    return add(program, (map_step){DLP_OP_CAST, type, .operands = {a}});
}

static dlp_dtype stored_dtype(dlp_dtype dtype) {
    return dtype == DLP_BOOL ? DLP_UINT8 : dtype;
}

static value cast(map_program *program, value a, dlp_dtype dtype) {
    if (dtype == DLP_BOOL)
        return with_literal(program, DLP_OP_NOT_EQUAL, a, 0);
    const dlp_dtype arithmetic = dlpi_arithmetic_dtype(dtype);
    return convert(program, convert(program, convert(program, a, arithmetic), dtype), arithmetic);
}

static value is_negative(map_program *program, value a) {
    return with_literal(program, DLP_OP_LESS, a, 0);
}

static value negate(map_program *program, value a) {
    if (dlpi_dtype_is_float(type_of(program, a)))
        return unary(program, DLP_OP_NEG, a);
    return binary(program, DLP_OP_SUB, literal(program, a, 0), a);
}

static value magnitude(map_program *program, value a) {
    if (dlpi_dtype_is_signed_integer(type_of(program, a)))
        return binary(program, DLP_OP_MAX, a, negate(program, a));
    return dlpi_dtype_is_float(type_of(program, a)) ? unary(program, DLP_OP_ABS, a) : a;
}

static value sign(map_program *program, value a) {
    if (!dlpi_dtype_is_float(type_of(program, a))) {
        const value capped = with_literal(program, DLP_OP_MIN, a, 1);
        return dlpi_dtype_is_signed_integer(type_of(program, a))
                   ? with_literal(program, DLP_OP_MAX, capped, -1)
                   : capped;
    }
    const value positive = binary(program, DLP_OP_LESS, literal(program, a, 0), a);
    const value upper = choose(program, positive, literal(program, a, 1), a);
    const value negative = is_negative(program, a);
    return choose(program, negative, literal(program, a, -1), upper);
}

static value modulo(map_program *program, value a, value b) {
    const value rest = binary(program, DLP_OP_FMOD, a, b);
    const value rest_negative = is_negative(program, rest);
    const value opposed = binary(program, DLP_OP_XOR, rest_negative, is_negative(program, b));
    const value wraps =
        binary(program, DLP_OP_AND, opposed, with_literal(program, DLP_OP_NOT_EQUAL, rest, 0));
    return choose(program, wraps, binary(program, DLP_OP_ADD, rest, b), rest);
}

/* The logarithm of an unsigned constant that is a power of 2, if the program may shift. Otherwise -1. */
static int32_t shift_count(const map_program *program, value a) {
    const map_step *step = &program->steps[a];
    if (!program->fuses || step->op != DLP_OP_CONSTANT || dlpi_dtype_is_float(step->type) ||
        dlpi_dtype_is_signed_integer(step->type))
        return -1;
    const uint64_t number = dlpi_scalar_read(step->type, &step->bits).whole;
    return number != 0 && (number & (number - 1)) == 0 ? __builtin_ctzll(number) : -1;
}

/* A product or a quotient, which is a shift if `b` is a power of 2. */
static value times_or_over(map_program *program, dlp_op op, value a, value b) {
    const dlp_op shift = op == DLP_OP_MUL ? MAP_SHIFT_LEFT : MAP_SHIFT_RIGHT;
    const map_step *factor = &program->steps[b];
    if (factor->op == MAP_SHIFT_LEFT && shift_count(program, factor->operands[0]) == 0)
        return binary(program, shift, a, factor->operands[1]);
    const int32_t count = op == DLP_OP_DIV ? shift_count(program, b) : -1;
    return count >= 0 ? with_literal(program, shift, a, count) : binary(program, op, a, b);
}

/* Modulo 2^64 a negative exponent keeps its parity, which is all that the bases 1 and -1 need. */
static value integer_power(map_program *program, value base, value exponent) {
    const value wide = convert(program, base, DLP_UINT64);
    const value wrapped = binary(program, DLP_OP_POW, wide, convert(program, exponent, DLP_UINT64));
    const value power = convert(program, wrapped, type_of(program, base));
    const value shrinks = with_literal(program, DLP_OP_NOT_EQUAL, magnitude(program, base), 1);
    const value vanishes = binary(program, DLP_OP_AND, shrinks, is_negative(program, exponent));
    return choose(program, vanishes, literal(program, base, 0), power);
}

/* A large exponent of a wider type is rounded to an even one, so the sign comes from the original. */
static value float_power(map_program *program, value base, value exponent) {
    const dlp_dtype type = type_of(program, base);
    const value rounded = binary(program, DLP_OP_POW, base, convert(program, exponent, type));
    if (type_of(program, exponent) == type ||
        dlp_dtype_size(type_of(program, exponent)) < dlp_dtype_size(type))
        return rounded;
    const value rest = magnitude(program, with_literal(program, DLP_OP_FMOD, exponent, 2));
    const value is_odd = with_literal(program, DLP_OP_EQUAL, rest, 1);
    const value flips = binary(program, DLP_OP_AND, is_odd, is_negative(program, base));
    return choose(program, flips, negate(program, magnitude(program, rounded)), rounded);
}

static value power(map_program *program, value base, value exponent) {
    const dlp_dtype type = type_of(program, base);
    if (dlpi_dtype_is_float(type))
        return float_power(program, base, exponent);
    if (type_of(program, exponent) == type && shift_count(program, base) == 1)
        return binary(program, MAP_SHIFT_LEFT, literal(program, base, 1), exponent);
    if (!dlpi_dtype_is_float(type_of(program, exponent)))
        return integer_power(program, base, exponent);
    const value exact = integer_power(program, base, convert(program, exponent, DLP_INT64));
    const value real =
        binary(program, DLP_OP_POW, convert(program, base, type_of(program, exponent)), exponent);
    const value whole = binary(program, DLP_OP_EQUAL, unary(program, DLP_OP_FLOOR, exponent), exponent);
    return choose(program, whole, exact, convert(program, real, type));
}

static value activation_step(map_program *program, dlp_activation_kind kind, value x, value alpha,
                             value beta) {
    return add(program,
               (map_step){DLP_OP_ACTIVATE, type_of(program, x), {x, alpha, beta}, .choice = (int32_t)kind});
}

/* `x` stands in for a parameter that the kind does not have. */
static value activate(map_program *program, dlp_activation activation, value x) {
    const dlp_dtype type = type_of(program, x);
    if (activation.kind == DLP_IDENTITY)
        return x;
    if (!dlpi_dtype_is_float(type))
        return with_literal(program, DLP_OP_MAX, x, 0);
    const float given[2] = {activation.alpha, activation.beta};
    value parameters[2] = {x, x};
    for (int32_t i = 0; i < 2; i++)
        if (i < dlpi_activation_parameters(activation.kind))
            parameters[i] = constant(program, dlpi_scalar_real(type, given[i]), type, false);
    return activation_step(program, activation.kind, x, parameters[0], parameters[1]);
}

static value prelu(map_program *program, value x, value slope) {
    if (type_of(program, x) == DLP_FLOAT32)
        return activation_step(program, DLP_LEAKY_RELU, x, slope, x);
    const value scaled = binary(program, DLP_OP_MUL, x, slope);
    return choose(program, is_negative(program, x), scaled, x);
}

static bool has_byte_loop(const map_program *program, value scale, value zero_point) {
    return program->fuses && type_of(program, scale) == DLP_FLOAT32 &&
           dlp_dtype_size(type_of(program, zero_point)) == 1;
}

static value quantize(map_program *program, value x, value scale, value zero_point) {
    const dlp_dtype whole = type_of(program, zero_point);
    if (has_byte_loop(program, scale, zero_point))
        return add(program, (map_step){DLP_OP_QUANTIZE, whole, .operands = {x, scale, zero_point}});
    const value quotient = binary(program, DLP_OP_DIV, x, scale);
    const value rounded = unary(program, DLP_OP_ROUND, quotient);
    const value is_number = binary(program, DLP_OP_EQUAL, quotient, quotient);
    const value steps = choose(program, is_number, rounded, literal(program, x, 0));
    return convert(program,
                   binary(program, DLP_OP_ADD, steps, convert(program, zero_point, type_of(program, x))),
                   whole);
}

static value dequantize(map_program *program, value level, value scale, value zero_point) {
    const dlp_dtype real = type_of(program, scale);
    if (has_byte_loop(program, scale, zero_point))
        return add(program, (map_step){DLP_OP_DEQUANTIZE, real, .operands = {level, scale, zero_point}});
    const value widened = convert(program, level, real);
    return binary(program, DLP_OP_MUL,
                  binary(program, DLP_OP_SUB, widened, convert(program, zero_point, real)), scale);
}

static value lower_operation(map_program *program, const dlp_term_definition *term, dlp_dtype dtype, value a,
                             value b, value c) {
    switch (term->op) {
    case DLP_OP_CAST:
        return cast(program, a, dtype);
    case DLP_OP_ACTIVATE:
        return activate(program, term->activation, a);
    case DLP_OP_NEG:
        return negate(program, a);
    case DLP_OP_ABS:
        return magnitude(program, a);
    case DLP_OP_SIGN:
        return sign(program, a);
    case DLP_OP_RECIPROCAL:
        return binary(program, DLP_OP_DIV, literal(program, a, 1), a);
    case DLP_OP_IS_NAN:
        return binary(program, DLP_OP_NOT_EQUAL, a, a);
    case DLP_OP_IS_INF:
        return with_literal(program, DLP_OP_EQUAL, magnitude(program, a), INFINITY);
    case DLP_OP_IS_POSITIVE_INF:
        return with_literal(program, DLP_OP_EQUAL, a, INFINITY);
    case DLP_OP_IS_NEGATIVE_INF:
        return with_literal(program, DLP_OP_EQUAL, a, -INFINITY);
    case DLP_OP_NOT:
        return with_literal(program, DLP_OP_XOR, a, dtype == DLP_BOOL ? 1 : -1);
    case DLP_OP_MUL:
    case DLP_OP_DIV:
        return times_or_over(program, term->op, a, b);
    case DLP_OP_MOD:
        return modulo(program, a, b);
    case DLP_OP_POW:
        return power(program, a, b);
    case DLP_OP_PRELU:
        return prelu(program, a, b);
    case DLP_OP_GREATER:
        return binary(program, DLP_OP_LESS, b, a);
    case DLP_OP_GREATER_EQUAL:
        return binary(program, DLP_OP_LESS_EQUAL, b, a);
    case DLP_OP_SELECT:
        return choose(program, a, b, c);
    case DLP_OP_CLIP:
        return binary(program, DLP_OP_MIN, binary(program, DLP_OP_MAX, a, b), c);
    case DLP_OP_QUANTIZE:
        return quantize(program, a, b, c);
    case DLP_OP_DEQUANTIZE:
        return dequantize(program, a, b, c);
    default:
        return dlpi_op_arity(term->op) == 1 ? unary(program, term->op, a) : binary(program, term->op, a, b);
    }
}

/* Until keep_needed numbers the views, an input's `choice` is its own number, and an index's is its axis. */
static value lower_leaf(map_program *program, const map_job *job, const dlp_term_definition *term,
                        dlp_dtype dtype) {
    if (term->op == DLP_OP_CONSTANT)
        return constant(program, dlpi_scalar_read(dtype, &term->bits), dtype, false);
    if (term->op == DLP_OP_INPUT)
        return convert(program,
                       add(program, (map_step){DLP_OP_INPUT, stored_dtype(dtype), .choice = term->index}),
                       dlpi_arithmetic_dtype(dtype));
    const int32_t axis = term->index < 0 ? term->index + job->shape.rank : term->index;
    const dlp_dtype counter = job->shape.dims[axis] <= INT32_MAX ? DLP_INT32 : DLP_INT64;
    return cast(program, add(program, (map_step){DLP_OP_INDEX, counter, .choice = axis}), dtype);
}

static void fuse_multiply_add(const map_program *program, map_step *step) {
    for (int32_t k = 0; k < 2 && step->op == DLP_OP_ADD && step->type == DLP_FLOAT32; k++) {
        const map_step *product = &program->steps[step->operands[k]];
        if (product->op == DLP_OP_MUL)
            *step =
                (map_step){MAP_MULTIPLY_ADD, DLP_FLOAT32,
                           .operands = {product->operands[0], product->operands[1], step->operands[1 - k]}};
    }
}

/* Casts from float16, one operation and a cast back. */
static void fuse_halves(const map_program *program, map_step *step) {
    if (step->op != DLP_OP_CAST || step->type != DLP_FLOAT16)
        return;
    const map_step *operation = &program->steps[step->operands[0]];
    if (operation->op != DLP_OP_NEG && operation->op != DLP_OP_ABS &&
        (operation->op < DLP_OP_ADD || operation->op > DLP_OP_DIV))
        return;
    map_step fused = {.op = operation->op, .type = DLP_FLOAT16};
    for (int32_t k = 0; k < dlpi_step_arity(operation); k++) {
        const map_step *widened = &program->steps[operation->operands[k]];
        if (widened->op != DLP_OP_CAST || type_of(program, widened->operands[0]) != DLP_FLOAT16)
            return;
        fused.operands[k] = widened->operands[0];
    }
    *step = fused;
}

/* The axis of a step that is an int32 index, perhaps widened, or -1. */
static int32_t index_axis(const map_program *program, value a) {
    const map_step *step = &program->steps[a];
    if (step->op == DLP_OP_CAST && step->type == DLP_INT64)
        step = &program->steps[step->operands[0]];
    return step->op == DLP_OP_INDEX && step->type == DLP_INT32 ? step->choice : -1;
}

/* A triangle's mask, which compares the difference of two indices with a constant. Until keep_needed gives it
 * a view, its operands are the axis that adds and the axis that subtracts. */
static bool fuse_triangle(const map_program *program, map_step *step) {
    for (int32_t k = 0; k < 2 && (step->op == DLP_OP_LESS || step->op == DLP_OP_LESS_EQUAL); k++) {
        const map_step *difference = &program->steps[step->operands[k]];
        const map_step *bound = &program->steps[step->operands[1 - k]];
        if (difference->op != DLP_OP_SUB || bound->op != DLP_OP_CONSTANT)
            continue;
        const int32_t adds = index_axis(program, difference->operands[k]);
        const int32_t subtracts = index_axis(program, difference->operands[1 - k]);
        if (adds < 0 || subtracts < 0)
            continue;
        const int64_t limit = clamp_i64((int64_t)dlpi_scalar_read(bound->type, &bound->bits).whole, INT32_MIN,
                                        -(int64_t)INT32_MIN);
        *step = (map_step){MAP_INDEX_BELOW, DLP_UINT8, .operands = {adds, subtracts},
                           .bits = (uint64_t)((k == 0 ? limit : -limit) + (step->op == DLP_OP_LESS_EQUAL))};
        return true;
    }
    return false;
}

static int32_t add_view(map_program *program, const map_job *job, const map_step *step) {
    strided_view *view = &program->views[program->view_count];
    if (step->op == DLP_OP_INPUT) {
        *view = job->inputs[step->choice];
    } else if (step->op == MAP_INDEX_BELOW) {
        *view = (strided_view){.dtype = step->type};
        view->strides[step->operands[0]]++;
        view->strides[step->operands[1]]--;
    } else {
        *view = (strided_view){.dtype = step->type};
        view->strides[step->choice] = 1;
    }
    return program->view_count++;
}

/* Drops the steps that `result` does not depend on, and gives views to the leaves that are left. */
static void keep_needed(map_program *program, const map_job *job, value result) {
    bool needed[MAP_MAX_STEPS];
    value moved_to[MAP_MAX_STEPS];
    for (int32_t i = 0; i <= result; i++) {
        needed[i] = i == result;
        moved_to[i] = 0;
    }
    for (int32_t i = result; i >= 0; i--)
        for (int32_t k = 0; needed[i] && k < dlpi_step_arity(&program->steps[i]); k++)
            needed[program->steps[i].operands[k]] = true;

    program->views[0] = job->output;
    program->view_count = 1;
    program->step_count = 0;
    for (int32_t i = 0; i <= result; i++) {
        if (!needed[i])
            continue;
        map_step step = program->steps[i];
        for (int32_t k = 0; k < dlpi_step_arity(&step); k++)
            step.operands[k] = moved_to[step.operands[k]];
        if (step.op == DLP_OP_INPUT || step.op == DLP_OP_INDEX || step.op == MAP_INDEX_BELOW)
            step.choice = add_view(program, job, &step);
        moved_to[i] = program->step_count;
        program->steps[program->step_count++] = step;
    }
}

static bool outgrows_caches(const map_program *program) {
    int64_t bytes = 0;
    for (int32_t i = 0; i < program->view_count && bytes < UNCACHED_JOB_BYTES; i++)
        if (program->views[i].memory)
            bytes += dlpi_strided_bytes(&program->loops, i, dlp_dtype_size(program->views[i].dtype));
    return bytes >= UNCACHED_JOB_BYTES;
}

dlp_status dlpi_map_compile(const map_job *job, bool fuse, map_program **program) {
    map_program *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("an expression");
    made->step_count = 0;
    made->fuses = fuse;
    made->steps[0] = (map_step){0};
    value values[DLP_MAX_EXPRESSION_TERMS] = {0};
    for (int32_t i = 0; i < job->expression->count; i++) {
        const dlp_term_definition *term = &job->expression->terms[i];
        value operands[3] = {0};
        for (int32_t k = 0; k < dlpi_op_arity(term->op); k++)
            operands[k] = values[term->operands[k]];
        if (dlpi_op_arity(term->op) == 0)
            values[i] = lower_leaf(made, job, term, job->types[i]);
        else
            values[i] = lower_operation(made, term, job->types[i], operands[0], operands[1], operands[2]);
    }
    const value result = convert(made, values[job->expression->count - 1], stored_dtype(job->output.dtype));
    int32_t spare_views = DLP_MAX_RANK - job->shape.rank;
    for (value i = 0; fuse && i <= result; i++) {
        spare_views -= spare_views > 0 && fuse_triangle(made, &made->steps[i]);
        fuse_multiply_add(made, &made->steps[i]);
        if (!job->checks_overflow)
            fuse_halves(made, &made->steps[i]);
    }
    keep_needed(made, job, result);
    dlpi_strided_loops(&job->shape, 0, job->shape.rank, made->views, made->view_count, true, &made->loops);
    /* In place, the output's cache lines have been read anyway. */
    made->streams = !job->in_place && outgrows_caches(made);
    const map_step *last = &made->steps[made->step_count - 1];
    made->checks_overflow = job->checks_overflow && last->op == DLP_OP_CAST && last->type == DLP_FLOAT16;
    *program = made;
    return DLP_OK;
}
