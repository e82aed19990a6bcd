#include "support/suite.h"

#include <pthread.h>
#include <string.h>

START_TEST(every_status_has_a_name_of_its_own) {
    ck_assert_str_eq(dlp_status_name(DLP_INVALID_ARGUMENT), "invalid argument");
    const int32_t unknown = DLP_OVERFLOW + 1;
    for (int32_t a = 0; a <= unknown; a++)
        for (int32_t b = 0; b < a; b++)
            ck_assert_str_ne(dlp_status_name((dlp_status)a), dlp_status_name((dlp_status)b));
}
END_TEST

START_TEST(reports_the_project_version) {
    ck_assert_str_eq(dlp_version(), PROJECT_VERSION);
}
END_TEST

static void *fail_on_axis_22(void *saw_own_message) {
    dlp_shape_get(SCALAR_SHAPE, 22, &(int64_t){0});
    *(bool *)saw_own_message = strstr(dlp_last_error(), "axis 22") != NULL;
    return NULL;
}

START_TEST(each_thread_has_its_own_message) {
    EXPECT_INVALID(dlp_shape_get(SCALAR_SHAPE, 11, &(int64_t){0}), "axis 11");
    bool saw_own_message = false;
    pthread_t thread = {0};
    ck_assert_int_eq(pthread_create(&thread, NULL, fail_on_axis_22, &saw_own_message), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert(saw_own_message);
    ck_assert_ptr_nonnull(strstr(dlp_last_error(), "axis 11"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_status_has_a_name_of_its_own);
    tcase_add_test(tests, reports_the_project_version);
    tcase_add_test(tests, each_thread_has_its_own_message);
}
