#include "support/host_array.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const dlp_activation silu = {.kind = DLP_SILU};

START_TEST(broadcasts_and_works_in_place) {
    dlp_context *context = target_context(_i);
    dlp_tensor x = counting_tensor(context, DLP_SHAPE(2, 3));
    dlp_tensor row = counting_tensor(context, DLP_SHAPE(3));
    EXPECT_OK(dlp_binary(context, &x, &row, DLP_OP_ADD, &x));
    EXPECT_VALUES(&x, 0, 2, 4, 3, 5, 7);
    dlp_tensor_release(&x);
    dlp_tensor_release(&row);
}
END_TEST

/* The last vector of a line may overlap the one before, and must not see its results. */
START_TEST(in_place_updates_each_element_once) {
    static const int32_t lengths[] = {17, 31, 1025, 8193, 16389, 100003};
    dlp_context *context = target_context(_i);
    for (int32_t i = 0; i < COUNT_OF(lengths); i++) {
        dlp_tensor x = counting_tensor(context, DLP_SHAPE(lengths[i]));
        EXPECT_OK(dlp_binary(context, &x, &x, DLP_OP_ADD, &x));
        host_array got = download_array(&x);
        for (int32_t k = 0; k < lengths[i]; k++)
            EXPECT(((int32_t *)got.data)[k] == 2 * k, "element %" PRId32 " of %" PRId32 " is wrong", k,
                   lengths[i]);
        free_arrays(&got, 1);
    }
}
END_TEST

static dlp_expression range(int32_t start, int32_t step, int32_t count) {
    dlp_expression e = {.shape = DLP_SHAPE(count)};
    const dlp_term index = dlp_term_index(&e, DLP_INT32, 0);
    const dlp_term scaled = dlp_term_binary(&e, DLP_OP_MUL, index, dlp_term_integer(&e, DLP_INT32, step));
    dlp_term_binary(&e, DLP_OP_ADD, scaled, dlp_term_integer(&e, DLP_INT32, start));
    return e;
}

START_TEST(new_constants_compile_nothing) {
    dlp_context *context = target_context(_i);
    dlp_tensor output = {0};
    dlp_expression e = range(3, 3, 5);
    EXPECT_OK(dlp_evaluate(context, NULL, 0, &e, &output));
    EXPECT_VALUES(&output, 3, 6, 9, 12, 15);
    const dlp_stats before = dlp_context_stats(context);
    e = range(10, -4, 5);
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_evaluate(context, NULL, 0, &e, &output));
    EXPECT_OK(dlp_plan_end(context, &plan));
    memset(&e, 0, sizeof e);
    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_VALUES(&output, 10, 6, 2, -2, -6);
    const dlp_stats after = dlp_context_stats(context);
    ck_assert_int_eq(after.programs_compiled + after.programs_loaded,
                     before.programs_compiled + before.programs_loaded);
    ck_assert_int_eq(after.launches, before.launches + 1);
    dlp_plan_release(plan);
    dlp_tensor_release(&output);
}
END_TEST

START_TEST(indices_make_a_triangle) {
    dlp_context *context = target_context(_i);
    dlp_expression e = {0};
    const dlp_term row = dlp_term_index(&e, DLP_INT64, -2);
    const dlp_term lower = dlp_term_binary(&e, DLP_OP_LESS_EQUAL, dlp_term_index(&e, DLP_INT64, -1), row);
    const dlp_term x = dlp_term_input(&e, 0);
    dlp_term_ternary(&e, DLP_OP_SELECT, lower, x, dlp_term_integer(&e, DLP_INT32, -1));
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(2, 2, 3));
    dlp_tensor output = {0};
    EXPECT_OK(dlp_evaluate(context, &input, 1, &e, &output));
    EXPECT_VALUES(&output, 0, -1, -1, 3, 4, -1, 6, -1, -1, 9, 10, -1);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
}
END_TEST

static dlp_status evaluate_one(dlp_context *context, const dlp_tensor *input, const void *expression,
                               dlp_tensor *output) {
    return dlp_evaluate(context, input, 1, expression, output);
}

START_TEST(float16_stays_float32_until_a_cast) {
    for (int32_t rounds = 0; rounds < 2; rounds++) {
        dlp_expression e = {0};
        const dlp_term big = dlp_term_float(&e, DLP_FLOAT16, 2048);
        const dlp_term sum = dlp_term_binary(&e, DLP_OP_ADD, dlp_term_input(&e, 0), big);
        dlp_term_binary(&e, DLP_OP_SUB, rounds ? dlp_term_cast(&e, sum, DLP_FLOAT16) : sum, big);
        host_array arrays[3] = {
            array_of_doubles(DLP_FLOAT16, DLP_SHAPE(2), (double[]){0.5, 3}),
            array_of_doubles(DLP_FLOAT16, DLP_SHAPE(2), (double[]){rounds ? 0 : 0.5, rounds ? 4 : 3})};
        arrays[2] = run_dense(target_context(_i), &(array_job){evaluate_one, &e, arrays, 1});
        expect_arrays_agree(&arrays[2], &arrays[1], (float_margin){0});
        free_arrays(arrays, 3);
    }
}
END_TEST

/* x * silu(x) + x, where a compiler is tempted to fuse the last two. */
static dlp_status in_steps(dlp_context *context, const dlp_tensor *x, const void *unused,
                           dlp_tensor *output) {
    (void)unused;
    EXPECT_OK(dlp_activate(context, x, silu, output));
    EXPECT_OK(dlp_binary(context, output, x, DLP_OP_MUL, output));
    return dlp_binary(context, output, x, DLP_OP_ADD, output);
}

START_TEST(an_expression_has_the_bits_of_its_steps) {
    dlp_expression e = {0};
    const dlp_term x = dlp_term_input(&e, 0);
    dlp_term_binary(&e, DLP_OP_ADD, dlp_term_binary(&e, DLP_OP_MUL, dlp_term_activate(&e, x, silu), x), x);
    host_array arrays[3] = {random_array(&(random_source){1}, DLP_FLOAT32, DLP_SHAPE(5003))};
    arrays[1] = run_dense(target_context(_i), &(array_job){evaluate_one, &e, arrays, 1});
    arrays[2] = run_dense(target_context(_i), &(array_job){in_steps, NULL, arrays, 1});
    expect_arrays_agree(&arrays[1], &arrays[2], (float_margin){.signed_zeros = true});
    free_arrays(arrays, 3);
}
END_TEST

START_TEST(empty_tensors_launch_nothing) {
    dlp_context *context = target_context(_i);
    dlp_tensor empty = counting_tensor(context, DLP_SHAPE(0, 1));
    dlp_tensor row = counting_tensor(context, DLP_SHAPE(3));
    dlp_tensor output = {0};
    const int64_t launches = dlp_context_stats(context).launches;
    EXPECT_OK(dlp_binary(context, &empty, &row, DLP_OP_LESS, &output));
    EXPECT_SHAPE(output.shape, DLP_SHAPE(0, 3));
    ck_assert(output.dtype == DLP_BOOL && dlp_context_stats(context).launches == launches);
    dlp_tensor_release(&empty);
    dlp_tensor_release(&row);
    dlp_tensor_release(&output);
}
END_TEST

START_TEST(refuses_wrong_operands) {
    dlp_context *context = reference_context();
    dlp_tensor x = counting_tensor(context, DLP_SHAPE(2, 3));
    dlp_tensor pair = counting_tensor(context, DLP_SHAPE(2));
    dlp_tensor real = {0};
    dlp_tensor out = {0};
    EXPECT_OK(dlp_cast(context, &x, DLP_FLOAT32, &real));
    EXPECT_INVALID(dlp_binary(context, &x, &pair, DLP_OP_ADD, &out), "add", "(2,3)", "(2)");
    EXPECT_INVALID(dlp_binary(context, &x, &real, DLP_OP_MUL, &out), "mul", "int32", "float32");
    EXPECT_INVALID(dlp_binary(context, &real, &real, DLP_OP_XOR, &out), "xor", "float32");
    EXPECT_INVALID(dlp_binary(context, &x, &x, DLP_OP_EXP, &out), "binary", "exp");
    EXPECT_INVALID(dlp_binary(context, &x, NULL, DLP_OP_ADD, &out), "add", "input 1");
    EXPECT_INVALID(dlp_unary(context, &x, DLP_OP_EXP, &out), "exp", "floats", "int32");
    EXPECT_INVALID(dlp_unary(context, &x, (dlp_op)99, &out), "unary", "99");
    EXPECT_INVALID(dlp_select(context, &x, &x, &x, &out), "select", "condition", "int32");
    EXPECT_INVALID(dlp_activate(context, &x, silu, &out), "activate", "int32");
    EXPECT_INVALID(dlp_activate(context, &real, (dlp_activation){DLP_CLIP, 0, NAN}, &out), "beta");
    EXPECT_INVALID(dlp_cast(context, &x, (dlp_dtype)13, &out), "cast", "13");
    dlp_tensor view = real;
    view.owns_buffer = false;
    EXPECT_INVALID(dlp_unary(context, &x, DLP_OP_NEG, &view), "output", "float32(2,3)", "int32(2,3)");
    dlp_tensor mirrored;
    EXPECT_OK(dlp_tensor_view(x.buffer, 8, DLP_INT32, x.shape, (int64_t[]){3, -1}, &mirrored));
    EXPECT_INVALID(dlp_unary(context, &mirrored, DLP_OP_NEG, &x), "overlaps input 0");
    ck_assert_ptr_null(out.buffer);
    EXPECT_VALUES(&x, 0, 1, 2, 3, 4, 5);
    dlp_tensor_release(&x);
    dlp_tensor_release(&pair);
    dlp_tensor_release(&real);
}
END_TEST

START_TEST(refuses_wrong_expressions) {
    const dlp_dtype dtypes[DLP_MAX_EXPRESSION_INPUTS + 1] = {DLP_INT8};
    dlp_dtype dtype = DLP_BOOL;
    dlp_shape shape;
    dlp_expression e = {0};
    EXPECT_INVALID(dlp_evaluate_dtype(dtypes, 1, &e, &dtype), "no terms");
    dlp_term_input(&e, 1);
    EXPECT_INVALID(dlp_evaluate_dtype(dtypes, 1, &e, &dtype), "term 0", "no input 1");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_evaluate_dtype(dtypes, COUNT_OF(dtypes), &e, &dtype), "count 9");

    dlp_expression wrong = e;
    dlp_term_binary(&wrong, DLP_OP_ADD, 0, 1);
    EXPECT_INVALID(dlp_evaluate_dtype(dtypes, 2, &wrong, &dtype), "term 1, add", "earlier");
    wrong = e;
    dlp_term_binary(&wrong, DLP_OP_NEG, 0, 0);
    EXPECT_INVALID(dlp_evaluate_dtype(dtypes, 2, &wrong, &dtype), "neg", "has more");
    wrong = e;
    dlp_term_index(&wrong, DLP_INT32, 2);
    EXPECT_INVALID(dlp_evaluate_shape(&DLP_SHAPE(4, 4), 1, &wrong, &shape), "term 1, index", "2");

    while (e.count < DLP_MAX_EXPRESSION_TERMS)
        dlp_term_unary(&e, DLP_OP_NEG, e.count - 1);
    EXPECT_OK(dlp_evaluate_dtype(dtypes, 2, &e, &dtype));
    ck_assert_int_eq(dtype, DLP_FLOAT32);
    dlp_term_unary(&e, DLP_OP_NEG, 0);
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_evaluate_dtype(dtypes, 2, &e, &dtype), "more than 48");
}
END_TEST

typedef struct random_expression {
    dlp_expression expression;
    int32_t input_count;
} random_expression;

static dlp_status evaluate_random(dlp_context *context, const dlp_tensor *inputs, const void *params,
                                  dlp_tensor *output) {
    const random_expression *drawn = params;
    dlp_shape shapes[DLP_MAX_EXPRESSION_INPUTS];
    dlp_shape shape;
    for (int32_t i = 0; i < drawn->input_count; i++)
        shapes[i] = inputs[i].shape;
    EXPECT_OK(dlp_evaluate_shape(shapes, drawn->input_count, &drawn->expression, &shape));
    EXPECT_OK(dlp_evaluate(context, inputs, drawn->input_count, &drawn->expression, output));
    EXPECT_SHAPE(output->shape, shape);
    return DLP_OK;
}

/* Only operations that are exact everywhere. The newest term is the first operand, so that most are used. */
static void add_random_term(random_source *random, dlp_expression *e, dlp_dtype dtype, int32_t rank,
                            dlp_term *usable, int32_t *count) {
    static const dlp_op arithmetic[] = {DLP_OP_ADD, DLP_OP_SUB, DLP_OP_MUL,
                                        DLP_OP_MIN, DLP_OP_MAX, DLP_OP_ADD};
    const dlp_term a = e->count - 1;
    dlp_term b = usable[random_between(random, 0, *count - 1)];
    if (random_chance(random, 15))
        b = dlp_term_integer(e, dtype, random_between(random, -3, 3));
    else if (rank > 0 && random_chance(random, 12))
        b = dlp_term_index(e, dtype, (int32_t)random_between(random, -rank, rank - 1));
    if (dtype == DLP_BOOL || random_chance(random, 15))
        dlp_term_ternary(e, DLP_OP_SELECT, dlp_term_binary(e, DLP_OP_LESS, a, b), usable[0], a);
    else
        dlp_term_binary(e, RANDOM_PICK(random, arithmetic), a, b);
    usable[(*count)++] = e->count - 1;
}

static dlp_shape broadcastable(random_source *random, dlp_shape shape) {
    const int32_t dropped = random_chance(random, 25) ? (int32_t)random_between(random, 0, shape.rank) : 0;
    const bool stretches = random_chance(random, 40);
    dlp_shape smaller = {.rank = shape.rank - dropped};
    for (int32_t axis = 0; axis < smaller.rank; axis++)
        smaller.dims[axis] = stretches && random_chance(random, 50) ? 1 : shape.dims[axis + dropped];
    return smaller;
}

static void check_random_expression(random_case *drawn) {
    random_source *random = &drawn->random;
    const dlp_dtype dtype = random_chance(random, 40) ? DLP_FLOAT32 : drawn->dtype;
    const dlp_shape shape = random_shape(random, random_rank(random), drawn->elements / 4 + 1);
    const bool is_long = random_chance(random, 10);
    random_expression job = {{.shape = shape},
                             (int32_t)random_between(random, 1, is_long ? DLP_MAX_EXPRESSION_INPUTS : 3)};
    dlp_expression *e = &job.expression;
    host_array inputs[DLP_MAX_EXPRESSION_INPUTS];
    dlp_term usable[DLP_MAX_EXPRESSION_TERMS] = {0};
    int32_t count = 0;
    for (int32_t i = 0; i < job.input_count; i++) {
        inputs[i] = random_array(random, random_chance(random, 85) ? dtype : drawn->dtype,
                                 broadcastable(random, shape));
        const dlp_term input = dlp_term_cast(e, dlp_term_input(e, i), dtype);
        const dlp_op join = dtype == DLP_BOOL ? DLP_OP_XOR : DLP_OP_SUB;
        usable[count] = count > 0 ? dlp_term_binary(e, join, usable[count - 1], input) : input;
        count++;
    }
    for (int64_t left = random_between(random, 0, is_long ? 30 : 2);
         left > 0 && e->count + 4 <= DLP_MAX_EXPRESSION_TERMS; left--)
        add_random_term(random, e, dtype, shape.rank, usable, &count);
    if (random_chance(random, 20))
        dlp_term_cast(e, e->count - 1, (dlp_dtype)random_between(random, 0, DLP_DTYPE_COUNT - 1));
    compare_arrays(drawn->target, random, &(array_job){evaluate_random, &job, inputs, job.input_count},
                   (float_margin){0});
    free_arrays(inputs, job.input_count);
}

START_TEST(random_expressions) {
    for_some_random_cases(_i, "elementwise", 0.2, check_random_expression);
}
END_TEST

static dlp_status subtract(dlp_context *context, const dlp_tensor *inputs, const void *unused,
                           dlp_tensor *output) {
    (void)unused;
    return dlp_binary(context, &inputs[0], &inputs[1], DLP_OP_SUB, output);
}

static void check_subtraction(int32_t target, dlp_shape a, dlp_shape b) {
    random_source random = {2};
    forget_case();
    describe_case("%s - %s on %s", dlp_shape_print(a).text, dlp_shape_print(b).text, target_at(target)->name);
    host_array inputs[2] = {random_array(&random, DLP_FLOAT32, a)};
    inputs[1] = random_array(&random, DLP_FLOAT32, b);
    compare_arrays(target, NULL, &(array_job){subtract, NULL, inputs, 2}, (float_margin){0});
    free_arrays(inputs, 2);
}

START_TEST(values_per_channel) {
    static const int64_t channels[] = {2, 3, 15, 16, 17, 24, 63, 64, 255, 257, 1023, 1025};
    for (int32_t i = 0; i < COUNT_OF(channels); i++)
        check_subtraction(_i, DLP_SHAPE(2, 9000 / channels[i] + 9, channels[i]),
                          DLP_SHAPE(2, 1, channels[i]));
    for (int32_t i = 3; i < COUNT_OF(channels); i++)
        check_subtraction(_i, DLP_SHAPE(2, 37, channels[i]), DLP_SHAPE(37, 1));
}
END_TEST

typedef enum block_view {
    TRANSPOSED,
    HALVES_SWAPPED,
    ALTERNATE,
    BLOCK_VIEWS
} block_view;

/* The first input, seen in that way, less the second. */
static dlp_status subtract_from_view(dlp_context *context, const dlp_tensor *inputs, const void *kind,
                                     dlp_tensor *output) {
    dlp_tensor view = inputs[0];
    if (*(const block_view *)kind == TRANSPOSED) {
        EXPECT_OK(dlp_permute_view(inputs, &(dlp_permute_params){DLP_INTS(0, 2, 1)}, &view));
    } else if (*(const block_view *)kind == HALVES_SWAPPED) {
        EXPECT_OK(dlp_flip_view(inputs, &(dlp_flip_params){DLP_INTS(1)}, &view));
    } else {
        view.shape.dims[2] = (view.shape.dims[2] + 1) / 2;
        view.strides[2] *= 2;
    }
    return dlp_binary(context, &view, &inputs[1], DLP_OP_SUB, output);
}

/* The CPU has a way to load each of these views, and takes several small planes as one block. */
START_TEST(views_are_loaded_by_blocks) {
    static const dlp_dtype dtypes[] = {DLP_FLOAT32, DLP_FLOAT16, DLP_INT32, DLP_INT16, DLP_INT64};
    random_source random = {4};
    for (int32_t i = 0; i < 90; i++) {
        const block_view kind = (block_view)(i % BLOCK_VIEWS);
        const dlp_dtype dtype = dtypes[i % COUNT_OF(dtypes)];
        const int64_t planes = random_between(&random, 1, kind == HALVES_SWAPPED ? 99 : 5);
        const int64_t rows = kind == HALVES_SWAPPED ? 2 : random_between(&random, 3, 40);
        const int64_t columns = random_between(&random, 3, i % 2 ? 35 : 150);
        const dlp_shape stored = kind == TRANSPOSED  ? DLP_SHAPE(planes, columns, rows)
                                 : kind == ALTERNATE ? DLP_SHAPE(planes, rows, 2 * columns - 1)
                                                     : DLP_SHAPE(planes, rows, columns);
        host_array inputs[2] = {random_array(&random, dtype, stored)};
        inputs[1] = random_array(&random, dtype, DLP_SHAPE(planes, i % 4 ? rows : 1, columns));
        forget_case();
        describe_case("view %" PRId32, i);
        compare_arrays(_i, NULL, &(array_job){subtract_from_view, &kind, inputs, 2}, (float_margin){0});
        free_arrays(inputs, 2);
    }
}
END_TEST

/* The CPU shifts in place of a product with a power of 2, or a division by one. */
START_TEST(powers_of_two_shift) {
    static const dlp_dtype dtypes[] = {DLP_UINT8, DLP_UINT16, DLP_UINT32, DLP_UINT64};
    random_source random = {5};
    for (int32_t i = 0; i < 4 * COUNT_OF(dtypes); i++) {
        const dlp_dtype dtype = dtypes[i / 4];
        const int64_t bits = 8 * (int64_t)dlp_dtype_size(dtype);
        random_expression job = {.input_count = 2};
        dlp_expression *e = &job.expression;
        const dlp_term x = dlp_term_input(e, 0);
        const dlp_term any = dlp_term_input(e, 1);
        const dlp_term count =
            i % 4 == 0 ? any : dlp_term_binary(e, DLP_OP_MOD, any, dlp_term_integer(e, dtype, bits + 3));
        const dlp_term power = i % 4 == 3
                                   ? dlp_term_integer(e, dtype, INT64_C(1) << (bits - 2))
                                   : dlp_term_binary(e, DLP_OP_POW, dlp_term_integer(e, dtype, 2), count);
        dlp_term_binary(e, i % 4 == 1 ? DLP_OP_MUL : DLP_OP_DIV, x, power);
        host_array inputs[2] = {random_array(&random, dtype, DLP_SHAPE(611))};
        inputs[1] = random_array(&random, dtype, DLP_SHAPE(611));
        compare_arrays(_i, &random, &(array_job){evaluate_random, &job, inputs, 2}, (float_margin){0});
        free_arrays(inputs, 2);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, values_per_channel);
    add_target_test(tests, random_expressions);
    add_target_test(tests, in_place_updates_each_element_once);
    add_target_test(tests, empty_tensors_launch_nothing);
    /* These do not depend on the schedule, and each would compile programs, so OpenCL runs them in one. */
    for (dlp_backend backend = DLP_BACKEND_OPENCL; backend <= DLP_BACKEND_REFERENCE; backend++) {
        const target_range all = targets_of(backend);
        const int32_t first = backend == DLP_BACKEND_OPENCL && all.end > all.begin ? all.end - 1 : all.begin;
        tcase_add_loop_test(tests, broadcasts_and_works_in_place, first, all.end);
        tcase_add_loop_test(tests, new_constants_compile_nothing, first, all.end);
        tcase_add_loop_test(tests, indices_make_a_triangle, first, all.end);
        tcase_add_loop_test(tests, float16_stays_float32_until_a_cast, first, all.end);
        tcase_add_loop_test(tests, an_expression_has_the_bits_of_its_steps, first, all.end);
    }
    const target_range cpus = targets_of(DLP_BACKEND_CPU);
    tcase_add_loop_test(tests, views_are_loaded_by_blocks, cpus.begin, cpus.end);
    tcase_add_loop_test(tests, powers_of_two_shift, cpus.begin, cpus.end);
    tcase_add_test(tests, refuses_wrong_operands);
    tcase_add_test(tests, refuses_wrong_expressions);
}
