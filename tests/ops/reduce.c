#include "support/host_array.h"
#include "support/reductions.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

static dlp_tensor results[2];

/* Leaves the outputs in `results`, and returns the first. */
static dlp_tensor *run(int32_t target, const test_operator *op, const void *params, dlp_dtype dtype,
                       dlp_shape shape, const double *values) {
    dlp_tensor input = tensor_of(target_context(target), dtype, shape, values);
    results[0] = results[1] = (dlp_tensor){0};
    EXPECT_OK(op->run(target_context(target), &input, params, results));
    dlp_tensor_release(&input);
    return results;
}

/* The rows are the values, cut into that many. */
#define ON_ROWS(op, params, dtype, rows, ...)                                                                \
    run(_i, &op##_operator, params, dtype, DLP_SHAPE(rows, COUNT_OF(NUMBERS(__VA_ARGS__)) / (rows)),         \
        NUMBERS(__VA_ARGS__))
#define FOLD(name) (&(dlp_reduce_params){.op = DLP_REDUCE_##name, .axes = DLP_INTS(1)})

START_TEST(gives_what_pytorch_gives) {
    static const char *const names[] = {"sum", "mean", "max", "min", "product", "L1", "L2", "sum of squares"};
    const dlp_shape shape = DLP_SHAPE(2, 5, 19);
    for (int32_t op = 0; op < COUNT_OF(names); op++) {
        const dlp_reduce_params params = {.op = (dlp_reduce_op)op, .axes = DLP_INTS(0, -1)};
        expect_as_recorded(_i, names[op], &(test_job){&reduce_operator, &params, 1, 1}, &shape);
    }
    const dlp_arg_max_params smallest = {.axis = 2, .smallest = true};
    expect_as_recorded(_i, "arg-min", &(test_job){&arg_max_operator, &smallest, 1, 1}, &shape);
    expect_as_recorded(_i, "cumulative sum",
                       &(test_job){&cumsum_operator, &(dlp_cumsum_params){.axis = 1}, 1, 1},
                       &DLP_SHAPE(2, 19));
    expect_as_recorded(_i, "top-k",
                       &(test_job){&top_k_operator, &(dlp_top_k_params){.axis = -1, .k = 3}, 1, 2}, &shape);
}
END_TEST

START_TEST(a_nan_spreads_and_an_infinity_stays) {
    EXPECT_NUMBERS(ON_ROWS(reduce, FOLD(MAX), DLP_FLOAT32, 2, NAN, 1, 2, 3, 1, 2, INFINITY, 3), NAN,
                   INFINITY);
    EXPECT_NUMBERS(ON_ROWS(reduce, FOLD(MIN), DLP_FLOAT32, 2, 1, 2, 3, NAN, 4, 2, INFINITY, 3), NAN, 2);
    EXPECT_NUMBERS(ON_ROWS(reduce, FOLD(SUM), DLP_FLOAT32, 2, 1, INFINITY, 2, 3, INFINITY, 1, 2, -INFINITY),
                   INFINITY, NAN);
    const dlp_arg_max_params smallest = {.axis = 1, .smallest = true};
    EXPECT_NUMBERS(ON_ROWS(arg_max, &smallest, DLP_FLOAT32, 1, -INFINITY, 0, NAN, NAN), 2);
}
END_TEST

START_TEST(empty_axes_give_neutral_values) {
    const double wanted[] = {0, NAN, -INFINITY, INFINITY, 1, 0, 0, 0};
    const double as_int8[] = {0, 0, INT8_MIN, INT8_MAX, 1, 0, 0, 0};
    for (int32_t op = 0; op < COUNT_OF(wanted); op++) {
        const dlp_reduce_params params = {.op = (dlp_reduce_op)op};
        EXPECT_NUMBERS(run(_i, &reduce_operator, &params, DLP_FLOAT32, DLP_SHAPE(0), NULL), wanted[op]);
        EXPECT_NUMBERS(run(_i, &reduce_operator, &params, DLP_FLOAT64, DLP_SHAPE(0), NULL), wanted[op]);
        EXPECT_NUMBERS(run(_i, &reduce_operator, &params, DLP_INT8, DLP_SHAPE(2, 0), NULL), as_int8[op]);
    }
    EXPECT_NUMBERS(run(_i, &reduce_operator, FOLD(MAX), DLP_BOOL, DLP_SHAPE(2, 0), NULL), 0, 0);
    EXPECT_NUMBERS(run(_i, &reduce_operator, FOLD(MIN), DLP_BOOL, DLP_SHAPE(2, 0), NULL), 1, 1);
    const dlp_reduce_params alone = {.op = DLP_REDUCE_L1, .empty_means_none = true};
    EXPECT_NUMBERS(ON_ROWS(reduce, &alone, DLP_INT32, 1, -3, 4), 3, 4);
}
END_TEST

START_TEST(integers_round_towards_zero_and_wrap) {
    EXPECT_NUMBERS(ON_ROWS(reduce, FOLD(MEAN), DLP_INT8, 2, -100, -101, 100, 101), -100, 100);
    EXPECT_NUMBERS(ON_ROWS(reduce, FOLD(SUM), DLP_UINT8, 1, 200, 100), 44);
    EXPECT_NUMBERS(ON_ROWS(reduce, FOLD(L2), DLP_INT32, 2, -3, 4, 5, 5), 5, 7);
    EXPECT_NUMBERS(ON_ROWS(reduce, FOLD(MIN), DLP_BOOL, 2, 1, 0, 1, 1), 0, 1);
}
END_TEST

static void expect_doubles(dlp_tensor *result, const double *wanted) {
    double got[2];
    EXPECT_OK(dlp_tensor_download(result, got, sizeof got));
    EXPECT(got[0] == wanted[0] && got[1] == wanted[1], "got %a and %a", got[0], got[1]);
    dlp_tensor_release(result);
}

START_TEST(doubles_keep_bits_that_a_float_would_lose) {
    const double tiny = 0x1p-40;
    const double values[] = {1, tiny, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17};
    dlp_reduce_params outer = {.axes = DLP_INTS(0, 2)};
    expect_doubles(run(_i, &reduce_operator, &outer, DLP_FLOAT64, DLP_SHAPE(3, 2, 3), values),
                   NUMBERS(63 + tiny, 90));
    outer.keep_dims = true;
    dlp_tensor *kept = run(_i, &reduce_operator, &outer, DLP_FLOAT64, DLP_SHAPE(3, 2, 3), values);
    EXPECT_SHAPE(kept->shape, DLP_SHAPE(1, 2, 1));
    expect_doubles(kept, NUMBERS(63 + tiny, 90));
}
END_TEST

START_TEST(doubles_take_every_op) {
    const double wanted[][2] = {{3, 15},  {1, 5},  {2, 11},        {-1, 2},
                                {-4, 44}, {5, 15}, {3, sqrt(129)}, {9, 129}};
    for (int32_t op = 0; op < COUNT_OF(wanted); op++) {
        const dlp_reduce_params params = {.op = (dlp_reduce_op)op, .axes = DLP_INTS(1)};
        expect_doubles(ON_ROWS(reduce, &params, DLP_FLOAT64, 2, 2, -1, 2, 2, 11, 2), wanted[op]);
    }
}
END_TEST

START_TEST(ties_go_as_asked) {
    EXPECT_NUMBERS(ON_ROWS(arg_max, &(dlp_arg_max_params){.axis = 1}, DLP_FLOAT32, 1, -1, -0.0, 0, -2), 1);
    const dlp_arg_max_params last = {.axis = 1, .last_wins = true};
    EXPECT_NUMBERS(ON_ROWS(arg_max, &last, DLP_FLOAT32, 1, 1, 5, 5, 2), 2);
    EXPECT_NUMBERS(ON_ROWS(arg_max, &last, DLP_INT64, 1, 5, 5, 2), 1);
    const dlp_top_k_params largest = {.axis = 1, .k = 4};
    EXPECT_NUMBERS(ON_ROWS(top_k, &largest, DLP_FLOAT32, 1, 2, 7, 2, NAN, 7, 2), NAN, 7, 7, 2);
    EXPECT_NUMBERS(&results[1], 3, 1, 4, 0);
    const dlp_top_k_params smallest = {.axis = 1, .k = 4, .smallest = true};
    EXPECT_NUMBERS(ON_ROWS(top_k, &smallest, DLP_FLOAT32, 1, 2, 7, 2, NAN, 7, 2), 2, 2, 2, 7);
    EXPECT_NUMBERS(&results[1], 0, 2, 5, 1);
}
END_TEST

START_TEST(sums_run_either_way) {
    const dlp_cumsum_params exclusive = {.axis = 1, .exclusive = true};
    const dlp_cumsum_params both = {.axis = 1, .exclusive = true, .reverse = true};
    EXPECT_NUMBERS(ON_ROWS(cumsum, &exclusive, DLP_FLOAT32, 1, 1, 2, INFINITY, 4), 0, 1, 3, INFINITY);
    EXPECT_NUMBERS(ON_ROWS(cumsum, &both, DLP_INT64, 2, 1, 2, 3, 4, 5, 6), 5, 3, 0, 11, 6, 0);
}
END_TEST

/* A plain float32 sum of this row is wrong in its third digit. */
START_TEST(long_rows_stay_accurate) {
    const int64_t count = 300007;
    double *values = (double *)allocate_bytes(count * (int64_t)sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = 1000.1F;
    EXPECT_NUMBERS(run(_i, &reduce_operator, FOLD(MEAN), DLP_FLOAT32, DLP_SHAPE(1, count), values), 1000.1);
    values[count - 2] = 1001;
    EXPECT_NUMBERS(
        run(_i, &arg_max_operator, &(dlp_arg_max_params){0}, DLP_FLOAT32, DLP_SHAPE(count), values),
        (double)count - 2);
    free(values);
}
END_TEST

START_TEST(refusals_name_the_argument_and_its_value) {
    dlp_shape shape;
    const dlp_shape input = DLP_SHAPE(2, 0, 4);
    EXPECT_INVALID(dlp_reduce_shape(input, &(dlp_reduce_params){.axes = DLP_INTS(3)}, &shape), "reduce",
                   "axis 3");
    EXPECT_INVALID(dlp_reduce_shape(input, &(dlp_reduce_params){.axes = DLP_INTS(2, -1)}, &shape), "twice");
    EXPECT_INVALID(dlp_reduce_shape(input, &(dlp_reduce_params){.op = (dlp_reduce_op)8}, &shape), "op 8");
    EXPECT_INVALID(dlp_reduce_shape(input, NULL, &shape), "params");
    EXPECT_INVALID(dlp_arg_max_shape(input, &(dlp_arg_max_params){.axis = 1}, &shape), "arg_max", "(2,0,4)",
                   "empty");
    EXPECT_INVALID(dlp_cumsum_shape(SCALAR_SHAPE, &(dlp_cumsum_params){0}, &shape), "cumsum", "axis 0");
    EXPECT_INVALID(dlp_top_k_shape(input, &(dlp_top_k_params){.k = 3}, &shape), "top_k", "k 3", "(2,0,4)");

    dlp_context *context = reference_context();
    dlp_tensor flags = tensor_of(context, DLP_BOOL, DLP_SHAPE(2), NUMBERS(0, 1));
    dlp_tensor counts = counting_tensor(context, DLP_SHAPE(2));
    dlp_tensor doubles = {0};
    dlp_tensor made = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT64, DLP_SHAPE(2), NULL, &doubles));
    EXPECT_INVALID(dlp_reduce(context, &flags, &(dlp_reduce_params){0}, &made), "input", "bool");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_softmax(context, &doubles, &(dlp_softmax_params){0}, &made),
                   "float64");
    EXPECT_INVALID(dlp_reduce(context, &doubles, &(dlp_reduce_params){.empty_means_none = true}, &doubles),
                   "overlaps");
    EXPECT_INVALID(dlp_cumsum(context, &counts, &(dlp_cumsum_params){0}, &counts), "overlaps");
    EXPECT_INVALID(dlp_top_k(context, &counts, &(dlp_top_k_params){.k = 2}, &made, &flags), "bool(2)",
                   "int64(2)");
    EXPECT_INVALID(dlp_top_k(context, &counts, &(dlp_top_k_params){.k = 2}, &made, &made), "same tensor");
    ck_assert_ptr_null(made.buffer);
    dlp_tensor_release(&flags);
    dlp_tensor_release(&counts);
    dlp_tensor_release(&doubles);
}
END_TEST

static drawn_input random_input(random_case *drawn, bool compares) {
    static const dlp_dtype others[] = {DLP_INT8,   DLP_INT16,  DLP_INT32,  DLP_INT64,   DLP_UINT8,
                                       DLP_UINT16, DLP_UINT32, DLP_UINT64, DLP_FLOAT64, DLP_BOOL};
    random_source *random = &drawn->random;
    drawn_input input = {.dtype = random_float_type(drawn), .spread = 1};
    if (random_chance(random, 45))
        input.dtype = others[random_between(random, 0, COUNT_OF(others) - (compares ? 1 : 2))];
    input.shape = random_shape(random, (int32_t)fmax(random_rank(random), 1), drawn->elements);
    input.ties = random_chance(random, 40);
    input.specials = random_chance(random, 25);
    return input;
}

static int32_t random_axis(random_case *drawn, const drawn_input *input) {
    const int32_t axis = (int32_t)random_between(&drawn->random, 0, input->shape.rank - 1);
    describe_case("axis %" PRId32, axis);
    return axis;
}

/* The rounding errors of a sum of `count` numbers near 1 grow as its root. */
static tolerance sum_tolerance(int64_t count) {
    return (tolerance){5e-7 * sqrt((double)count), 1e-6};
}

static bool op_compares(dlp_reduce_op op) {
    return op == DLP_REDUCE_MAX || op == DLP_REDUCE_MIN;
}

static void compare_fold(random_case *drawn, dlp_reduce_params params, drawn_input input, view_style style) {
    const bool compares = op_compares(params.op);
    describe_case("op %d, keep_dims %d, empty_means_none %d", params.op, params.keep_dims,
                  params.empty_means_none);
    describe_ints("axes", params.axes.values, params.axes.count);
    dlp_shape output;
    EXPECT_OK(dlp_reduce_shape(input.shape, &params, &output));
    const int64_t count =
        dlp_shape_total_size(input.shape) / (int64_t)fmax((double)dlp_shape_total_size(output), 1);
    tolerance allowed = compares ? (tolerance){0} : sum_tolerance(params.op == DLP_REDUCE_MEAN ? 1 : count);
    /* The reference's own sums of doubles round at every step. */
    if (input.dtype == DLP_FLOAT64 && !compares)
        allowed.relative *= sqrt((double)count + 1);
    if (params.op == DLP_REDUCE_PRODUCT) {
        /* Factors near 1 keep the product in range; each may add half a unit of error. */
        input.centre = 1;
        input.spread = 1 / ((double)count + 1);
        allowed = (tolerance){1e-30, 6e-8 * (double)(count + 1)};
    }
    compare_nearly(drawn, &(test_job){&reduce_operator, &params, 1, 1}, &input, style, allowed);
}

static void check_fold(random_case *drawn) {
    dlp_reduce_params params = {.op = (dlp_reduce_op)random_between(&drawn->random, 0, DLP_REDUCE_SUM_SQUARE),
                                .keep_dims = random_chance(&drawn->random, 50),
                                .empty_means_none = random_chance(&drawn->random, 20)};
    const drawn_input input = random_input(drawn, op_compares(params.op));
    for (int32_t axis = 0; axis < input.shape.rank; axis++)
        if (random_chance(&drawn->random, 50))
            params.axes.values[params.axes.count++] = axis;
    compare_fold(drawn, params, input, random_style(drawn));
}

static void check_arg_max(random_case *drawn) {
    const drawn_input input = random_input(drawn, true);
    const int64_t flags = random_between(&drawn->random, 0, 7);
    const dlp_arg_max_params params = {random_axis(drawn, &input), flags & 1, flags & 2, flags & 4};
    describe_case("keep_dims %d, smallest %d, last_wins %d", params.keep_dims, params.smallest,
                  params.last_wins);
    if (input.shape.dims[params.axis] > 0)
        compare_nearly(drawn, &(test_job){&arg_max_operator, &params, 1, 1}, &input, random_style(drawn),
                       (tolerance){0});
}

static void check_cumsum(random_case *drawn) {
    const drawn_input input = random_input(drawn, false);
    const int64_t flags = random_between(&drawn->random, 0, 3);
    const dlp_cumsum_params params = {random_axis(drawn, &input), flags & 1, flags & 2};
    describe_case("exclusive %d, reverse %d", params.exclusive, params.reverse);
    compare_nearly(drawn, &(test_job){&cumsum_operator, &params, 1, 1}, &input, random_style(drawn),
                   sum_tolerance(input.shape.dims[params.axis]));
}

static void check_top_k(random_case *drawn) {
    const drawn_input input = random_input(drawn, true);
    dlp_top_k_params params = {.axis = random_axis(drawn, &input)};
    const int64_t size = input.shape.dims[params.axis];
    params.k = random_between(&drawn->random, 0, size > 9 && random_chance(&drawn->random, 50) ? 9 : size);
    params.smallest = random_chance(&drawn->random, 50);
    describe_case("k %" PRId64 ", smallest %d", params.k, params.smallest);
    compare_nearly(drawn, &(test_job){&top_k_operator, &params, 1, 2}, &input, random_style(drawn),
                   (tolerance){0});
}

static void check_any(random_case *drawn) {
    static void (*const checks[])(random_case *) = {check_fold, check_fold, check_arg_max, check_cumsum,
                                                    check_top_k};
    RANDOM_PICK(&drawn->random, checks)(drawn);
}

START_TEST(matches_the_reference) {
    for_sampled_cases(_i, "reduce", check_any);
}
END_TEST

/* Few long rows are cut into pieces, along and across, which random shapes seldom are. */
START_TEST(pieces_match_the_reference) {
    random_case drawn = {.target = _i, .random = {1}};
    for (int32_t axis = 0; axis < (draws_everything(&drawn) ? 2 : 1); axis++)
        for (int32_t kind = 0; kind < 2; kind++) {
            const drawn_input input = {.dtype = kind ? DLP_INT16 : DLP_FLOAT32,
                                       .shape = axis == 0 ? DLP_SHAPE(131101, 1) : DLP_SHAPE(1, 6301, 21),
                                       .spread = 1,
                                       .ties = true};
            const dlp_cumsum_params sums = {.axis = axis, .exclusive = true};
            const dlp_arg_max_params last = {.axis = axis, .last_wins = true};
            compare_nearly(&drawn, &(test_job){&cumsum_operator, &sums, 1, 1}, &input, VIEWS_DENSE,
                           (tolerance){0});
            compare_nearly(&drawn, &(test_job){&arg_max_operator, &last, 1, 1}, &input, VIEWS_DENSE,
                           (tolerance){0});
        }
    const drawn_input scores = {.dtype = DLP_FLOAT32, .shape = DLP_SHAPE(1, 8400), .spread = 1};
    compare_nearly(&drawn, &(test_job){&top_k_operator, &(dlp_top_k_params){.axis = 1, .k = 300}, 1, 2},
                   &scores, VIEWS_DENSE, (tolerance){0});
}
END_TEST

/* A GPU selects from pieces of these, and then from their winners. Ties cross the pieces. */
START_TEST(top_k_of_a_few_long_rows_matches_the_reference) {
    const drawn_input inputs[] = {
        {DLP_FLOAT32, DLP_SHAPE(3, 8203), .spread = 1, .ties = true, .specials = true},
        {DLP_FLOAT32, DLP_SHAPE(1, 10301, 2), .spread = 1},
        {DLP_INT64, DLP_SHAPE(2, 12301), .spread = 1, .ties = true}};
    random_case drawn = {.target = _i, .random = {1}};
    for (int32_t i = 0; i < (draws_everything(&drawn) ? 3 : 2); i++) {
        const dlp_top_k_params params = {.axis = 1, .k = i == 1 ? 1 : 500, .smallest = i > 0};
        const int64_t before = dlp_context_stats(target_context(_i)).launches;
        compare_nearly(&drawn, &(test_job){&top_k_operator, &params, 1, 2}, &inputs[i], VIEWS_DENSE,
                       (tolerance){0});
        if (has_gpu_schedule(_i))
            ck_assert_int_eq(dlp_context_stats(target_context(_i)).launches - before, 2);
    }
}
END_TEST

static dlp_status top_indices(dlp_context *context, const dlp_tensor *input, const void *params,
                              dlp_tensor *indices) {
    dlp_tensor values = {0};
    const dlp_status status = dlp_top_k(context, input, params, &values, indices);
    dlp_tensor_release(&values);
    return status;
}

/* The CPU packs a row of 64-bit integers if they all fit 32 bits. Every third row has one that does not. */
START_TEST(top_k_of_small_wide_integers_matches_the_reference) {
    random_source random = {1};
    for (int32_t turn = 0; turn < 8; turn++) {
        const int64_t rows = turn == 0 ? 200 : 7;
        const int64_t length = random_between(&random, 200, 300);
        const int64_t least = turn & 1 ? 0 : INT32_MIN;
        host_array input = new_array(turn & 1 ? DLP_UINT64 : DLP_INT64, DLP_SHAPE(rows, length));
        int64_t *values = (int64_t *)input.data;
        for (int64_t i = 0; i < rows * length; i++)
            values[i] = least + random_between(&random, 0, 255) * 0x01010101;
        for (int64_t row = 0; row < rows; row += 3)
            values[row * length + row] = row % 2 ? least - 1 : least + (INT64_C(1) << 32);
        const dlp_top_k_params params = {.axis = 1, .k = turn & 4 ? length : 5, .smallest = turn & 2};
        compare_arrays(_i, turn % 3 ? &random : NULL, &(array_job){top_indices, &params, &input, 1},
                       (float_margin){0});
        free_arrays(&input, 1);
    }
}
END_TEST

/* One of each kind of operation on axis 1 of a dense tensor. `turn` picks their settings. */
static void check_each_kind(random_case *drawn, dlp_dtype dtype, dlp_shape shape, int32_t turn) {
    const drawn_input input = {dtype, shape, .spread = 1, .ties = turn % 3 == 0, .specials = turn % 5 < 2};
    const dlp_arg_max_params best = {.axis = 1, .smallest = turn & 1, .last_wins = turn & 2};
    const dlp_cumsum_params sums = {.axis = 1, .exclusive = turn % 3 == 1};
    const dlp_top_k_params top = {
        .axis = 1, .k = 1 + (int64_t)turn * 37 % shape.dims[1], .smallest = turn & 2};
    compare_fold(drawn, (dlp_reduce_params){.op = (dlp_reduce_op)(turn % 8), .axes = DLP_INTS(1)}, input,
                 VIEWS_DENSE);
    compare_nearly(drawn, &(test_job){&arg_max_operator, &best, 1, 1}, &input, VIEWS_DENSE, (tolerance){0});
    compare_nearly(drawn, &(test_job){&cumsum_operator, &sums, 1, 1}, &input, VIEWS_DENSE,
                   sum_tolerance(shape.dims[1]));
    compare_nearly(drawn, &(test_job){&top_k_operator, &top, 1, 2}, &input, VIEWS_DENSE, (tolerance){0});
}

START_TEST(short_rows_of_every_length_match_the_reference) {
    random_case drawn = {.target = _i, .random = {1}};
    for (int32_t length = 2; length <= 33; length++) {
        check_each_kind(&drawn, DLP_FLOAT32, DLP_SHAPE(30 + length, length), length);
        if (length % 3 == 0)
            check_each_kind(&drawn, DLP_FLOAT32, DLP_SHAPE(2, length, 19), length / 3);
    }
}
END_TEST

/* Lines with whole vectors and a tail, lines side by side, and pixels of a few channels. */
START_TEST(every_type_matches_the_reference) {
    static const dlp_dtype types[] = {DLP_UINT8, DLP_INT8,   DLP_INT16,   DLP_UINT32,  DLP_INT32,
                                      DLP_INT64, DLP_UINT64, DLP_FLOAT64, DLP_FLOAT32, DLP_FLOAT16};
    const dlp_shape shapes[] = {DLP_SHAPE(2, 333), DLP_SHAPE(1, 11, 71), DLP_SHAPE(1, 701, 3)};
    random_case drawn = {.target = _i, .random = {1}};
    for (int32_t type = 0; type < COUNT_OF(types); type++)
        for (int32_t turn = 0; turn < 8 && (draws_everything(&drawn) || types[type] == DLP_FLOAT64); turn++)
            check_each_kind(&drawn, types[type], shapes[(type + turn) % COUNT_OF(shapes)], turn);
}
END_TEST

START_TEST(long_rows_of_short_lines_match_the_reference) {
    random_case drawn = {.target = _i, .random = {1}};
    const drawn_input input = {DLP_FLOAT32, DLP_SHAPE(150, 19, 9), .spread = 1};
    compare_fold(&drawn, (dlp_reduce_params){.op = DLP_REDUCE_MEAN, .axes = DLP_INTS(0, 2)}, input,
                 VIEWS_DENSE);
}
END_TEST

START_TEST(interleaved_rows_match_the_reference) {
    const dlp_shape shapes[] = {DLP_SHAPE(2, 331, 3), DLP_SHAPE(1, 200, 17), DLP_SHAPE(1, 129, 64)};
    random_case drawn = {.target = _i, .random = {1}};
    for (int32_t op = 0; op <= DLP_REDUCE_SUM_SQUARE; op++) {
        const drawn_input input = {
            DLP_FLOAT32, op == DLP_REDUCE_MEAN ? DLP_SHAPE(1, 26301, 5) : shapes[op % COUNT_OF(shapes)],
            .spread = 1, .specials = op % 2 == 0};
        compare_fold(&drawn, (dlp_reduce_params){.op = (dlp_reduce_op)op, .axes = DLP_INTS(1)}, input,
                     VIEWS_DENSE);
    }
}
END_TEST

/* Rows that outrun the sample that sets the first threshold, and fill the list of candidates. */
START_TEST(top_k_of_long_rows_matches_the_reference) {
    static const dlp_dtype types[] = {DLP_FLOAT32, DLP_FLOAT16, DLP_FLOAT32, DLP_UINT8, DLP_INT32};
    static const int64_t counts[] = {1, 17, 64, 65};
    random_case drawn = {.target = _i, .random = {1}};
    for (int32_t turn = 0; turn < 20; turn++) {
        const drawn_input input = {types[turn % 5], DLP_SHAPE(turn < 5 ? 6001 : 700), .spread = 1,
                                   .ties = turn % 3 == 2, .specials = turn % 7 < 3};
        const dlp_top_k_params params = {.k = counts[turn % 4], .smallest = turn >= 10};
        compare_nearly(&drawn, &(test_job){&top_k_operator, &params, 1, 2}, &input, VIEWS_DENSE,
                       (tolerance){0});
    }
}
END_TEST

START_TEST(a_wide_scan_in_pieces_matches_the_reference) {
    random_case drawn = {.target = _i, .random = {1}};
    const drawn_input wide = {.dtype = DLP_FLOAT32, .shape = DLP_SHAPE(523, 270), .spread = 1, .ties = true};
    compare_nearly(&drawn, &(test_job){&cumsum_operator, &(dlp_cumsum_params){.axis = 0}, 1, 1}, &wide,
                   VIEWS_DENSE, (tolerance){0});
}
END_TEST

void add_tests(TCase *tests) {
    add_sampled_test(tests, top_k_of_small_wide_integers_matches_the_reference, "");
    add_sampled_test(tests, gives_what_pytorch_gives, "desktop, cpu");
    add_sampled_test(tests, a_nan_spreads_and_an_infinity_stays, "desktop, cpu");
    add_sampled_test(tests, empty_axes_give_neutral_values, "desktop, cpu");
    add_sampled_test(tests, integers_round_towards_zero_and_wrap, "desktop, cpu");
    add_sampled_test(tests, doubles_keep_bits_that_a_float_would_lose, "desktop");
    add_backend_test(tests, doubles_take_every_op, DLP_BACKEND_CPU);
    add_sampled_test(tests, ties_go_as_asked, "desktop, cpu");
    add_sampled_test(tests, sums_run_either_way, "desktop, cpu");
    add_sampled_test(tests, long_rows_stay_accurate, "desktop");
    add_sampled_test(tests, matches_the_reference, "desktop");
    add_sampled_test(tests, pieces_match_the_reference, "desktop");
    add_sampled_test(tests, top_k_of_a_few_long_rows_matches_the_reference, "desktop");
    add_backend_test(tests, short_rows_of_every_length_match_the_reference, DLP_BACKEND_CPU);
    add_sampled_test(tests, every_type_matches_the_reference, "desktop");
    add_backend_test(tests, long_rows_of_short_lines_match_the_reference, DLP_BACKEND_CPU);
    add_backend_test(tests, interleaved_rows_match_the_reference, DLP_BACKEND_CPU);
    add_backend_test(tests, top_k_of_long_rows_matches_the_reference, DLP_BACKEND_CPU);
    add_backend_test(tests, a_wide_scan_in_pieces_matches_the_reference, DLP_BACKEND_CPU);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
}
