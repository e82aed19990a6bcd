/* Which device is taken, and what it is taken for. */
#include "backend/opencl/posing.h"

static dlp_device_list list;

static void list_devices(void) {
    EXPECT_OK(dlp_list_devices(&ON_TEST_DRIVER(), &list));
}

static const struct {
    const char *name, *vendor, *version, *family, *schedule;
} gpus[] = {
    {"Mali-T860", "ARM", "OpenCL 1.2 v1.r18p0", "Mali Midgard", "mobile"},
    {"Mali-G71", "ARM", "OpenCL 2.0 v1.r10p0", "Mali Bifrost", "mobile"},
    {"Mali-G52 r1", "ARM", "OpenCL 2.1", "Mali Bifrost", "mobile"},
    {"Mali-G310 r0p0", "ARM", "OpenCL 3.0", "Mali Valhall", "mobile"},
    {"Mali-G710 r0p0", "ARM", "OpenCL 3.0", "Mali Valhall", "mobile"},
    {"Immortalis-G715", "ARM", "OpenCL 3.0", "Mali Valhall", "mobile"},
    {"QUALCOMM Adreno(TM)", "QUALCOMM", "OpenCL 2.0 Adreno(TM) 642L", "Adreno", "mobile"},
    {"FD630", "Mesa", "OpenCL 3.0", "Adreno", "mobile"},
    {"PowerVR GE8320", "Imagination Technologies", "OpenCL 1.2", "PowerVR", "mobile"},
    {"Tesla T4", "NVIDIA Corporation", "OpenCL 3.0 CUDA", "NVIDIA", "desktop"},
    {"gfx1030", "Advanced Micro Devices, Inc.", "OpenCL 2.0", "AMD", "desktop"},
    {"Samsung Xclipse 920", "Samsung", "OpenCL 3.0", "AMD", "desktop"},
    {"Intel(R) Iris(R) Xe Graphics", "Intel(R) Corporation", "OpenCL 3.0 NEO", "Intel", "desktop"},
    {"Apple M4", "Apple", "OpenCL 1.2", "Apple", "desktop"},
};

START_TEST(the_family_picks_the_schedule) {
    /* The rest of the pose suggests the other schedule, so only the names can decide. */
    driver_pose_as(strcmp(gpus[_i].schedule, "mobile") == 0 ? "nvidia" : "mali-g610");
    test_driver.platforms[0].name = gpus[_i].name;
    test_driver.platforms[0].vendor = gpus[_i].vendor;
    test_driver.platforms[0].version = gpus[_i].version;
    list_devices();
    ck_assert_str_eq(list.devices[0].family, gpus[_i].family);
    ck_assert_str_eq(list.devices[0].schedule, gpus[_i].schedule);
}
END_TEST

START_TEST(an_unknown_gpu_is_judged_by_its_local_memory) {
    driver_pose_as("nvidia mali-g610 processor");
    for (int32_t i = 0; i < 2; i++) {
        test_driver.platforms[i].name = "  Novel\tGPU \n";
        test_driver.platforms[i].vendor = "Newcomer";
    }
    list_devices();
    ck_assert_str_eq(list.devices[0].name, "Novel GPU");
    ck_assert_str_eq(list.devices[0].family, "other");
    ck_assert_str_eq(list.devices[0].schedule, "desktop");
    ck_assert_str_eq(list.devices[1].schedule, "mobile");
    ck_assert_str_eq(list.devices[2].schedule, "cpu");
}
END_TEST

START_TEST(the_best_gpu_is_found_behind_bad_platforms) {
    driver_pose_as("empty processor failing mali-g610 nvidia");
    list_devices();
    ck_assert_int_eq(list.count, 5);
    ck_assert_str_eq(list.devices[0].family, "NVIDIA");
    ck_assert_str_eq(list.devices[1].family, "Mali Valhall");
    ck_assert_str_eq(list.devices[2].family, "CPU");
    EXPECT_MENTION(list.note, "'empty' has no device");
    EXPECT_MENTION(list.note, "failing: clGetDeviceIDs gave CL_OUT_OF_RESOURCES");

    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(), &context));
    ck_assert_str_eq(dlp_context_device(context)->family, "NVIDIA");
    release_posed(context);
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.device = "opencl:1"), &context));
    ck_assert_str_eq(dlp_context_device(context)->family, "Mali Valhall");
    release_posed(context);
}
END_TEST

static void expect_fallback(const char *reason) {
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(), &context));
    ck_assert_str_eq(dlp_context_device(context)->id, "cpu");
    EXPECT_MENTION(dlp_context_fallback_reason(context), reason);
    release_posed(context);
}

START_TEST(with_no_usable_gpu_auto_takes_the_cpu_and_says_why) {
    driver_pose_as("");
    expect_fallback("lists no platform");
    driver_pose_as("empty");
    expect_fallback("has no device");
    driver_pose_as("failing processor");
    expect_fallback("only Some processor; failing");
    driver_pose_as("mali-g610");
    test_driver.platforms[0].version = "OpenCL 1.1 v1.r9p0";
    expect_fallback("older than OpenCL 1.2");
    driver_pose_as("mali-g610");
    test_driver.platforms[0].lacks_compiler = CL_TRUE;
    expect_fallback("has no compiler");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_family_picks_the_schedule, 0, COUNT_OF(gpus));
    tcase_add_test(tests, an_unknown_gpu_is_judged_by_its_local_memory);
    tcase_add_test(tests, the_best_gpu_is_found_behind_bad_platforms);
    tcase_add_test(tests, with_no_usable_gpu_auto_takes_the_cpu_and_says_why);
}
