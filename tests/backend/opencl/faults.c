/* Fails each OpenCL call and each host allocation in turn. A sweep covers one short scenario on a context
 * that is already open, so its cost grows with the number of the self-test's cases and not with its square.
 */
#include "backend/opencl/heap.h"
#include "backend/opencl/posing.h"
#include "selftest/cases.h"
#include "support/folder.h"

#include <dlprim/opencl.h>

#include <dlpack/dlpack.h>
#include <sched.h>

#define CACHE SCRATCH_DIR "/faults"

typedef dlp_status scenario(dlp_context *context, const selftest_case *test);

typedef struct fault_source {
    _Atomic int64_t *calls_to_failure;
    const char **failed_call;
} fault_source;

static const fault_source sources[] = {{&test_driver.calls_to_failure, &test_driver.failed_call},
                                       {&test_heap.calls_to_failure, &test_heap.failed_call}};

/* A buffer's own pages are freed by the driver, a little after its release. */
static void expect_nothing_leaked(int64_t objects, int64_t blocks) {
    for (int32_t turn = 0; turn < 1000000 && test_heap.live_blocks != blocks; turn++)
        sched_yield();
    EXPECT(test_driver.record.live_objects == objects, "%" PRId64 " OpenCL objects leaked",
           test_driver.record.live_objects - objects);
    EXPECT(test_heap.live_blocks == blocks, "%" PRId64 " host blocks leaked", test_heap.live_blocks - blocks);
}

/* Finishing drops the marker that a long queue holds. */
static void run_without_faults(scenario *run, dlp_context *context, const selftest_case *test) {
    EXPECT_OK(run(context, test));
    if (context)
        EXPECT_OK(dlp_finish(context));
}

/* A scenario checks its own result. It may survive a failed release, and the calls that `survivable` names.
 */
static void sweep(scenario *run, dlp_context *context, const selftest_case *test, const char *survivable) {
    run_without_faults(run, context, test);
    const int64_t objects = test_driver.record.live_objects;
    const int64_t blocks = test_heap.live_blocks;
    const int64_t device_bytes = dlp_context_stats(context).device_bytes;
    int64_t failures = 0;
    for (const fault_source *source = sources; source < sources + COUNT_OF(sources); source++) {
        for (int64_t nth = 1;; nth++) {
            *source->failed_call = NULL;
            *source->calls_to_failure = nth;
            dlp_private_set_error("%s", "");
            const dlp_status status = run(context, test);
            *source->calls_to_failure = 0;
            const char *call = *source->failed_call;
            if (!call) {
                EXPECT_OK(status);
                break;
            }
            forget_case();
            describe_case("%s, with %s failed as call %" PRId64, test->name, call, nth);
            if (status == DLP_OK)
                EXPECT(strstr(call, "Release") || strstr(survivable, call), "the failure was ignored");
            else
                EXPECT_MENTION(dlp_last_error(), source == sources ? call : "memory");
            failures += status != DLP_OK;
            run_without_faults(run, context, test);
            expect_nothing_leaked(objects, blocks);
            EXPECT(dlp_context_stats(context).device_bytes == device_bytes, "device_bytes has drifted");
        }
    }
    EXPECT(failures > 0, "no fault reached %s", test->name);
}

static dlp_status check_case(dlp_context *context, const selftest_case *test) {
    return dlpi_selftest_check(context, reference_context(), test);
}

static const char *const poses[] = {"nvidia", "mali-g610", "processor"};

START_TEST(every_case_in_every_schedule) {
    driver_pose_as(poses[_i]);
    dlp_context *context = posed_context();
    for (int32_t i = 0; dlpi_selftest_case(i); i++)
        sweep(check_case, context, dlpi_selftest_case(i), "");
    release_posed(context);
}
END_TEST

START_TEST(every_case_on_the_cpu) {
    for (int32_t i = 0; dlpi_selftest_case(i); i++)
        sweep(check_case, target_context(_i), dlpi_selftest_case(i), "");
}
END_TEST

static dlp_status open_and_check(dlp_context *unused, const selftest_case *test) {
    (void)unused;
    static dlp_device_list list;
    TRY(dlp_list_devices(&ON_TEST_DRIVER(), &list));
    if (list.count != 3)
        return FAIL(DLP_NO_DEVICE, "%s", list.note);
    dlp_context *context = NULL;
    TRY(dlp_context_create(&ON_TEST_DRIVER(.device = "opencl", .cache_dir = CACHE), &context));
    const dlp_status status = check_case(context, test);
    dlp_context_release(context);
    return status;
}

/* A program that cannot be loaded is compiled, and a cache that cannot be opened is done without. */
START_TEST(opening_a_device_and_loading_a_program) {
    driver_pose_as("mali-g610");
    sweep(open_and_check, NULL, dlpi_selftest_case(0),
          "CreateProgramWithBinary BuildProgram CreateKernel GetKernelWorkGroupInfo Finish malloc");
}
END_TEST

/* Opening is swept above, and compiling is slow, so the count of calls starts once the context is open. */
static dlp_status compile_and_check(dlp_context *unused, const selftest_case *test) {
    (void)unused;
    const int64_t countdowns[] = {test_driver.calls_to_failure, test_heap.calls_to_failure};
    test_driver.calls_to_failure = test_heap.calls_to_failure = 0;
    remove_folder(CACHE);
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.cache_dir = CACHE), &context));
    test_driver.calls_to_failure = countdowns[0];
    test_heap.calls_to_failure = countdowns[1];
    const dlp_status status = check_case(context, test);
    dlp_context_release(context);
    return status;
}

START_TEST(compiling_and_storing_a_program) {
    driver_pose_as("mali-g610");
    sweep(compile_and_check, NULL, dlpi_selftest_case(0), "GetProgramInfo Finish malloc");
}
END_TEST

static dlp_status run_as_plan(dlp_context *context, const dlp_tensor *input, const void *test,
                              dlp_tensor *output) {
    const selftest_case *inner = test;
    dlp_plan *plan = NULL;
    TRY(dlp_plan_begin(context));
    dlp_status status = inner->run(context, input, inner->params, output);
    EXPECT_OK(dlp_plan_end(context, &plan));
    if (status == DLP_OK)
        status = dlp_plan_run(plan);
    dlp_plan_release(plan);
    return status;
}

/* Large enough for its own pages on a processor, and released until the queue has to be bounded. */
static dlp_status map_and_churn(dlp_context *context, const selftest_case *test) {
    dlp_status status = DLP_OK;
    for (int32_t i = 0; i < 2 && status == DLP_OK; i++) {
        dlp_buffer *buffer = NULL;
        void *data = NULL;
        TRY(dlp_buffer_create(context, INT64_C(128) << 20, &buffer));
        status = dlp_buffer_map(buffer, DLP_MAP_OVERWRITE, &data);
        if (status == DLP_OK)
            status = dlp_buffer_unmap(buffer);
        dlp_buffer_release(buffer);
        if (status == DLP_OK)
            status = check_case(context, test);
    }
    return status == DLP_OK ? dlp_finish(context) : status;
}

START_TEST(plans_maps_and_markers) {
    driver_pose_as("processor");
    dlp_context *context = posed_context();
    selftest_case planned = *dlpi_selftest_case(0);
    planned.run = run_as_plan;
    planned.params = dlpi_selftest_case(0);
    sweep(check_case, context, &planned, "");
    sweep(map_and_churn, context, dlpi_selftest_case(0), "");
    release_posed(context);
}
END_TEST

/* The second context and its tensor stand for the application's. */
static dlp_status share_with(dlp_context *owner, const selftest_case *test) {
    (void)test;
    dlp_opencl_handles handles;
    dlp_context *guest = NULL;
    dlp_tensor owned = {0};
    dlp_tensor wrapped = {0};
    dlp_tensor imported = {0};
    struct DLManagedTensor *managed = NULL;
    cl_mem memory = NULL;
    cl_event event = NULL;
    const bool failed = dlp_opencl_context_handles(owner, &handles) ||
                        dlp_opencl_context_create(handles.context, handles.queue,
                                                  &ON_TEST_DRIVER(.no_disk_cache = true), &guest) ||
                        dlp_tensor_create(owner, DLP_INT32, DLP_SHAPE(4), NULL, &owned) ||
                        dlp_opencl_tensor_memory(&owned, &memory) ||
                        dlp_opencl_tensor_wrap(guest, memory, 4, DLP_INT32, DLP_SHAPE(3), NULL, &wrapped) ||
                        dlp_opencl_signal(owner, &event) || dlp_opencl_wait(guest, &event, 1) ||
                        dlp_tensor_to_dlpack(&owned, &managed) ||
                        dlp_tensor_from_dlpack(guest, managed, &imported);
    if (managed && failed)
        managed->deleter(managed);
    if (event)
        test_driver.api.ReleaseEvent(event);
    dlp_tensor_release(&imported);
    dlp_tensor_release(&wrapped);
    dlp_tensor_release(&owned);
    dlp_context_release(guest);
    return failed ? DLP_DEVICE_ERROR : DLP_OK;
}

START_TEST(interop_and_dlpack) {
    driver_pose_as("adreno-650");
    dlp_context *context = posed_context();
    sweep(share_with, context, &(selftest_case){.name = "interop"}, "Finish");
    release_posed(context);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_case_in_every_schedule, 0, COUNT_OF(poses));
    add_backend_test(tests, every_case_on_the_cpu, DLP_BACKEND_CPU);
    tcase_add_test(tests, opening_a_device_and_loading_a_program);
    tcase_add_test(tests, compiling_and_storing_a_program);
    tcase_add_test(tests, plans_maps_and_markers);
    tcase_add_test(tests, interop_and_dlpack);
}
