/* Running in pieces. test_tiling.py adds random graphs. */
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
    const dlp_tiling_params params = {.max_bytes = 40000, .progress = follow, .progress_user = &log};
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

enum {
    MOST_OUTPUTS = 16
};

typedef struct tall_job {
    dlp_context *host, *device;
    dlp_model *model;
    dlp_tensor input, outputs[MOST_OUTPUTS];
    dlp_tiling_report report;
} tall_job;

static dlp_status run_tall(const char *path, int64_t max_bytes, tall_job *job) {
    *job = (tall_job){0};
    EXPECT_OK(dlp_context_create(&(dlp_context_options){.device = "cpu"}, &job->host));
    EXPECT_OK(dlp_context_create(&(dlp_context_options){.device = "cpu"}, &job->device));
    job->model = load_model(job->device, path);
    job->input = patterned_tensor(job->host, DLP_SHAPE(1, 4, 1001, 6));
    return dlp_model_run_tiled(&job->model, 1, job->host, &job->input,
                               &(dlp_tiling_params){.max_bytes = max_bytes}, job->outputs, &job->report);
}

static void stop_tall(tall_job *job) {
    release_tensors(job->outputs, MOST_OUTPUTS);
    dlp_tensor_release(&job->input);
    dlp_model_release(job->model);
    dlp_context_release(job->device);
    dlp_context_release(job->host);
}

START_TEST(every_local_operator_leaves_no_seam) {
    const int64_t budget = 700000;
    tall_job job;
    EXPECT_OK(run_tall(MODEL_FILE("local.onnx"), budget, &job));
    ck_assert_int_gt(job.report.pieces, 3);
    ck_assert_int_le(dlp_context_stats(job.device).peak_device_bytes, budget);

    dlp_model *whole = load_model(job.host, MODEL_FILE("local.onnx"));
    dlp_tensor wanted[MOST_OUTPUTS] = {{0}};
    EXPECT_OK(dlp_model_run(whole, &job.input, wanted));
    for (int32_t i = 0; i < dlp_model_describe(whole)->output_count; i++) {
        float *values = downloaded(&wanted[i]);
        forget_case();
        describe_case("%s", dlp_model_describe(whole)->outputs[i].name);
        EXPECT_SHAPE(job.outputs[i].shape, wanted[i].shape);
        expect_floats(&job.outputs[i], values, TOLERANCE);
        free(values);
    }
    release_tensors(wanted, MOST_OUTPUTS);
    dlp_model_release(whole);
    stop_tall(&job);
}
END_TEST

START_TEST(a_cut_that_cannot_work_is_refused_with_the_cause) {
    tall_job job;
    EXPECT_FAILURE(DLP_UNSUPPORTED, run_tall(MODEL_FILE("refused/global.onnx"), 50000, &job), "not local");
    stop_tall(&job);
    EXPECT_FAILURE(DLP_UNSUPPORTED, run_tall(MODEL_FILE("refused/sized.onnx"), 50000, &job), "Div",
                   "input's size");
    stop_tall(&job);
    EXPECT_FAILURE(DLP_OUT_OF_MEMORY, run_tall(MODEL_FILE("local.onnx"), 1000, &job), "1000 bytes",
                   "the smallest that works");
    stop_tall(&job);
}
END_TEST

START_TEST(ports_may_share_a_buffer) {
    shared_affine job = start(0);
    dlp_tensor first_row;
    EXPECT_OK(dlp_tensor_view(job.inputs[0].buffer, 0, DLP_FLOAT32, DLP_SHAPE(3), NULL, &first_row));
    EXPECT_OK(dlp_model_run_tiled(job.models, 1, job.host, (dlp_tensor[]){job.inputs[0], first_row}, NULL,
                                  job.outputs, NULL));
    float *x = downloaded(&job.inputs[0]);
    float *y = downloaded(&job.outputs[0]);
    ck_assert_float_eq(y[3 * ROWS - 1], 3 * x[3 * ROWS - 1] + x[2]);
    free(x);
    free(y);
    stop(&job);
}
END_TEST

START_TEST(a_cancelled_job_stops_and_gives_back_its_memory) {
    shared_affine job = start(_i);
    progress_log log = {.stop_at = 2};
    const int64_t held = dlp_context_stats(job.host).device_bytes;
    const dlp_tiling_params params = {.max_bytes = 40000, .progress = follow, .progress_user = &log};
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

START_TEST(other_external_weights_make_another_model) {
    shared_affine job = start(0);
    int64_t bytes = 0;
    uint8_t *file = read_file(MODEL_FILE("external.onnx"), &bytes);
    dlp_model *models[2];
    for (int32_t i = 0; i < 2; i++)
        EXPECT_OK(dlp_model_load_memory(job.devices[i], file, bytes, i ? MODEL_FILE("retrained") : MODELS_DIR,
                                        NULL, &models[i]));
    EXPECT_INVALID(dlp_model_run_tiled(models, 2, job.host, job.inputs, NULL, job.outputs, NULL),
                   "same file");
    dlp_model_release(models[0]);
    dlp_model_release(models[1]);
    free(file);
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
                   "input 'x'", "another context");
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
    tcase_add_test(tests, every_local_operator_leaves_no_seam);
    tcase_add_test(tests, a_cut_that_cannot_work_is_refused_with_the_cause);
    tcase_add_test(tests, ports_may_share_a_buffer);
    add_test_in_one_schedule(tests, two_devices_give_the_whole_result_within_the_budget);
    add_test_in_one_schedule(tests, a_cancelled_job_stops_and_gives_back_its_memory);
    tcase_add_test(tests, other_external_weights_make_another_model);
    tcase_add_test(tests, refuses_contexts_and_models_that_do_not_go_together);
    tcase_add_test(tests, a_run_inside_a_recording_is_refused_and_spoils_nothing);
    add_test_in_one_schedule(tests, a_transfer_after_a_fence_sees_the_work_before_it);
}
