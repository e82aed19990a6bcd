#include "support/compare.h"
#include "support/suite.h"

static const test_job copy_job = {&copy_operator, NULL, 1, 1};

START_TEST(copies_a_transposed_view) {
    dlp_tensor input = counting_tensor(target_context(_i), DLP_SHAPE(2, 3));
    dlp_tensor transposed = {0};
    dlp_tensor output = {0};
    EXPECT_OK(dlp_tensor_view(input.buffer, 0, DLP_INT32, DLP_SHAPE(3, 2), (int64_t[]){1, 3}, &transposed));
    EXPECT_OK(dlp_copy(target_context(_i), &transposed, &output));
    ck_assert(output.owns_buffer && dlp_tensor_is_dense(&output));
    EXPECT_VALUES(&output, 0, 3, 1, 4, 2, 5);
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
}
END_TEST

static void check_random(random_case *drawn) {
    const dlp_shape input = random_shape(&drawn->random, random_rank(&drawn->random), drawn->elements);
    compare_random_views(drawn, &copy_job, &input);
}

START_TEST(random_cases) {
    for_each_random_case(_i, "copy", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, copies_a_transposed_view);
    add_target_test(tests, random_cases);
}
