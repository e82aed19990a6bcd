/* Lifetimes, ordering, statistics and independence of contexts. */
#include "support/suite.h"

#include <pthread.h>

START_TEST(things_are_released_in_any_order) {
    static const char *const orders[] = {"cpi", "cip", "pci", "pic", "icp", "ipc"}; /* context, plan, input */
    for (int32_t i = 0; i < COUNT_OF(orders); i++) {
        dlp_context *context = new_context(_i);
        dlp_tensor input = counting_tensor(context, DLP_SHAPE(3));
        dlp_tensor output = {0};
        dlp_plan *plan = NULL;
        EXPECT_OK(dlp_plan_begin(context));
        EXPECT_OK(dlp_copy(context, &input, &output));
        EXPECT_OK(dlp_plan_end(context, &plan));
        for (const char *next = orders[i]; *next; next++) {
            if (*next == 'c') {
                dlp_context_release(context);
            } else if (*next == 'i') {
                dlp_tensor_release(&input);
            } else {
                EXPECT_OK(dlp_plan_run(plan));
                dlp_plan_release(plan);
            }
        }
        EXPECT_VALUES(&output, 0, 1, 2);
        dlp_tensor_release(&output);
    }
    dlp_context_release(NULL);
    dlp_buffer_release(NULL);
    dlp_plan_release(NULL);
}
END_TEST

START_TEST(calls_run_in_order_and_keep_what_they_use) {
    dlp_context *context = target_context(_i);
    dlp_tensor tensor = counting_tensor(context, DLP_SHAPE(203));
    for (int32_t i = 0; i < 200; i++) {
        dlp_tensor shorter = {0};
        EXPECT_OK(dlp_crop(context, &tensor, &(dlp_crop_params){.offsets = DLP_INTS(1)}, &shorter));
        dlp_tensor_release(&tensor);
        tensor = shorter;
    }
    EXPECT_OK(dlp_finish(context));
    EXPECT_VALUES(&tensor, 200, 201, 202);
    dlp_tensor_release(&tensor);
}
END_TEST

START_TEST(counts_launches_and_bytes) {
    dlp_context *context = new_context(_i);
    dlp_stats stats = dlp_context_stats(context);
    ck_assert(stats.launches == 0 && stats.device_bytes == 0 && stats.programs_compiled == 0);

    applied(context, &copy_operator, DLP_SHAPE(1024), NULL);
    EXPECT_OK(dlp_finish(context));
    stats = dlp_context_stats(context);
    ck_assert_int_eq(stats.launches, 1);
    ck_assert_int_eq(stats.device_bytes, 4096);
    ck_assert_int_eq(stats.peak_device_bytes, 8192);
    ck_assert_int_eq(stats.programs_compiled + stats.programs_loaded,
                     target_at(_i)->backend == DLP_BACKEND_OPENCL);
    ck_assert_ptr_nonnull(stats.last_kernel);

    applied(context, &copy_operator, DLP_SHAPE(0), NULL);
    stats = dlp_context_stats(context);
    ck_assert_int_eq(stats.launches, 1);
    ck_assert_int_eq(stats.device_bytes, 0);
    ck_assert_int_eq(stats.peak_device_bytes, 8192);
    dlp_context_release(context);
}
END_TEST

#define THREAD_ELEMENTS 100000

typedef struct thread_work {
    dlp_context *context;
    dlp_tensor input;
    int32_t copied[THREAD_ELEMENTS];
    dlp_status status;
} thread_work;

/* Check's assertions may be used only on the main thread. */
static void *copy_many_times(void *argument) {
    thread_work *work = argument;
    for (int32_t i = 0; i < 10 && work->status == DLP_OK; i++) {
        dlp_tensor output = {0};
        work->status = dlp_copy(work->context, &work->input, &output);
        if (work->status == DLP_OK)
            work->status = dlp_tensor_download(&output, work->copied, sizeof work->copied);
        dlp_tensor_release(&output);
    }
    return NULL;
}

START_TEST(separate_contexts_work_on_separate_threads) {
    static thread_work work[2];
    pthread_t threads[COUNT_OF(work)];
    for (int32_t i = 0; i < COUNT_OF(work); i++) {
        work[i] = (thread_work){.context = new_context(_i)};
        work[i].input = counting_tensor(work[i].context, DLP_SHAPE(THREAD_ELEMENTS));
        ck_assert_int_eq(pthread_create(&threads[i], NULL, copy_many_times, &work[i]), 0);
    }
    for (int32_t i = 0; i < COUNT_OF(work); i++) {
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
        EXPECT_OK(work[i].status);
        for (int32_t j = 0; j < THREAD_ELEMENTS; j++)
            EXPECT(work[i].copied[j] == j, "element %" PRId32 " is wrong", j);
        dlp_tensor_release(&work[i].input);
        dlp_context_release(work[i].context);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, things_are_released_in_any_order);
    add_target_test(tests, calls_run_in_order_and_keep_what_they_use);
    add_target_test(tests, counts_launches_and_bytes);
    add_target_test(tests, separate_contexts_work_on_separate_threads);
}
