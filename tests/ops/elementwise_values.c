/* Every operation on every type, over awkward values, against the reference. An OpenCL program is slow to
 * build, so there one expression holds several operations, and row k of its output is the result of the kth.
 */
#include "support/host_array.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 10,
    SWEEP = 2000,
    OPENCL_SAMPLE = 20, /* one in so many of the other types' expressions runs in each schedule */
};

/* The first of each family. ACTIVATIONS + kind is an activation, and CASTS + dtype a cast there and back. */
enum {
    ACTIVATIONS = 100,
    CASTS = 200,
};

typedef struct op_group {
    float_margin margin;
    int32_t ops[MOST_ROWS + 1]; /* ends with 0 */
} op_group;

#define EXACT                                                                                                \
    { 0, 0, true }
/* The absolute part is the least normal float32: smaller results may be flushed. */
#define WITHIN(units)                                                                                        \
    { units, 0x1p-103, false }
#define ACTIVATE(kind) (ACTIVATIONS + DLP_##kind)

static const op_group float_groups[] = {
    {EXACT,
     {DLP_OP_NEG, DLP_OP_ABS, DLP_OP_SIGN, DLP_OP_FLOOR, DLP_OP_CEIL, DLP_OP_ROUND, DLP_OP_SQRT,
      DLP_OP_RECIPROCAL, DLP_OP_DIV, DLP_OP_FMOD}},
    {{0, 0, false},
     {DLP_OP_ADD, DLP_OP_SUB, DLP_OP_MUL, DLP_OP_MOD, DLP_OP_MIN, DLP_OP_MAX, DLP_OP_PRELU, DLP_OP_CLIP,
      ACTIVATE(RELU), ACTIVATE(CLIP)}},
    {EXACT,
     {DLP_OP_IS_NAN, DLP_OP_IS_INF, DLP_OP_IS_POSITIVE_INF, DLP_OP_IS_NEGATIVE_INF, DLP_OP_EQUAL,
      DLP_OP_NOT_EQUAL, DLP_OP_LESS, DLP_OP_GREATER_EQUAL}},
    {WITHIN(4),
     {DLP_OP_EXP, DLP_OP_LOG, DLP_OP_ERF, DLP_OP_SIN, DLP_OP_COS, DLP_OP_POW, ACTIVATE(TANH),
      ACTIVATE(SIGMOID), ACTIVATE(SOFTPLUS), ACTIVATE(SELU)}},
    {{4, 1, false},
     {ACTIVATE(LEAKY_RELU), ACTIVATE(ELU), ACTIVATE(HARD_SIGMOID), ACTIVATE(SILU), ACTIVATE(HARD_SWISH),
      ACTIVATE(MISH), ACTIVATE(GELU), ACTIVATE(GELU_TANH)}},
};

static const op_group integer_groups[] = {
    {EXACT,
     {DLP_OP_NEG, DLP_OP_ABS, DLP_OP_SIGN, DLP_OP_ADD, DLP_OP_SUB, DLP_OP_MUL, DLP_OP_DIV, DLP_OP_MOD,
      DLP_OP_FMOD, DLP_OP_POW}},
    {EXACT, {DLP_OP_MIN, DLP_OP_MAX, DLP_OP_PRELU, DLP_OP_CLIP, ACTIVATE(RELU)}},
    {EXACT,
     {DLP_OP_NOT, DLP_OP_AND, DLP_OP_OR, DLP_OP_XOR, DLP_OP_EQUAL, DLP_OP_NOT_EQUAL, DLP_OP_LESS_EQUAL,
      DLP_OP_GREATER}},
};

static const op_group cast_groups[] = {
    {EXACT,
     {CASTS + DLP_INT8, CASTS + DLP_INT16, CASTS + DLP_INT32, CASTS + DLP_INT64, CASTS + DLP_UINT8,
      CASTS + DLP_UINT16, CASTS + DLP_UINT32, CASTS + DLP_UINT64, CASTS + DLP_BOOL}},
    {EXACT, {CASTS + DLP_FLOAT32, CASTS + DLP_FLOAT16, CASTS + DLP_BFLOAT16, CASTS + DLP_FLOAT64}},
};

static const double awkward_floats[] = {
    0,      -0.0,    1,          -1,   2,      -2,      3,      -3,    0.5,       -0.5,      1.5,
    2.5,    -2.5,    0.49999997, 0.1,  -7.3,   1e-5,    6e-8,   1e-12, 88.5,      -88.5,     127.5,
    -128.5, 255.9,   256,        2049, 32768,  -32769,  65504,  65520, 1e6 + 0.5, 8388609,   -16777216,
    0x1p31, -0x1p31, 0x1p32,     1e15, 0x1p63, -0x1p63, 0x1p64, 1e22,  INFINITY,  -INFINITY, NAN};

static const int64_t awkward_integers[] = {0,
                                           1,
                                           -1,
                                           2,
                                           -2,
                                           3,
                                           7,
                                           -7,
                                           10,
                                           63,
                                           127,
                                           -128,
                                           255,
                                           2049,
                                           32767,
                                           -32768,
                                           65535,
                                           16777217,
                                           INT32_MAX,
                                           INT32_MIN,
                                           UINT32_MAX,
                                           (INT64_C(1) << 53) + 1,
                                           (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1,
                                           -INT64_C(3037000499),
                                           INT64_MAX,
                                           INT64_MIN};

/* Every pair of awkward values, and then a sweep. */
static host_array make_operand(random_source *random, dlp_dtype dtype, bool is_second) {
    const int64_t kinds = is_float_dtype(dtype) ? COUNT_OF(awkward_floats) : COUNT_OF(awkward_integers);
    const int64_t count = kinds * kinds + (int64_t)(SWEEP * case_scale() * (dtype == DLP_FLOAT32 ? 4 : 0.25));
    if (!is_float_dtype(dtype)) {
        const host_array array = random_array(random, dtype, DLP_SHAPE(count));
        const int64_t width = dlp_dtype_size(dtype);
        for (int64_t i = 0; dtype != DLP_BOOL && i < kinds * kinds; i++)
            memcpy(array.data + i * width, &awkward_integers[is_second ? i % kinds : i / kinds],
                   (size_t)width);
        return array;
    }
    double *values = (double *)allocate_bytes(count * (int64_t)sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        const double fraction = (double)random_between(random, -(1 << 24), 1 << 24) * 0x1p-24;
        values[i] = i < kinds * kinds
                        ? awkward_floats[is_second ? i % kinds : i / kinds]
                        : ldexp(fraction, (int32_t)(i % 4 ? i % 7 : random_between(random, -20, 30)));
    }
    const host_array array = array_of_doubles(dtype, DLP_SHAPE(count), values);
    free(values);
    return array;
}

static dlp_term add_operation(dlp_expression *e, int32_t code, dlp_dtype dtype) {
    const dlp_term a = 0;
    const dlp_term b = 1;
    if (code >= CASTS) {
        const dlp_dtype to = (dlp_dtype)(code - CASTS);
        return dlp_term_cast(e, dlp_term_cast(e, a, to), is_float_dtype(to) ? DLP_FLOAT64 : DLP_INT64);
    }
    if (code >= ACTIVATIONS)
        return dlp_term_activate(e, a,
                                 (dlp_activation){(dlp_activation_kind)(code - ACTIVATIONS), 0.3F, 1.7F});
    const dlp_op op = (dlp_op)code;
    if (op == DLP_OP_CLIP)
        return dlp_term_ternary(e, op, a, b, dlp_term_integer(e, dtype, 100));
    const dlp_term result = dlp_term_binary(e, op, a, op >= DLP_OP_ADD ? b : -1);
    const bool gives_bool =
        (op >= DLP_OP_IS_NAN && op < DLP_OP_NOT) || (op >= DLP_OP_EQUAL && op < DLP_OP_AND);
    return gives_bool ? dlp_term_cast(e, result, dtype) : result;
}

static dlp_status evaluate(dlp_context *context, const dlp_tensor *inputs, const void *expression,
                           dlp_tensor *output) {
    return dlp_evaluate(context, inputs, 2, expression, output);
}

/* NEON on ARMv7 flushes denormals, so the one result that can be such is only nearly exact there. */
static float_margin margin_on(int32_t target, float_margin margin) {
    const bool is_neon = strcmp(target_at(target)->name, "cpu-neon") == 0;
    if (is_neon && UINTPTR_MAX == UINT32_MAX)
        margin.absolute = fmax(margin.absolute, 0x1p-103);
    return margin;
}

static void check_rows(int32_t target, const host_array *inputs, const int32_t *ops, int32_t rows,
                       float_margin margin) {
    const dlp_dtype dtype = inputs[0].dtype;
    dlp_expression e = {.shape = DLP_SHAPE(rows, 1)};
    dlp_term_input(&e, 0);
    dlp_term_input(&e, 1);
    const dlp_term row = rows > 1 ? dlp_term_index(&e, DLP_INT32, 0) : -1;
    dlp_term result = add_operation(&e, ops[0], dtype);
    for (int32_t k = 1; k < rows; k++) {
        const dlp_term here = dlp_term_binary(&e, DLP_OP_EQUAL, row, dlp_term_integer(&e, DLP_INT32, k));
        result = dlp_term_ternary(&e, DLP_OP_SELECT, here, add_operation(&e, ops[k], dtype), result);
    }
    forget_case();
    describe_case("%s on %s, from operation %" PRId32, dlp_dtype_name(dtype), target_at(target)->name,
                  ops[0]);
    compare_arrays(target, NULL, &(array_job){evaluate, &e, inputs, 2}, margin_on(target, margin));
}

static void check_group(int32_t target, dlp_dtype dtype, const op_group *group) {
    random_source random = {(uint64_t)dtype};
    host_array inputs[2] = {make_operand(&random, dtype, false)};
    inputs[1] = make_operand(&random, dtype, true);
    int32_t count = 0;
    while (group->ops[count])
        count++;
    const int32_t rows = target_at(target)->backend == DLP_BACKEND_OPENCL ? count : 1;
    for (int32_t first = 0; first < count; first += rows)
        check_rows(target, inputs, group->ops + first, rows, group->margin);
    free_arrays(inputs, 2);
}

/* The schedules share their arithmetic, so float32 and int64 go round them, and the rest is sampled. */
static bool is_sampled(int32_t target, dlp_dtype dtype, int32_t number) {
    if (target_at(target)->backend != DLP_BACKEND_OPENCL)
        return true;
    const int32_t period = dtype == DLP_FLOAT32 || dtype == DLP_INT64 ? 3 : OPENCL_SAMPLE;
    return (number + 7 * (target - targets_of(DLP_BACKEND_OPENCL).begin)) % period < case_scale();
}

START_TEST(every_operation) {
    int32_t number = 0;
    for (dlp_dtype dtype = 0; dtype < DLP_DTYPE_COUNT; dtype++) {
        const op_group *groups = is_float_dtype(dtype) ? float_groups : integer_groups;
        const int32_t count = is_float_dtype(dtype) ? COUNT_OF(float_groups) : COUNT_OF(integer_groups);
        /* Bools have only the last group. */
        for (int32_t i = dtype == DLP_BOOL ? count - 1 : 0; i < count + COUNT_OF(cast_groups); i++)
            if (is_sampled(_i, dtype, number++))
                check_group(_i, dtype, i < count ? &groups[i] : &cast_groups[i - count]);
    }
}
END_TEST

/* The CPU has shorter loops for a block that holds only ordinary values, or that has one divisor. */
typedef struct ordinary_case {
    dlp_dtype dtype;
    int32_t op;
    double ranges[2][2];
    bool is_uniform; /* the second operand */
} ordinary_case;

static const ordinary_case ordinary_cases[] = {
    {DLP_INT32, DLP_OP_DIV, {{-0x1p31, 0x1p31}, {-3, 4}}, true},
    {DLP_INT32, DLP_OP_DIV, {{-3000, 3000}, {-99, 99}}, true},
    {DLP_INT32, DLP_OP_FMOD, {{-0x1p31, 0x1p31}, {-0x1p31, 0x1p31}}, true},
    {DLP_INT32, DLP_OP_MOD, {{-3000, 3000}, {-50, 50}}, true},
    {DLP_INT64, DLP_OP_DIV, {{-0x1p30, 0x1p30}, {-9, 9}}, true},
    {DLP_INT64, DLP_OP_FMOD, {{-0x1p30, 0x1.004p30}, {-2000, 2000}}, true},
    {DLP_INT64, DLP_OP_DIV, {{-0x1p30, 0x1p30}, {-9, 9}}, false},
    {DLP_INT64, DLP_OP_FMOD, {{-0x1.004p30, 0x1p30}, {-99, 99}}, false},
    {DLP_INT64, CASTS + DLP_FLOAT32, {{-0x1p30, 0x1.004p30}}, false},
    {DLP_INT64, CASTS + DLP_FLOAT64, {{-0x1.004p30, 0x1p30}}, false},
    {DLP_FLOAT32, CASTS + DLP_INT64, {{-0x1p31, 0x1.004p31}}, false},
    {DLP_FLOAT64, CASTS + DLP_INT64, {{-0x1.004p31, 0x1p31}}, false},
    {DLP_FLOAT32, DLP_OP_SIN, {{-8192, 8196}}, false},
    {DLP_FLOAT32, DLP_OP_COS, {{-8196, 8192}}, false},
    {DLP_FLOAT32, DLP_OP_POW, {{0, 4}, {0, 5}}, true},
    {DLP_FLOAT32, DLP_OP_POW, {{0.6, 1.5}, {0, 300}}, false},
    {DLP_FLOAT32, DLP_OP_POW, {{0, 1e-37}, {-1, 1}}, false},
    {DLP_UINT64, DLP_OP_POW, {{2, 2}, {0, 80}}, false},
    {DLP_FLOAT64, DLP_OP_EXP, {{-750, 715}}, false},
    {DLP_FLOAT64, DLP_OP_LOG, {{0.5, 2}}, false},
    {DLP_FLOAT64, DLP_OP_LOG, {{0, 1e-307}}, false},
    {DLP_FLOAT64, DLP_OP_SIN, {{-0x1p20, 0x1.004p20}}, false},
    {DLP_FLOAT64, DLP_OP_COS, {{-0x1.004p20, 0x1p20}}, false},
    {DLP_FLOAT64, DLP_OP_ERF, {{-7, 7}}, false},
    {DLP_FLOAT64, DLP_OP_FMOD, {{-0x1p52, 0x1p52}, {-9, 9}}, false},
    {DLP_FLOAT64, ACTIVATE(SOFTPLUS), {{-60, 60}}, false},
};

static host_array ordinary_operand(random_source *random, dlp_dtype dtype, int64_t count,
                                   const double *range) {
    double *values = (double *)allocate_bytes(count * (int64_t)sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] =
            i % 50 == 7 && range[0] < range[1]
                ? 0
                : range[0] + (range[1] - range[0]) * (double)random_between(random, 0, 1 << 30) * 0x1p-30;
    const host_array array = array_of_doubles(dtype, DLP_SHAPE(count), values);
    free(values);
    return array;
}

START_TEST(ordinary_values) {
    random_source random = {1};
    for (int32_t i = 0; i < 12 * COUNT_OF(ordinary_cases); i++) {
        const ordinary_case *one = &ordinary_cases[i % COUNT_OF(ordinary_cases)];
        const int64_t count = random_between(&random, 1, 3000);
        host_array inputs[2] = {ordinary_operand(&random, one->dtype, count, one->ranges[0])};
        inputs[1] = ordinary_operand(&random, one->dtype, one->is_uniform ? 1 : count, one->ranges[1]);
        check_rows(_i, inputs, &one->op, 1, one->op >= CASTS ? (float_margin)EXACT : (float_margin)WITHIN(4));
        free_arrays(inputs, 2);
    }
}
END_TEST

static dlp_status evaluate_one(dlp_context *context, const dlp_tensor *input, const void *expression,
                               dlp_tensor *output) {
    return dlp_evaluate(context, input, 1, expression, output);
}

/* The CPU makes one step of a comparison between a constant and the difference of two indices. */
START_TEST(triangles) {
    static const dlp_op comparisons[] = {DLP_OP_LESS, DLP_OP_LESS_EQUAL, DLP_OP_GREATER,
                                         DLP_OP_GREATER_EQUAL};
    random_source random = {2};
    for (int32_t i = 0; i < 200; i++) {
        const dlp_shape shape = random_shape(&random, 3, i % 8 ? 300 : 9000);
        const dlp_dtype counter = random_chance(&random, 50) ? DLP_INT32 : DLP_INT64;
        const int64_t bound =
            i % 5 ? random_between(&random, -20, 20) : awkward_integers[i / 5 % COUNT_OF(awkward_integers)];
        host_array input = random_array(&random, i % 3 ? DLP_INT32 : DLP_INT64, shape);
        dlp_expression e = {0};
        const dlp_term x = dlp_term_input(&e, 0);
        const dlp_term first = dlp_term_index(&e, counter, (int32_t)random_between(&random, 0, 2));
        const dlp_term second = dlp_term_index(&e, counter, (int32_t)random_between(&random, 0, 2));
        const dlp_term difference = dlp_term_binary(&e, DLP_OP_SUB, first, second);
        const dlp_term kept =
            dlp_term_binary(&e, comparisons[i % 4], difference,
                            dlp_term_integer(&e, counter, counter == DLP_INT32 ? (int32_t)bound : bound));
        dlp_term_ternary(&e, DLP_OP_SELECT, kept, x, dlp_term_integer(&e, input.dtype, 0));
        forget_case();
        describe_case("triangle %" PRId32, i);
        compare_arrays(_i, &random, &(array_job){evaluate_one, &e, &input, 1}, (float_margin){0});
        free_arrays(&input, 1);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, every_operation, DLP_BACKEND_CPU);
    add_backend_test(tests, ordinary_values, DLP_BACKEND_CPU);
    add_backend_test(tests, triangles, DLP_BACKEND_CPU);
    add_backend_test(tests, every_operation, DLP_BACKEND_OPENCL);
}
