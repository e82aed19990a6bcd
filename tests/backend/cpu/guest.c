/* The "cpu" device inside a program that has threads, children and floating-point settings of its own. */
#include "support/suite.h"

#include <dirent.h>
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROWS = 300,
    DEPTH = 500,
    RESULTS = ROWS + 1
};

typedef struct results {
    float values[RESULTS];
} results;

static float inputs[ROWS * DEPTH];

static void fill_inputs(void) {
    for (int32_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = (float)(i * 37 % 101 - 50) / 333;
}

static dlp_context *open_cpu(dlp_context_options options) {
    dlp_context *context = NULL;
    options.device = "cpu";
    EXPECT_OK(dlp_context_create(&options, &context));
    return context;
}

/* The sums of the rows of x times its transpose, and then the sum of x. It asserts nothing, so that a child
 * may call it. */
static bool compute(dlp_context *context, results *out) {
    dlp_tensor x = {0}, product = {0}, sums = {0}, total = {0};
    const bool done =
        dlp_tensor_wrap(context, DLP_FLOAT32, DLP_SHAPE(ROWS, DEPTH), inputs, &x) == DLP_OK &&
        dlp_matmul(context, &x, &x, &(dlp_matmul_params){.transpose_b = true}, &product) == DLP_OK &&
        dlp_reduce(context, &product, &(dlp_reduce_params){.axes = DLP_INTS(1)}, &sums) == DLP_OK &&
        dlp_reduce(context, &x, &(dlp_reduce_params){0}, &total) == DLP_OK &&
        dlp_tensor_download(&sums, out->values, ROWS * sizeof(float)) == DLP_OK &&
        dlp_tensor_download(&total, out->values + ROWS, sizeof(float)) == DLP_OK;
    dlp_tensor_release(&x);
    dlp_tensor_release(&product);
    dlp_tensor_release(&sums);
    dlp_tensor_release(&total);
    return done;
}

static results computed_with(dlp_context_options options) {
    results out;
    dlp_context *context = open_cpu(options);
    ck_assert(compute(context, &out));
    dlp_context_release(context);
    return out;
}

static bool have_same_bits(const void *a, const void *b) {
    return memcmp(a, b, sizeof(results)) == 0;
}

static void expect_usual(results got) {
    const results usual = computed_with((dlp_context_options){.threads = 1});
    ck_assert(have_same_bits(&got, &usual));
}

START_TEST(the_thread_count_changes_no_bit) {
    expect_usual(computed_with((dlp_context_options){.threads = 2 + 5 * _i}));
}
END_TEST

START_TEST(the_rounding_mode_changes_no_bit_and_is_kept) {
    fesetround(FE_UPWARD);
    const results got = computed_with((dlp_context_options){.threads = 3});
    ck_assert_int_eq(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    expect_usual(got);
}
END_TEST

static int32_t count_threads(void) {
    int32_t count = 0;
    DIR *tasks = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(tasks);
    while (readdir(tasks))
        count++;
    closedir(tasks);
    return count;
}

static void run_backwards(void *calls, int32_t count, dlp_thread_work *work, void *job) {
    ++*(int32_t *)calls;
    while (count > 0)
        work(job, --count);
}

START_TEST(a_host_can_lend_its_own_pool) {
    int32_t calls = 0;
    const int32_t threads = count_threads();
    dlp_context *context =
        open_cpu((dlp_context_options){.threads = 4, .parallel = run_backwards, .parallel_user = &calls});
    results got;
    ck_assert(compute(context, &got));
    ck_assert_int_gt(calls, 0);
    ck_assert_int_le(count_threads(), threads);
    dlp_context_release(context);
    expect_usual(got);
}
END_TEST

START_TEST(a_child_goes_on_with_its_parents_context) {
    dlp_context *context = open_cpu((dlp_context_options){.threads = 3});
    results before;
    ck_assert(compute(context, &before));
    const pid_t child = fork();
    if (child == 0) {
        results after;
        alarm(60);
        const bool is_same = compute(context, &after) && have_same_bits(&before, &after);
        dlp_context_release(context);
        _exit(!is_same);
    }
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    dlp_context_release(context);
}
END_TEST

/* The link puts this in place of pthread_create. */
static int32_t threads_left = INT32_MAX;
// NOLINTBEGIN(readability-identifier-naming)
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                          void *user) {
    return threads_left-- > 0 ? __real_pthread_create(thread, attributes, body, user) : EAGAIN;
}
// NOLINTEND(readability-identifier-naming)

START_TEST(work_goes_on_with_the_threads_that_start) {
    threads_left = _i;
    const results got = computed_with((dlp_context_options){.threads = 6});
    ck_assert_int_lt(threads_left, 0);
    threads_left = INT32_MAX;
    expect_usual(got);
}
END_TEST

void add_tests(TCase *tests) {
    fill_inputs();
    tcase_add_loop_test(tests, the_thread_count_changes_no_bit, 0, 3);
    tcase_add_test(tests, the_rounding_mode_changes_no_bit_and_is_kept);
    tcase_add_test(tests, a_host_can_lend_its_own_pool);
    tcase_add_test(tests, a_child_goes_on_with_its_parents_context);
    tcase_add_loop_test(tests, work_goes_on_with_the_threads_that_start, 0, 3);
}
