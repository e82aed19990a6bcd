#include "support/host_array.h"
#include "support/nearly.h"
#include "support/suite.h"

#define PARAMS(...) (&(dlp_nonzero_params){__VA_ARGS__})

static dlp_status run(dlp_context *context, const dlp_tensor *flags, const void *params, dlp_tensor *output) {
    return dlp_nonzero(context, flags, params, output);
}

START_TEST(the_list_is_cut_off_or_filled_up) {
    dlp_context *context = target_context(_i);
    dlp_tensor flags = tensor_of(context, DLP_BOOL, DLP_SHAPE(2, 3), NUMBERS(0, 1, 1, 0, 0, 1));
    dlp_tensor outputs[2] = {0};
    EXPECT_OK(run(context, &flags, PARAMS(.max_count = 2), &outputs[0]));
    EXPECT_NUMBERS(&outputs[0], 1, 2);
    EXPECT_OK(run(context, &flags, PARAMS(.max_count = 9), &outputs[1]));
    EXPECT_NUMBERS(&outputs[1], 1, 2, 5, -1, -1, -1);
    dlp_tensor_release(&flags);
}
END_TEST

START_TEST(mistakes_are_named) {
    dlp_shape shape;
    EXPECT_INVALID(dlp_nonzero_shape(DLP_SHAPE(3), PARAMS(.max_count = -1), &shape), "max_count");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_nonzero_shape(DLP_SHAPE(3), PARAMS(.reserved[2] = 1), &shape),
                   "reserved");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_nonzero_shape(DLP_SHAPE(1 << 16, 1 << 15), PARAMS(0), &shape),
                   "32 bits");
    dlp_tensor numbers = counting_tensor(reference_context(), DLP_SHAPE(3));
    dlp_tensor output = {0};
    EXPECT_INVALID(run(reference_context(), &numbers, PARAMS(0), &output), "flags", "bool");
    dlp_tensor_release(&numbers);
}
END_TEST

/* The limit is often the very number of true flags, as it is in a model. */
static void compare(int32_t target, random_source *random, dlp_shape shape, bool takes_views) {
    static const int32_t percentages[] = {0, 1, 20, 50, 97, 100};
    const int32_t percentage = RANDOM_PICK(random, percentages);
    host_array flags = new_array(DLP_BOOL, shape);
    int64_t count = 0;
    for (int64_t i = 0; i < dlp_shape_total_size(shape); i++) {
        flags.data[i] = random_chance(random, percentage) ? (uint8_t)random_between(random, 1, 255) : 0;
        count += flags.data[i] != 0;
    }
    const int64_t limit = random_chance(random, 40) ? count : random_between(random, 0, 2 * count + 20);
    compare_arrays(target, takes_views ? random : NULL,
                   &(array_job){run, PARAMS(.max_count = limit), &flags, 1}, (float_margin){0});
    free_arrays(&flags, 1);
}

static void check_random(random_case *drawn) {
    const int64_t rows = random_between(&drawn->random, 0, 30);
    compare(drawn->target, &drawn->random, DLP_SHAPE(rows, random_length(&drawn->random, 300)),
            draws_everything(drawn));
}

START_TEST(random_views_match_the_reference) {
    for_sampled_cases(_i, "nonzero", check_random);
}
END_TEST

START_TEST(long_lists_are_shared_out) {
    random_source random = {1};
    for (int32_t i = 0; i < 4; i++)
        compare(_i, &random, DLP_SHAPE(random_between(&random, 1 << 18, 600000)), false);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, the_list_is_cut_off_or_filled_up);
    tcase_add_test(tests, mistakes_are_named);
    add_target_test(tests, random_views_match_the_reference);
    add_target_test(tests, long_lists_are_shared_out);
}
