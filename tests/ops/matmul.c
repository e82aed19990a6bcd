#include "support/gemms.h"
#include "support/nearly.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

START_TEST(multiplies_matrices_and_vectors) {
    dlp_context *context = target_context(_i);
    dlp_tensor a = FLOAT_TENSOR(context, DLP_SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
    dlp_tensor x = FLOAT_TENSOR(context, DLP_SHAPE(3), 1, 0, -1);
    dlp_tensor y = {0};
    EXPECT_OK(dlp_matmul(context, &a, &a, &(dlp_matmul_params){.transpose_b = true}, &y));
    EXPECT_RESULT(&y, 14, 32, 32, 77);
    EXPECT_OK(dlp_matmul(context, &a, &x, &(dlp_matmul_params){0}, &y));
    EXPECT_SHAPE(y.shape, DLP_SHAPE(2));
    EXPECT_RESULT(&y, -2, -2);
    EXPECT_OK(dlp_matmul(context, &x, &x, &(dlp_matmul_params){0}, &y));
    EXPECT_SHAPE(y.shape, SCALAR_SHAPE);
    EXPECT_RESULT(&y, 2);
    dlp_tensor_release(&a);
    dlp_tensor_release(&x);
}
END_TEST

START_TEST(the_epilogue_runs_in_order_and_keeps_nan) {
    dlp_context *context = target_context(_i);
    dlp_tensor a = FLOAT_TENSOR(context, DLP_SHAPE(2, 1), 1, NAN);
    dlp_tensor b = FLOAT_TENSOR(context, DLP_SHAPE(1, 2), 3, -4);
    dlp_tensor bias = FLOAT_TENSOR(context, DLP_SHAPE(2), 1, 2);
    dlp_tensor c = FLOAT_TENSOR(context, SCALAR_SHAPE, -1);
    dlp_matmul_params params = {.epilogue = {.bias = &bias, .residual = &c, .activation.kind = DLP_RELU}};
    dlp_tensor y = {0};
    EXPECT_OK(dlp_matmul(context, &a, &b, &params, &y));
    EXPECT_RESULT(&y, 3, 0, NAN, NAN);
    params.epilogue.residual_last = params.scaled = true;
    params.alpha = 2;
    params.beta = 5;
    EXPECT_OK(dlp_matmul(context, &a, &b, &params, &y));
    EXPECT_RESULT(&y, 2, -5, NAN, NAN);
    dlp_tensor *const tensors[] = {&a, &b, &bias, &c};
    for (int32_t i = 0; i < COUNT_OF(tensors); i++)
        dlp_tensor_release(tensors[i]);
}
END_TEST

START_TEST(a_plan_keeps_packed_weights_alive) {
    dlp_context *context = target_context(_i);
    const int64_t before = dlp_context_stats(context).device_bytes;
    const dlp_matmul_params params = {0};
    dlp_tensor a = FLOAT_TENSOR(context, DLP_SHAPE(2), 1, 1);
    dlp_tensor b = FLOAT_TENSOR(context, DLP_SHAPE(2, 2), 1, 2, 3, 4);
    dlp_tensor y = {0};
    dlp_weights *packed = NULL;
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_matmul_pack(context, &b, &params, &packed));
    dlp_tensor_release(&b);
    ck_assert_int_eq(dlp_weights_bytes(packed), 128);
    EXPECT_OK(dlp_matmul_packed(context, &a, packed, &params, &y));
    EXPECT_OK(dlp_plan_end(context, &plan));
    dlp_weights_release(packed);
    EXPECT_OK(dlp_tensor_upload(&a, (float[]){10, 1}, 8));
    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_RESULT(&y, 13, 24);
    dlp_plan_release(plan);
    dlp_tensor_release(&a);
    ck_assert_int_eq(dlp_context_stats(context).device_bytes, before);
}
END_TEST

/* Positive values that are not eighths, so that rounding errors have every chance to add up. */
START_TEST(long_sums_are_accurate_and_repeatable) {
    enum {
        ROWS = 7,
        DEPTH = 20000
    };
    dlp_context *context = target_context(_i);
    float *values = (float *)allocate_bytes((int64_t)sizeof(float[ROWS][DEPTH]));
    random_source random = {1};
    for (int32_t i = 0; i < ROWS * DEPTH; i++)
        values[i] = (float)random_between(&random, 0, 999999) / 1e6F;
    dlp_tensor a = float_tensor(context, DLP_SHAPE(ROWS, DEPTH), values);
    dlp_tensor y = {0};
    float results[2][ROWS * ROWS];
    for (int32_t run = 0; run < 2; run++) {
        EXPECT_OK(dlp_matmul(context, &a, &a, &(dlp_matmul_params){.transpose_b = true}, &y));
        EXPECT_OK(dlp_tensor_download(&y, results[run], sizeof results[run]));
    }
    for (int32_t i = 0; i < ROWS * ROWS; i++) {
        double sum = 0;
        for (int32_t k = 0; k < DEPTH; k++)
            sum += (double)values[i / ROWS * DEPTH + k] * values[i % ROWS * DEPTH + k];
        /* A random walk of DEPTH roundings. */
        EXPECT(fabs(results[0][i] - sum) <= sqrt(DEPTH) * 0x1p-23 * sum, "%.9g is not %.9g", results[0][i],
               sum);
        EXPECT(results[0][i] == results[1][i], "element %" PRId32 " changed between runs", i);
    }
    free(values);
    dlp_tensor_release(&a);
    dlp_tensor_release(&y);
}
END_TEST

START_TEST(multiply_adds_count_their_work) {
    dlp_context *context = target_context(_i);
    double once = 0;
    double thrice = 0;
    EXPECT_OK(dlp_multiply_adds(context, 1, &once));
    EXPECT_OK(dlp_multiply_adds(context, 3, &thrice));
    EXPECT(once > 0 && thrice == 3 * once, "1 round has %g operations, and 3 have %g", once, thrice);
    EXPECT_INVALID(dlp_multiply_adds(context, 0, &once), "multiply_adds", "rounds 0");
}
END_TEST

static dlp_status validate(dlp_shape a, dlp_shape b) {
    return dlp_matmul_shape(a, b, &(dlp_matmul_params){0}, &(dlp_shape){0});
}

static dlp_status with_epilogue(const dlp_tensor *a, dlp_epilogue epilogue, dlp_tensor output) {
    return dlp_matmul(reference_context(), a, a, &(dlp_matmul_params){.epilogue = epilogue}, &output);
}

START_TEST(refusals_show_both_operands) {
    EXPECT_INVALID(validate(DLP_SHAPE(2, 3), DLP_SHAPE(4, 5)), "matmul", "(2,3)", "(4,5)");
    EXPECT_INVALID(validate(DLP_SHAPE(2, 1, 1), DLP_SHAPE(3, 1, 1)), "(2,1,1)", "(3,1,1)", "broadcast");
    EXPECT_INVALID(validate(DLP_SHAPE(2), SCALAR_SHAPE), "b", "rank 0");
    EXPECT_INVALID(validate(DLP_SHAPE(INT64_MAX, 1), DLP_SHAPE(1, 2)), "overflow");

    dlp_context *context = reference_context();
    const dlp_matmul_params plain = {0};
    dlp_tensor a = FLOAT_TENSOR(context, DLP_SHAPE(2, 2), 1, 2, 3, 4);
    dlp_tensor three = FLOAT_TENSOR(context, DLP_SHAPE(3), 1, 2, 3);
    dlp_tensor other = a;
    dlp_tensor y = {0};
    other.dtype = DLP_FLOAT16;
    EXPECT_INVALID(dlp_matmul(context, &other, &a, &plain, &y), "float32(2,2)", "float16(2,2)");
    EXPECT_INVALID(with_epilogue(&a, (dlp_epilogue){.residual = &other}, y), "residual", "float16",
                   "float32");
    other.dtype = DLP_INT16;
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_matmul(context, &other, &other, &plain, &y), "int16");
    EXPECT_INVALID(with_epilogue(&a, (dlp_epilogue){.bias = &three}, y), "bias", "(3)", "2 values");
    EXPECT_INVALID(with_epilogue(&a, (dlp_epilogue){.residual = &three}, y), "residual", "(3)", "(2,2)");
    EXPECT_INVALID(with_epilogue(&a, (dlp_epilogue){.slopes = &a}, y), "slopes", "DLP_LEAKY_RELU");
    EXPECT_INVALID(with_epilogue(&a, (dlp_epilogue){.activation.kind = 99}, y), "activation 99");
    EXPECT_INVALID(with_epilogue(&a, (dlp_epilogue){0}, a), "overlaps the input");

    dlp_weights *packed = NULL;
    EXPECT_OK(dlp_matmul_pack(context, &a, &(dlp_matmul_params){.transpose_b = true}, &packed));
    EXPECT_INVALID(dlp_matmul_packed(context, &a, packed, &plain, &y), "transpose_b true");
    EXPECT_INVALID(dlp_conv_packed(context, &a, packed, &(dlp_conv_params){0}, &y), "for a matrix product");
    EXPECT_INVALID(dlp_matmul_packed(context, &a, NULL, &plain, &y), "weights is NULL");
    dlp_context *second = new_context(0);
    EXPECT_INVALID(dlp_matmul_packed(second, &a, packed, &plain, &y), "another context");
    ck_assert_ptr_null(y.buffer);
    dlp_context_release(second);
    dlp_weights_release(packed);
    dlp_tensor_release(&a);
    dlp_tensor_release(&three);
}
END_TEST

static void check_recorded(int32_t target, const char *line) {
    const dlp_ints quarters = recorded_ints(line, "quarters");
    const dlp_matmul_params params = {.transpose_a = recorded_ints(line, "transpose_a").values[0],
                                      .transpose_b = recorded_ints(line, "transpose_b").values[0],
                                      .scaled = quarters.count > 0,
                                      .alpha = (float)quarters.values[0] / 4,
                                      .beta = (float)quarters.values[1] / 4};
    gemm_test test = {.matmul = &params,
                      .packed = keeps_to_few_programs(target) || strlen(line) % 2,
                      .shapes = {recorded_dims(line, "a"),
                                 recorded_dims(line, "b"), [TEST_RESIDUAL] = recorded_dims(line, "c")},
                      .has[TEST_RESIDUAL] = params.scaled};
    const int64_t checksum = gemm_checksum(target, &test);
    EXPECT_SHAPE(test.shapes[TEST_OUTPUT], recorded_dims(line, "shape"));
    EXPECT(checksum == recorded_ints(line, "checksum").values[0], "the checksum is %" PRId64, checksum);
}

START_TEST(recorded_cases) {
    for_each_recorded_gemm(_i, "matmul.txt", check_recorded);
}
END_TEST

static dlp_shape draw_operand(random_source *random, const dlp_shape *batch, int64_t rows, int64_t columns,
                              bool transposed) {
    dlp_shape shape = {0};
    for (int32_t axis = random_chance(random, 70) ? 0 : batch->rank / 2; axis < batch->rank; axis++)
        shape.dims[shape.rank++] = random_chance(random, 70) ? batch->dims[axis] : 1;
    shape.dims[shape.rank++] = transposed ? columns : rows;
    shape.dims[shape.rank++] = transposed ? rows : columns;
    return shape;
}

static void check_random(random_case *drawn) {
    random_source *random = &drawn->random;
    int64_t work = 8 * drawn->elements * dlp_dtype_size(drawn->dtype);
    dlp_shape batch = {.rank = random_chance(random, 50) ? 0 : (int32_t)random_between(random, 1, 6)};
    for (int32_t axis = 0; axis < batch.rank; axis++)
        work /= batch.dims[axis] = random_between(random, 1, batch.rank > 2 ? 2 : 5);
    /* Any of M, K and N may come first, and so be long enough for several blocks. */
    int64_t sizes[3];
    for (int64_t i = 0, first = random_between(random, 0, 2); i < 3; i++) {
        const int64_t limit = random_chance(random, 15)             ? 4
                              : i == 0 && random_chance(random, 50) ? 1100
                                                                    : 140;
        work /= sizes[(first + i) % 3] = random_length(random, work < limit ? work + 1 : limit);
    }
    if (random_chance(random, 3))
        sizes[random_between(random, 0, 2)] = 0;
    dlp_matmul_params params = {.transpose_a = random_chance(random, 20)};
    params.transpose_b = random_chance(random, 40);
    params.scaled = random_chance(random, 15);
    params.half_arithmetic = target_at(drawn->target)->backend == DLP_BACKEND_CPU;
    params.alpha = 0.5F;
    params.beta = -2;
    describe_case("transposes %d and %d, scaled %d", params.transpose_a, params.transpose_b, params.scaled);
    gemm_test test = {.matmul = &params};
    dlp_shape *a = &test.shapes[TEST_INPUT];
    dlp_shape *b = &test.shapes[TEST_WEIGHTS];
    *a = draw_operand(random, &batch, sizes[0], sizes[1], params.transpose_a);
    *b = draw_operand(random, &batch, sizes[1], sizes[2], params.transpose_b);
    if (random_chance(random, 15))
        *(random_chance(random, 50) ? a : b) = DLP_SHAPE(sizes[1]);
    dlp_shape output;
    EXPECT_OK(dlp_matmul_shape(*a, *b, &params, &output));
    compare_random_gemm(drawn, &test, &params.epilogue, b->rank > 1 ? output.rank - 1 : -1);
}

START_TEST(random_cases) {
    for_each_random_case(_i, "matmul", check_random);
}
END_TEST

/* A decoder's layers: one row against a whole matrix. */
static void check_one_row(random_case *drawn) {
    dlp_matmul_params params = {.transpose_b = random_chance(&drawn->random, 30)};
    const int64_t channels = random_between(&drawn->random, 16, 1100);
    const int64_t columns = random_between(&drawn->random, 1, 20000 / channels);
    gemm_test test = {.matmul = &params,
                      .shapes = {DLP_SHAPE(1, channels), params.transpose_b ? DLP_SHAPE(columns, channels)
                                                                            : DLP_SHAPE(channels, columns)}};
    compare_random_gemm(drawn, &test, &params.epilogue, 1);
}

START_TEST(random_rows) {
    for_each_random_case(_i, "matmul of one row", check_one_row);
}
END_TEST

/* Small matrices, which are tall or many, and small results of long sums. */
static void check_thin(random_case *drawn) {
    random_source *random = &drawn->random;
    const bool is_deep = random_chance(random, 20);
    const int64_t side = random_chance(random, 50) ? 4 : random_chance(random, 70) || is_deep ? 16 : 40;
    const int64_t channels = is_deep ? random_between(random, 2048, 7000) : random_between(random, 1, side);
    const int64_t columns = random_between(random, 1, side);
    const int64_t most = is_deep ? 6 : 1 + drawn->elements / (channels * columns);
    const int64_t rows = random_between(random, 1, is_deep || random_chance(random, 40) ? most : side);
    const int64_t matrices = is_deep ? 1 : random_between(random, 1, 1 + most / rows);
    dlp_matmul_params params = {.transpose_b = random_chance(random, 20), .alpha = 0.5F, .beta = -2};
    params.scaled = random_chance(random, 15);
    gemm_test test = {.matmul = &params,
                      .shapes = {DLP_SHAPE(matrices, rows, channels),
                                 params.transpose_b ? DLP_SHAPE(matrices, columns, channels)
                                                    : DLP_SHAPE(matrices, channels, columns)}};
    compare_random_gemm(drawn, &test, &params.epilogue, 2);
}

START_TEST(random_thin_products) {
    for_some_random_cases(_i, "thin matmul", 0.5, check_thin);
}
END_TEST

/* Channels go in pairs, and what fills the last pair must not meet an infinity. */
START_TEST(an_odd_last_channel_keeps_its_infinities) {
    dlp_context *context = target_context(_i);
    dlp_tensor a =
        FLOAT_TENSOR(context, DLP_SHAPE(3, 5), 1, 1, 1, 1, INFINITY, INFINITY, 1, 1, 1, 1, 1, 2, 3, 4, 5);
    dlp_tensor b = FLOAT_TENSOR(context, DLP_SHAPE(5, 2), 1, 1, 1, 1, 1, 1, 1, 1, 1, INFINITY);
    dlp_tensor y = {0};
    EXPECT_OK(dlp_matmul(context, &a, &b, &(dlp_matmul_params){0}, &y));
    EXPECT_RESULT(&y, INFINITY, INFINITY, INFINITY, INFINITY, 15, INFINITY);
    dlp_tensor_release(&a);
    dlp_tensor_release(&b);
}
END_TEST

/* A matrix by a few vectors, on either side of it. */
static void check_few_vectors(random_case *drawn) {
    random_source *random = &drawn->random;
    const int64_t few = random_between(random, 1, 4);
    const int64_t channels = 16 * few - 1 + random_length(random, 300);
    const int64_t many = 16 + random_between(random, 0, drawn->elements / channels);
    const int64_t matrices = random_between(random, 1, 2);
    dlp_matmul_params params = {.transpose_b = random_chance(random, 50)};
    gemm_test test = {.matmul = &params,
                      .shapes = {DLP_SHAPE(matrices, params.transpose_b ? few : many, channels),
                                 params.transpose_b ? DLP_SHAPE(matrices, many, channels)
                                                    : DLP_SHAPE(matrices, channels, few)}};
    compare_random_gemm(drawn, &test, &params.epilogue, 2);
}

START_TEST(random_products_with_few_vectors) {
    for_some_random_cases(_i, "matmul of few vectors", 0.25, check_few_vectors);
}
END_TEST

static void expect_loop(dlp_context *context, dlp_shape a_shape, dlp_shape b_shape, const char *loop) {
    static const float zeros[4096];
    dlp_tensor a = float_tensor(context, a_shape, zeros);
    dlp_tensor b = float_tensor(context, b_shape, zeros);
    dlp_tensor y = {0};
    EXPECT_OK(dlp_matmul(context, &a, &b, &(dlp_matmul_params){0}, &y));
    const char *name = dlp_context_stats(context).last_kernel;
    EXPECT(strstr(name, loop), "%s ran, not %s", name, loop);
    dlp_tensor_release(&a);
    dlp_tensor_release(&b);
    dlp_tensor_release(&y);
}

START_TEST(each_thin_product_takes_its_own_loop) {
    expect_loop(target_context(_i), DLP_SHAPE(100, 3), DLP_SHAPE(3, 3), "small");
    expect_loop(target_context(_i), DLP_SHAPE(100, 5), DLP_SHAPE(5, 2), "small");
    expect_loop(target_context(_i), DLP_SHAPE(50, 4, 4), DLP_SHAPE(50, 4, 4), "small");
    expect_loop(target_context(_i), DLP_SHAPE(2, 2048), DLP_SHAPE(2048, 2), "deep");
    expect_loop(target_context(_i), DLP_SHAPE(2, 1, 32), DLP_SHAPE(2, 32, 40), "row");
    expect_loop(target_context(_i), DLP_SHAPE(40, 33), DLP_SHAPE(33, 2), "dots");
}
END_TEST

/* Multiplies eighths, whose sums are exact in any order, and returns the launches that it took. */
static int64_t multiply_eighths(dlp_context *context, dlp_shape a_shape, dlp_shape b_shape, dlp_tensor *y) {
    static float eighths[1 << 15];
    random_source random = {1};
    for (int32_t i = 0; i < COUNT_OF(eighths); i++)
        eighths[i] = (float)random_between(&random, -8, 8) / 8;
    dlp_tensor a = float_tensor(context, a_shape, eighths);
    dlp_tensor b = float_tensor(context, b_shape, eighths + 5);
    dlp_tensor bias = float_tensor(context, DLP_SHAPE(b_shape.dims[b_shape.rank - 1]), eighths + 9);
    const dlp_matmul_params params = {.scaled = true,
                                      .alpha = 0.5F,
                                      .beta = -2,
                                      .epilogue = {.bias = &bias, .activation = {DLP_LEAKY_RELU, 0.25F, 0}}};
    const int64_t before = dlp_context_stats(context).launches;
    EXPECT_OK(dlp_matmul(context, &a, &b, &params, y));
    dlp_tensor_release(&a);
    dlp_tensor_release(&b);
    dlp_tensor_release(&bias);
    return dlp_context_stats(context).launches - before;
}

/* A GPU cuts the first into parts, and stacks the batches of the second in its work-groups. */
START_TEST(thin_products_fill_a_gpu) {
    const dlp_shape shapes[][2] = {{DLP_SHAPE(3, 9001), DLP_SHAPE(9001, 3)},
                                   {DLP_SHAPE(101, 7, 3), DLP_SHAPE(101, 3, 5)}};
    for (int32_t i = 0; i < COUNT_OF(shapes); i++) {
        dlp_tensor wanted = {0};
        dlp_tensor y = {0};
        float values[101 * 7 * 5];
        multiply_eighths(reference_context(), shapes[i][0], shapes[i][1], &wanted);
        EXPECT_OK(dlp_tensor_download(&wanted, values, dlp_tensor_bytes(&wanted)));
        const int64_t launches = multiply_eighths(target_context(_i), shapes[i][0], shapes[i][1], &y);
        if (has_gpu_schedule(_i))
            ck_assert_int_eq(launches, i == 0 ? 3 : 1);
        expect_result(HERE, &y, values, (int32_t)dlp_shape_total_size(wanted.shape));
        dlp_tensor_release(&wanted);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, multiplies_matrices_and_vectors);
    add_target_test(tests, the_epilogue_runs_in_order_and_keeps_nan);
    add_target_test(tests, a_plan_keeps_packed_weights_alive);
    add_target_test(tests, long_sums_are_accurate_and_repeatable);
    add_backend_test(tests, multiply_adds_count_their_work, DLP_BACKEND_CPU);
    tcase_add_test(tests, refusals_show_both_operands);
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
    add_sampled_test(tests, thin_products_fill_a_gpu, "mobile");
    add_backend_test(tests, random_rows, DLP_BACKEND_CPU);
    add_backend_test(tests, random_thin_products, DLP_BACKEND_CPU);
    add_backend_test(tests, an_odd_last_channel_keeps_its_infinities, DLP_BACKEND_CPU);
    add_backend_test(tests, random_products_with_few_vectors, DLP_BACKEND_CPU);
    add_backend_test(tests, each_thin_product_takes_its_own_loop, DLP_BACKEND_CPU);
}
