#include "support/compare.h"
#include "support/gemms.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

typedef struct example {
    dlp_context *context;
    dlp_tensor query, key, value, mask, output;
} example;

/* Every score is 0, so a query gets the mean of the values that it sees. */
static example three_equal_keys(int32_t target) {
    dlp_context *context = target_context(target);
    return (example){context, .query = FLOAT_TENSOR(context, DLP_SHAPE(2, 2), 1, 0, 2, 0),
                     FLOAT_TENSOR(context, DLP_SHAPE(3, 2), 0, 1, 0, 2, 0, 3),
                     FLOAT_TENSOR(context, DLP_SHAPE(3, 1), 2, 6, 16)};
}

static dlp_status attend(example *on, dlp_attention_params params) {
    return dlp_attention(on->context, &on->query, &on->key, &on->value, &params, &on->output);
}

static void expect_outputs(example *on, dlp_attention_params params, const float *wanted, int32_t count) {
    float got[8];
    EXPECT_OK(attend(on, params));
    ck_assert_int_eq(dlp_shape_total_size(on->output.shape), count);
    EXPECT_OK(dlp_tensor_download(&on->output, got, count * (int64_t)sizeof *got));
    for (int32_t i = 0; i < count; i++)
        EXPECT(isnan(wanted[i]) ? isnan(got[i]) : fabsf(got[i] - wanted[i]) <= 1e-5F,
               "element %" PRId32 " is %g, not %g", i, got[i], wanted[i]);
}

#define EXPECT_OUTPUTS(on, params, ...)                                                                      \
    expect_outputs(on, params, (const float[]){__VA_ARGS__}, COUNT_OF(((const float[]){__VA_ARGS__})))
#define PARAMS(...) ((dlp_attention_params){__VA_ARGS__})

static void release_example(example *on) {
    dlp_tensor *const tensors[] = {&on->query, &on->key, &on->value, &on->mask, &on->output};
    for (int32_t i = 0; i < COUNT_OF(tensors); i++)
        dlp_tensor_release(tensors[i]);
}

START_TEST(scores_are_scaled_by_the_root_of_the_depth) {
    dlp_context *context = target_context(_i);
    const float ln3 = logf(3);
    example on = {context, .query = FLOAT_TENSOR(context, DLP_SHAPE(1, 4), 2, 0, 0, 0),
                  FLOAT_TENSOR(context, DLP_SHAPE(2, 4), ln3, 0, 0, 0, 0, 5, 0, 0),
                  FLOAT_TENSOR(context, DLP_SHAPE(2, 2), 1, 0, 0, 1)};
    EXPECT_OUTPUTS(&on, PARAMS(0), 0.75F, 0.25F);
    EXPECT_OUTPUTS(&on, PARAMS(.scale = -1), 0.1F, 0.9F);
    EXPECT_OUTPUTS(&on, PARAMS(.scale = 1e30), 1, 0);
    release_example(&on);
}
END_TEST

START_TEST(a_causal_query_sees_the_past_and_itself) {
    example on = three_equal_keys(_i);
    EXPECT_OUTPUTS(&on, PARAMS(0), 8, 8);
    EXPECT_OUTPUTS(&on, PARAMS(.causal = true, .past = 1), 4, 8);
    EXPECT_OUTPUTS(&on, PARAMS(.causal = true, .past = INT64_MAX), 8, 8);
    EXPECT_OUTPUTS(&on, PARAMS(.causal = true, .past = -1), 0, 2);
    EXPECT_OUTPUTS(&on, PARAMS(.causal = true, .past = INT64_MIN), 0, 0);
    EXPECT_OK(dlp_tensor_upload(&on.value, (float[]){2, 6, NAN}, 12));
    EXPECT_OUTPUTS(&on, PARAMS(.causal = true), 2, 4);
    release_example(&on);
}
END_TEST

START_TEST(a_mask_hides_or_weighs_keys) {
    example on = three_equal_keys(_i);
    EXPECT_OK(
        dlp_tensor_create(on.context, DLP_BOOL, DLP_SHAPE(2, 3), (uint8_t[]){1, 0, 1, 0, 0, 0}, &on.mask));
    EXPECT_OUTPUTS(&on, PARAMS(.mask = &on.mask), 9, 0);
    EXPECT_OUTPUTS(&on, PARAMS(.mask = &on.mask, .nan_if_all_hidden = true), 9, NAN);
    dlp_tensor_release(&on.mask);
    const float lowest = -0x1.fffffep127F;
    on.mask = FLOAT_TENSOR(on.context, DLP_SHAPE(2, 3), logf(3), 0, -INFINITY, lowest, lowest, lowest);
    EXPECT_OUTPUTS(&on, PARAMS(.mask = &on.mask), 3, 8);
    EXPECT_OK(dlp_tensor_upload(&on.mask, (float[]){NAN, 0, 0, 0, INFINITY, 0}, 24));
    EXPECT_OUTPUTS(&on, PARAMS(.mask = &on.mask), NAN, NAN);
    release_example(&on);
}
END_TEST

START_TEST(neighbouring_heads_share_a_key) {
    dlp_context *context = target_context(_i);
    example on = {context, .query = FLOAT_TENSOR(context, DLP_SHAPE(4, 1, 1), 50, -50, -50, 50),
                  FLOAT_TENSOR(context, DLP_SHAPE(2, 2, 1), 1, 0, 0, 1),
                  FLOAT_TENSOR(context, DLP_SHAPE(2, 2, 1), 1, 2, 3, 4)};
    EXPECT_OUTPUTS(&on, PARAMS(0), 1, 2, 3, 4);
    EXPECT_OUTPUTS(&on, PARAMS(.causal = true), 1, 1, 3, 3);
    release_example(&on);
}
END_TEST

START_TEST(many_tokens_need_no_workspace) {
    dlp_context *context = new_context(_i);
    float *zeros = calloc(4096, sizeof *zeros);
    example on = {context, .query = float_tensor(context, DLP_SHAPE(4096, 1), zeros)};
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_attention(context, &on.query, &on.query, &on.query, &PARAMS(0), &on.output));
    EXPECT_OK(dlp_plan_end(context, &plan));
    ck_assert_int_le(dlp_context_stats(context).peak_device_bytes, 40000);
    dlp_plan_release(plan);
    free(zeros);
    release_example(&on);
    dlp_context_release(context);
}
END_TEST

START_TEST(mistakes_are_named) {
    dlp_shape shape;
    const dlp_shape heads = DLP_SHAPE(6, 5, 8);
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT, dlp_attention_shape(DLP_SHAPE(8), heads, heads, &PARAMS(0), &shape),
                   "query");
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT,
                   dlp_attention_shape(DLP_SHAPE(5, 7), heads, heads, &PARAMS(0), &shape), "last axis");
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT,
                   dlp_attention_shape(heads, heads, DLP_SHAPE(4, 8), &PARAMS(0), &shape), "tokens");
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT,
                   dlp_attention_shape(DLP_SHAPE(9, 5, 8), heads, heads, &PARAMS(0), &shape), "broadcast");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_attention_shape(heads, heads, DLP_SHAPE(5, 513), &PARAMS(0), &shape),
                   "512");
    example on = three_equal_keys(_i);
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT, attend(&on, PARAMS(.past = 2)), "causal");
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT, attend(&on, PARAMS(.scale = NAN)), "scale");
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT, attend(&on, PARAMS(.mask = &on.key)), "mask");
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT,
                   dlp_attention(on.context, &on.query, &on.key, &on.key, &PARAMS(0), &on.query), "overlaps");
    release_example(&on);
}
END_TEST

/* A mask that is not NULL stands for the fourth input. */
static dlp_status run(dlp_context *context, const dlp_tensor *inputs, const void *untyped,
                      dlp_tensor *output) {
    dlp_attention_params params = *(const dlp_attention_params *)untyped;
    params.mask = params.mask ? &inputs[3] : NULL;
    return dlp_attention(context, &inputs[0], &inputs[1], &inputs[2], &params, output);
}

static dlp_status shape_of(const dlp_shape *inputs, const void *params, dlp_shape *output) {
    return dlp_attention_shape(inputs[0], inputs[1], inputs[2], params, output);
}

static void check_random(random_case *drawn) {
    static const test_operator attention = {run, shape_of, NULL};
    static const int64_t head_sizes[] = {0, 1, 3, 8, 20, 32, 64, 64, 70, 132, 512};
    random_source *random = &drawn->random;
    drawn->dtype = random_chance(random, 25) ? DLP_FLOAT16 : DLP_FLOAT32;
    const int64_t depth = RANDOM_PICK(random, head_sizes);
    const int64_t width = random_chance(random, 50) ? depth : RANDOM_PICK(random, head_sizes);
    const int64_t most = depth + width > 200 ? 20 : 140;
    const int64_t queries = random_length(random, random_chance(random, 40) ? 5 : most);
    const int64_t keys = random_chance(random, 3) ? 0 : random_length(random, queries > 5 ? 2 * most : 400);
    const int64_t groups = random_between(random, 1, 2);
    const int64_t heads = groups * random_between(random, 1, queries > 5 ? 1 : 3);
    const int64_t batch = random_between(random, 1, 2);
    const dlp_tensor mask = {.shape = DLP_SHAPE(random_chance(random, 50) ? heads : 1,
                                                random_chance(random, 50) ? queries : 1, keys)};
    const dlp_shape shapes[] = {DLP_SHAPE(batch, heads, queries, depth),
                                DLP_SHAPE(random_chance(random, 70) ? batch : 1, groups, keys, depth),
                                DLP_SHAPE(groups, keys, width), mask.shape};
    dlp_attention_params params = {.scale = random_chance(random, 50) ? 12 / sqrt((double)depth + 1) : 0,
                                   .mask = random_chance(random, 40) ? &mask : NULL,
                                   .causal = random_chance(random, 40)};
    params.past = params.causal ? random_between(random, -2, keys) : 0;
    compare_random_views_within(drawn, &(test_job){&attention, &params, params.mask ? 4 : 3, 1}, shapes,
                                drawn->dtype == DLP_FLOAT16 ? 1e-3 : 2e-5);
}

START_TEST(random_views_match_the_reference) {
    for_some_random_cases(_i, "attention", 0.5, check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, scores_are_scaled_by_the_root_of_the_depth);
    add_target_test(tests, a_causal_query_sees_the_past_and_itself);
    add_target_test(tests, a_mask_hides_or_weighs_keys);
    add_target_test(tests, neighbouring_heads_share_a_key);
    add_target_test(tests, many_tokens_need_no_workspace);
    add_target_test(tests, mistakes_are_named);
    add_target_test(tests, random_views_match_the_reference);
}
