#include "support/gemms.h"
#include "support/host_array.h"
#include "support/nearly.h"
#include "support/suite.h"

#include <math.h>

enum {
    TABLE,
    INDICES,
    WEIGHTS,
    INPUTS
};

static dlp_status run(dlp_context *context, const dlp_tensor *inputs, const void *params,
                      dlp_tensor *output) {
    (void)params;
    return dlp_gather_sum(context, &inputs[TABLE], &inputs[INDICES], &inputs[WEIGHTS], output);
}

/* Three sums of two terms each, from a table of three rows. */
static void make_example(dlp_context *context, dlp_tensor inputs[INPUTS]) {
    inputs[TABLE] = FLOAT_TENSOR(context, DLP_SHAPE(1, 3, 2), 1, 2, 10, 20, 100, 200);
    inputs[INDICES] = tensor_of(context, DLP_INT32, DLP_SHAPE(1, 2, 3), NUMBERS(0, 2, -1, 1, 3, INT32_MIN));
    inputs[WEIGHTS] = FLOAT_TENSOR(context, DLP_SHAPE(1, 2, 3), 0.5F, -1, NAN, 2, INFINITY, 1);
}

static void release_example(dlp_tensor inputs[INPUTS]) {
    for (int32_t i = 0; i < INPUTS; i++)
        dlp_tensor_release(&inputs[i]);
}

START_TEST(an_index_out_of_range_adds_nothing) {
    dlp_tensor inputs[INPUTS];
    dlp_tensor output = {0};
    make_example(target_context(_i), inputs);
    EXPECT_OK(run(target_context(_i), inputs, NULL, &output));
    EXPECT_SHAPE(output.shape, DLP_SHAPE(1, 3, 2));
    EXPECT_RESULT(&output, 20.5F, 41, -100, -200, 0, 0);
    release_example(inputs);
}
END_TEST

START_TEST(mistakes_are_named) {
    dlp_shape shape;
    const int64_t huge = INT64_C(1) << 40;
    EXPECT_INVALID(dlp_gather_sum_shape(DLP_SHAPE(3, 2), DLP_SHAPE(3, 2, 3), &shape), "(B, R, C)");
    EXPECT_INVALID(dlp_gather_sum_shape(DLP_SHAPE(1, 3, 2), DLP_SHAPE(2, 2, 3), &shape), "(2,2,3)");
    EXPECT_INVALID(dlp_gather_sum_shape(DLP_SHAPE(1, 1, huge), DLP_SHAPE(1, 1, huge), &shape), "gather_sum");
    dlp_context *context = reference_context();
    dlp_tensor in[INPUTS];
    dlp_tensor output = {0};
    make_example(context, in);
    EXPECT_INVALID(dlp_gather_sum(context, &in[TABLE], &in[INDICES], NULL, &output), "weights");
    EXPECT_INVALID(dlp_gather_sum(context, &in[TABLE], &in[WEIGHTS], &in[WEIGHTS], &output), "indices",
                   "int32");
    EXPECT_INVALID(dlp_gather_sum(context, &in[TABLE], &in[INDICES], &in[TABLE], &output), "weights",
                   "(1,2,3)");
    EXPECT_INVALID(run(context, in, NULL, &in[TABLE]), "overlaps the table");
    ck_assert(!output.buffer);
    release_example(in);
}
END_TEST

/* Of eighths, whose sums are exact in any order. */
static host_array random_eighths(random_source *random, dlp_shape shape) {
    const host_array array = new_array(DLP_FLOAT32, shape);
    for (int64_t i = 0; i < dlp_shape_total_size(shape); i++)
        ((float *)array.data)[i] = (float)random_between(random, -80, 80) / 8;
    return array;
}

static void check_random(random_case *drawn) {
    static const int64_t channel_counts[] = {0, 1, 2, 3, 4, 6, 8, 13, 16, 32, 37, 64, 100, 260};
    random_source *random = &drawn->random;
    const int64_t batch = random_between(random, 1, 3);
    const int64_t rows = random_between(random, 0, 20);
    const dlp_shape terms = DLP_SHAPE(batch, random_between(random, 0, 9), random_length(random, 60));
    host_array inputs[] = {
        random_eighths(random, DLP_SHAPE(batch, rows, RANDOM_PICK(random, channel_counts))),
        random_array(random, DLP_INT32, terms), random_eighths(random, terms)};
    for (int64_t i = 0; i < dlp_shape_total_size(terms); i++)
        if (random_chance(random, 80))
            ((int32_t *)inputs[INDICES].data)[i] = (int32_t)random_between(random, -1, rows);
    compare_arrays(drawn->target, draws_everything(drawn) && random_chance(random, 70) ? random : NULL,
                   &(array_job){run, NULL, inputs, INPUTS}, (float_margin){0});
    free_arrays(inputs, INPUTS);
}

START_TEST(random_views_match_the_reference) {
    for_sampled_cases(_i, "gather sum", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, an_index_out_of_range_adds_nothing);
    tcase_add_test(tests, mistakes_are_named);
    add_target_test(tests, random_views_match_the_reference);
}
