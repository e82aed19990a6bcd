/* Listing and choosing devices, by options and by the environment. */
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

#define MISSING_LOADER SCRATCH_DIR "/libMissingOpenCL.so"

static dlp_device_info chosen(dlp_context_options options) {
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&options, &context));
    const dlp_device_info device = *dlp_context_device(context);
    dlp_context_release(context);
    return device;
}

static void expect_choice(dlp_context_options options, dlp_backend backend, const char *schedule) {
    const dlp_device_info device = chosen(options);
    ck_assert_int_eq(device.backend, backend);
    if (schedule)
        ck_assert_str_eq(device.schedule, schedule);
}

static dlp_status refusal(dlp_context_options options) {
    dlp_context *context = reference_context();
    const dlp_status status = dlp_context_create(&options, &context);
    EXPECT(!context, "a context was left in the result");
    return status;
}

START_TEST(a_context_describes_its_device) {
    const dlp_device_info *device = dlp_context_device(target_context(_i));
    ck_assert_int_eq(device->backend, target_at(_i)->backend);
    ck_assert_ptr_eq(strstr(device->id, dlp_backend_name(device->backend)), device->id);
    ck_assert(device->name[0] && device->compute_units > 0 && device->max_buffer_bytes > 0);
    if (target_at(_i)->variant)
        ck_assert_str_eq(device->schedule, target_at(_i)->variant);
    ck_assert_ptr_null(dlp_context_fallback_reason(target_context(_i)));
}
END_TEST

START_TEST(every_listed_device_can_be_opened) {
    static dlp_device_list list;
    EXPECT_OK(dlp_list_devices(NULL, &list));
    ck_assert_int_ge(list.count, 2);
    ck_assert_str_eq(list.devices[list.count - 2].id, "cpu");
    ck_assert_str_eq(list.devices[list.count - 1].id, "reference");
    for (int32_t i = 0; i < list.count; i++) {
        const dlp_device_info device = chosen((dlp_context_options){.device = list.devices[i].id});
        ck_assert_str_eq(device.id, list.devices[i].id);
        ck_assert_str_eq(device.name, list.devices[i].name);
    }
}
END_TEST

START_TEST(auto_takes_a_gpu_or_says_why_not) {
    static dlp_device_list list;
    EXPECT_OK(dlp_list_devices(NULL, &list));
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(NULL, &context));
    ck_assert_str_eq(dlp_context_device(context)->id, list.devices[0].is_gpu ? "opencl:0" : "cpu");
    ck_assert(list.devices[0].is_gpu == !dlp_context_fallback_reason(context));
    dlp_context_release(context);
}
END_TEST

START_TEST(the_default_cpu_level_is_the_best) {
#if defined(__aarch64__) || defined(__arm__)
    const char *best = "neon";
#else
    const char *best = "portable";
    static const char *const levels[] = {"avx2", "avx512"};
    for (int32_t i = 0; i < COUNT_OF(levels); i++) {
        dlp_context *context = NULL;
        if (dlp_context_create(&(dlp_context_options){.device = "cpu", .cpu = levels[i]}, &context) == DLP_OK)
            best = levels[i];
        dlp_context_release(context);
    }
#endif
#ifdef __x86_64__
    ck_assert(!__builtin_cpu_supports("avx2") || strcmp(best, "portable") != 0);
#endif
    expect_choice((dlp_context_options){.device = "cpu"}, DLP_BACKEND_CPU, best);
}
END_TEST

START_TEST(a_level_of_another_architecture_is_unsupported) {
#if defined(__aarch64__) || defined(__arm__)
    const char *foreign = "avx2";
#else
    const char *foreign = "neon";
#endif
    EXPECT_FAILURE(DLP_UNSUPPORTED, refusal((dlp_context_options){.device = "cpu", .cpu = foreign}), foreign);
}
END_TEST

START_TEST(options_win_over_the_environment) {
    set_variable("DLPRIM_DEVICE", "reference");
    set_variable("DLPRIM_CPU", "portable");
    expect_choice((dlp_context_options){0}, DLP_BACKEND_REFERENCE, NULL);
    expect_choice((dlp_context_options){.device = ""}, DLP_BACKEND_REFERENCE, NULL);
    expect_choice((dlp_context_options){.device = "cpu"}, DLP_BACKEND_CPU, "portable");
    set_variable("DLPRIM_CPU", "abacus");
    EXPECT_INVALID(refusal((dlp_context_options){.device = "cpu"}), "abacus");
    expect_choice((dlp_context_options){.device = "cpu", .cpu = "portable"}, DLP_BACKEND_CPU, "portable");
}
END_TEST

START_TEST(the_schedule_comes_from_the_options_or_the_environment) {
    const char *schedule = target_at(_i)->variant;
    set_variable("DLPRIM_SCHEDULE", schedule);
    expect_choice((dlp_context_options){.device = "opencl"}, DLP_BACKEND_OPENCL, schedule);
    set_variable("DLPRIM_SCHEDULE", "weekly");
    EXPECT_INVALID(refusal((dlp_context_options){.device = "opencl"}), "schedule", "weekly");
    expect_choice(target_options(_i), DLP_BACKEND_OPENCL, schedule);
}
END_TEST

START_TEST(refuses_what_names_no_device) {
    static const char *const names[] = {"tpu", "opencl:", "opencl:-1", "opencl:0x", "openclx", "cpu:0"};
    for (int32_t i = 0; i < COUNT_OF(names); i++)
        EXPECT_INVALID(refusal((dlp_context_options){.device = names[i]}), "device", names[i]);
    EXPECT_FAILURE(DLP_NO_DEVICE, refusal((dlp_context_options){.device = "opencl:99"}), "OpenCL");
    EXPECT_INVALID(refusal((dlp_context_options){.device = "cpu", .threads = -2}), "threads", "-2");
    EXPECT_INVALID(dlp_context_create(NULL, NULL), "context");
}
END_TEST

START_TEST(runs_on_the_cpu_with_no_loader) {
    const dlp_context_options options = {.opencl_library = MISSING_LOADER};
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&options, &context));
    ck_assert_str_eq(dlp_context_device(context)->id, "cpu");
    ck_assert_ptr_nonnull(strstr(dlp_context_fallback_reason(context), "libMissingOpenCL.so"));
    EXPECT_VALUES(applied(context, &copy_operator, DLP_SHAPE(3), NULL), 0, 1, 2);
    dlp_context_release(context);

    static dlp_device_list list;
    EXPECT_OK(dlp_list_devices(&options, &list));
    ck_assert_int_eq(list.count, 2);
    ck_assert_ptr_nonnull(strstr(list.note, "libMissingOpenCL.so"));
}
END_TEST

START_TEST(asking_for_opencl_with_no_loader_fails) {
    set_variable("DLPRIM_OPENCL_LIBRARY", MISSING_LOADER);
    EXPECT_FAILURE(DLP_NO_DEVICE, refusal((dlp_context_options){.device = "opencl"}), "libMissingOpenCL.so");
    /* The option wins, and names a library that loads but is no OpenCL. */
    EXPECT_FAILURE(DLP_NO_DEVICE,
                   refusal((dlp_context_options){.device = "opencl", .opencl_library = system_library}),
                   system_library);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, a_context_describes_its_device);
    tcase_add_test(tests, every_listed_device_can_be_opened);
    tcase_add_test(tests, auto_takes_a_gpu_or_says_why_not);
    tcase_add_test(tests, the_default_cpu_level_is_the_best);
    tcase_add_test(tests, a_level_of_another_architecture_is_unsupported);
    tcase_add_test(tests, options_win_over_the_environment);
    add_backend_test(tests, the_schedule_comes_from_the_options_or_the_environment, DLP_BACKEND_OPENCL);
    tcase_add_test(tests, refuses_what_names_no_device);
    tcase_add_test(tests, runs_on_the_cpu_with_no_loader);
    tcase_add_test(tests, asking_for_opencl_with_no_loader_fails);
}
