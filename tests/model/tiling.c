/* The C side of running in pieces. test_tiling.py has the graphs. */
#include "model/models.h"

#include <dlprim/tiling.h>

#define ROWS 5000

typedef struct shared_affine {
    dlp_context *host, *devices[2];
    dlp_model *models[2];
    dlp_tensor inputs[2], outputs[2];
} shared_affine;

static shared_affine start(int32_t target) {
    shared_affine job = {.devices = {new_context(target)}};
    EXPECT_OK(dlp_context_create(&(dlp_context_options){.device = "cpu"}, &job.host));
    EXPECT_OK(dlp_context_create(&(dlp_context_options){.device = "cpu"}, &job.devices[1]));
    for (int32_t i = 0; i < 2; i++)
        job.models[i] = load_model(job.devices[i], MODEL_FILE("affine.onnx"));
    job.inputs[0] = patterned_tensor(job.host, DLP_SHAPE(ROWS, 3));
    job.inputs[1] = patterned_tensor(job.host, DLP_SHAPE(3));
    return job;
}

static void stop(shared_affine *job) {
    release_tensors(job->inputs, 2);
    release_tensors(job->outputs, 2);
    for (int32_t i = 0; i < 2; i++) {
        dlp_model_release(job->models[i]);
        dlp_context_release(job->devices[i]);
    }
    dlp_context_release(job->host);
}

typedef struct progress_log {
    int64_t calls, done, stop_at;
} progress_log;

static bool follow(void *user, int64_t done, int64_t pieces) {
    progress_log *log = user;
    EXPECT(done >= log->done && done <= pieces, "progress went from %" PRId64 " to %" PRId64, log->done,
           done);
    log->calls++;
    log->done = done;
    return done != log->stop_at;
}

START_TEST(two_devices_give_the_whole_result_within_the_budget) {
    shared_affine job = start(_i);
    progress_log log = {.stop_at = -1};
    const dlp_tiling_params params = {40000, follow, &log};
    dlp_tiling_report report;
    EXPECT_OK(dlp_model_run_tiled(job.models, 2, job.host, job.inputs, &params, job.outputs, &report));
    ck_assert_int_gt(report.pieces, 2);
    ck_assert_int_eq(report.pieces_by_device[0] + report.pieces_by_device[1], report.pieces);
    ck_assert_int_eq(log.done, report.pieces);
    for (int32_t i = 0; i < 2; i++)
        ck_assert_int_le(dlp_context_stats(job.devices[i]).peak_device_bytes, params.max_bytes);

    dlp_model *whole = load_model(job.host, MODEL_FILE("affine.onnx"));
    dlp_tensor wanted[2] = {{0}};
    EXPECT_OK(dlp_model_run(whole, job.inputs, wanted));
    for (int32_t i = 0; i < 2; i++) {
        float *values = downloaded(&wanted[i]);
        EXPECT_SHAPE(job.outputs[i].shape, wanted[i].shape);
        expect_floats(&job.outputs[i], values, 0);
        free(values);
    }
    release_tensors(wanted, 2);
    dlp_model_release(whole);
    stop(&job);
}
END_TEST

START_TEST(a_cancelled_job_stops_and_gives_back_its_memory) {
    shared_affine job = start(_i);
    progress_log log = {.stop_at = 2};
    const int64_t held = dlp_context_stats(job.host).device_bytes;
    const dlp_tiling_params params = {40000, follow, &log};
    EXPECT_FAILURE(DLP_CANCELLED,
                   dlp_model_run_tiled(job.models, 1, job.host, job.inputs, &params, job.outputs, NULL),
                   "cancelled");
    ck_assert_int_eq(log.calls, 3);
    ck_assert(!job.outputs[0].buffer && !job.outputs[1].buffer);
    ck_assert_int_eq(dlp_context_stats(job.host).device_bytes, held);
    EXPECT_OK(dlp_model_run_tiled(job.models, 1, job.host, job.inputs, NULL, job.outputs, NULL));
    stop(&job);
}
END_TEST

START_TEST(refuses_contexts_and_models_that_do_not_go_together) {
    shared_affine job = start(0);
    dlp_model *other = load_model(job.devices[1], MODEL_FILE("reshape.onnx"));
    EXPECT_INVALID(dlp_model_run_tiled((dlp_model *[]){job.models[0], other}, 2, job.host, job.inputs, NULL,
                                       job.outputs, NULL),
                   "model 1", "same file");
    EXPECT_INVALID(dlp_model_run_tiled(job.models, 2, job.devices[1], job.inputs, NULL, job.outputs, NULL),
                   "model 1", "context of its own");
    EXPECT_INVALID(dlp_model_run_tiled(job.models, 1, job.devices[1], job.inputs, NULL, job.outputs, NULL),
                   "another context");
    EXPECT_INVALID(dlp_model_run_tiled(job.models, 0, job.host, job.inputs, NULL, job.outputs, NULL),
                   "count 0");
    dlp_model_release(other);
    stop(&job);
}
END_TEST

START_TEST(a_run_inside_a_recording_is_refused_and_spoils_nothing) {
    shared_affine job = start(0);
    dlp_model *model = load_model(job.host, MODEL_FILE("affine.onnx"));
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_begin(job.host));
    EXPECT_INVALID(dlp_model_run(model, job.inputs, job.outputs), "a plan of its own");
    EXPECT_OK(dlp_plan_end(job.host, &plan));
    dlp_plan_release(plan);
    EXPECT_OK(dlp_model_run(model, job.inputs, job.outputs));
    dlp_model_release(model);
    stop(&job);
}
END_TEST

START_TEST(a_transfer_after_a_fence_sees_the_work_before_it) {
    dlp_context *context = target_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(4));
    dlp_tensor copy = {0};
    dlp_fence *fence = NULL;
    int32_t seen[2] = {0};
    EXPECT_OK(dlp_copy(context, &input, &copy));
    EXPECT_OK(dlp_fence_create(context, &fence));
    EXPECT_OK(dlp_buffer_upload_after(input.buffer, 8, (int32_t[]){8, 9}, 8, fence));
    EXPECT_OK(dlp_buffer_download_after(copy.buffer, 8, seen, 8, fence));
    ck_assert(seen[0] == 2 && seen[1] == 3);
    EXPECT_VALUES(&input, 0, 1, 8, 9);
    EXPECT_INVALID(dlp_buffer_download_after(copy.buffer, 12, seen, 8, fence), "8 bytes at offset 12");
    dlp_fence_release(fence);
    dlp_tensor_release(&input);
    dlp_tensor_release(&copy);
}
END_TEST

void add_tests(TCase *tests) {
    add_test_in_one_schedule(tests, two_devices_give_the_whole_result_within_the_budget);
    add_test_in_one_schedule(tests, a_cancelled_job_stops_and_gives_back_its_memory);
    tcase_add_test(tests, refuses_contexts_and_models_that_do_not_go_together);
    tcase_add_test(tests, a_run_inside_a_recording_is_refused_and_spoils_nothing);
    add_test_in_one_schedule(tests, a_transfer_after_a_fence_sees_the_work_before_it);
}
