#include "support/host_array.h"
#include "support/nearly.h"
#include "support/suite.h"

static const dlp_matmul_params plain = {0};

static dlp_status run(dlp_context *context, const dlp_tensor *inputs, const void *params,
                      dlp_tensor *output) {
    return dlp_matmul(context, &inputs[0], &inputs[1], params, output);
}

START_TEST(a_batch_of_one_is_shared_and_integers_wrap) {
    dlp_context *context = target_context(_i);
    dlp_tensor a = tensor_of(context, DLP_INT32, DLP_SHAPE(2, 1, 2), NUMBERS(1, -2, 1 << 30, 0));
    dlp_tensor b = tensor_of(context, DLP_INT32, DLP_SHAPE(1, 2, 2), NUMBERS(3, 4, 5, 6));
    dlp_tensor output = {0};
    EXPECT_OK(dlp_matmul(context, &a, &b, &plain, &output));
    EXPECT_NUMBERS(&output, -7, -8, -(1 << 30), 0);
    dlp_tensor_release(&a);
    dlp_tensor_release(&b);
}
END_TEST

START_TEST(mistakes_are_named) {
    dlp_context *context = reference_context();
    dlp_tensor floats = tensor_of(context, DLP_FLOAT32, DLP_SHAPE(1, 1), NUMBERS(1));
    dlp_tensor x = tensor_of(context, DLP_FLOAT64, DLP_SHAPE(1, 1), NUMBERS(1));
    dlp_tensor y = {0};
    EXPECT_INVALID(dlp_matmul(context, &floats, &x, &plain, &y), "a is float32", "b is float64");
    EXPECT_INVALID(dlp_matmul(context, &x, &floats, &plain, &y), "float64", "float32");
    EXPECT_INVALID(dlp_matmul(context, NULL, &x, &plain, &y), "a", "NULL");
    EXPECT_INVALID(dlp_matmul(context, &x, &x, &plain, NULL), "output", "NULL");
    EXPECT_INVALID(dlp_matmul(context, &x, &x, &plain, &x), "overlaps the operand a");
    const struct {
        dlp_matmul_params params;
        const char *name;
    } refused[] = {{{.scaled = true}, "alpha"},
                   {{.epilogue.bias = &x}, "bias"},
                   {{.epilogue.residual = &x}, "residual"},
                   {{.epilogue.slopes = &x}, "slopes"},
                   {{.epilogue.activation.kind = DLP_RELU}, "activation"}};
    for (int32_t i = 0; i < COUNT_OF(refused); i++)
        EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_matmul(context, &x, &x, &refused[i].params, &y), "float64",
                       refused[i].name);
    dlp_weights *packed = NULL;
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_matmul_pack(context, &x, &plain, &packed), "float64");
    dlp_tensor_release(&floats);
    dlp_tensor_release(&x);
}
END_TEST

/* A vector, or matrices with leading axes that broadcast to `batch`. */
static dlp_shape operand_shape(random_source *random, dlp_shape batch, int64_t depth, bool sums_last) {
    if (random_chance(random, 20))
        return DLP_SHAPE(depth);
    dlp_shape shape = {0};
    for (int64_t axis = random_between(random, 0, batch.rank); axis < batch.rank; axis++)
        shape.dims[shape.rank++] = random_chance(random, 35) ? 1 : batch.dims[axis];
    const int64_t kept = random_between(random, 1, 4);
    shape.dims[shape.rank++] = sums_last ? kept : depth;
    shape.dims[shape.rank++] = sums_last ? depth : kept;
    return shape;
}

/* Small integers are exact in float32, whose product finds its operands by other code. */
static void check_shapes(random_case *drawn) {
    random_source *random = &drawn->random;
    const dlp_matmul_params params = {.transpose_a = random_chance(random, 50),
                                      .transpose_b = random_chance(random, 50)};
    const dlp_shape batch = DLP_SHAPE(2, random_chance(random, 10) ? 0 : 3, 2);
    const int64_t depth = random_chance(random, 10) ? 0 : random_between(random, 1, 4);
    double values[2 * 3 * 2 * 4 * 4];
    dlp_context *const contexts[] = {reference_context(), target_context(drawn->target)};
    dlp_tensor inputs[2][2];
    for (int32_t i = 0; i < 2; i++) {
        const dlp_shape shape =
            operand_shape(random, batch, depth, i ? params.transpose_b : !params.transpose_a);
        for (int32_t k = 0; k < COUNT_OF(values); k++)
            values[k] = (double)random_between(random, -9, 9);
        inputs[0][i] = tensor_of(contexts[0], DLP_FLOAT32, shape, values);
        inputs[1][i] = tensor_of(contexts[1], DLP_INT32, shape, values);
    }
    dlp_tensor outputs[2] = {0};
    for (int32_t i = 0; i < 2; i++) {
        EXPECT_OK(run(contexts[i], inputs[i], &params, &outputs[i]));
        dlp_tensor_release(&inputs[i][0]);
        dlp_tensor_release(&inputs[i][1]);
    }
    ck_assert(dlp_shape_equal(outputs[0].shape, outputs[1].shape));
    float wanted[COUNT_OF(values)];
    EXPECT_OK(dlp_tensor_download(&outputs[0], wanted, dlp_tensor_bytes(&outputs[0])));
    const int64_t count = dlp_shape_total_size(outputs[0].shape);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)wanted[i];
    expect_numbers(HERE, &outputs[1], values, count, (tolerance){0});
    dlp_tensor_release(&outputs[0]);
}

START_TEST(vectors_transposes_and_batches_are_as_for_floats) {
    for_sampled_cases(_i, "wide_shapes", check_shapes);
}
END_TEST

/* Finite, since one NaN would hide a whole row. */
static host_array random_operand(random_source *random, dlp_dtype dtype, dlp_shape shape) {
    const host_array array = random_array(random, dtype, shape);
    for (int64_t i = 0; dtype == DLP_FLOAT64 && i < dlp_shape_total_size(shape); i++)
        ((double *)array.data)[i] = (double)random_between(random, -999, 999) / 999;
    return array;
}

/* One of the three sizes is sometimes longer than a block. */
static void check_random(random_case *drawn) {
    static const dlp_dtype dtypes[] = {DLP_FLOAT64, DLP_FLOAT64, DLP_INT32,
                                       DLP_UINT32,  DLP_INT64,   DLP_UINT64};
    random_source *random = &drawn->random;
    const dlp_device_info *device = dlp_context_device(target_context(drawn->target));
    const dlp_dtype wanted = RANDOM_PICK(random, dtypes);
    const dlp_dtype dtype = wanted == DLP_FLOAT64 && !device->has_float64 ? DLP_INT32 : wanted;
    int64_t sizes[3];
    for (int32_t i = 0; i < 3; i++)
        sizes[i] = random_between(random, 0, random_chance(random, 40) ? 5 : 30);
    const int64_t longest = random_between(random, 0, 7);
    if (longest < 3)
        sizes[longest] = random_between(random, 250, 530);
    describe_ints("M, K, N", sizes, 3);
    const int64_t batch = random_between(random, 1, 3);
    host_array inputs[2];
    for (int32_t i = 0; i < 2; i++) {
        const int64_t own_batch = random_chance(random, 30) ? 1 : batch;
        inputs[i] = random_operand(random, dtype, DLP_SHAPE(own_batch, sizes[i], sizes[i + 1]));
    }
    compare_arrays(drawn->target, draws_everything(drawn) ? random : NULL,
                   &(array_job){run, &plain, inputs, 2}, (float_margin){0});
    free_arrays(inputs, 2);
}

START_TEST(random_views_match_the_reference_exactly) {
    for_sampled_cases(_i, "wide_matmul", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, a_batch_of_one_is_shared_and_integers_wrap);
    tcase_add_test(tests, mistakes_are_named);
    add_target_test(tests, vectors_transposes_and_batches_are_as_for_floats);
    add_target_test(tests, random_views_match_the_reference_exactly);
}
