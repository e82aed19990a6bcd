/* Sessions and their plans. ThreadSanitizer runs this too. */
#include "model/models.h"

#include <pthread.h>
#include <string.h>

#define RECORDED_SHAPE DLP_SHAPE(2, 3, 10, 14)

static dlp_session *new_session(dlp_model *model, int32_t max_plans) {
    dlp_session *session = NULL;
    EXPECT_OK(dlp_session_create(model, &(dlp_session_options){.max_plans = max_plans}, &session));
    return session;
}

static void run_convnet(dlp_session *session, dlp_shape shape) {
    dlp_tensor input = patterned_tensor(dlp_session_context(session), shape);
    dlp_tensor outputs[2] = {{0}};
    EXPECT_OK(dlp_session_run(session, &input, outputs));
    if (dlp_shape_equal(shape, RECORDED_SHAPE))
        expect_recorded(MODEL_FILE("convnet.f32"), outputs, 2);
    release_tensors(outputs, 2);
    dlp_tensor_release(&input);
}

static int64_t bytes_of(const dlp_session *session) {
    EXPECT_OK(dlp_finish(dlp_session_context(session)));
    return dlp_context_stats(dlp_session_context(session)).device_bytes;
}

START_TEST(shares_the_weights_and_the_programs) {
    dlp_context *context = new_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("convnet.onnx"));
    const int64_t loaded = bytes_of(dlp_model_session(model));
    ck_assert_int_ge(loaded, dlp_model_describe(model)->weight_bytes);
    run_convnet(dlp_model_session(model), RECORDED_SHAPE);
    dlp_session *session = new_session(model, 0);
    ck_assert_int_eq(bytes_of(session), 0);
    run_convnet(session, RECORDED_SHAPE);
    ck_assert_int_le(bytes_of(session), bytes_of(dlp_model_session(model)) - loaded);
    const dlp_stats stats = dlp_context_stats(dlp_session_context(session));
    ck_assert_int_eq(stats.programs_compiled + stats.programs_loaded, 0);
    dlp_session_release(session);
    dlp_model_release(model);
    dlp_context_release(context);
}

START_TEST(outlives_its_model_and_the_models_context) {
    dlp_context *context = new_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("convnet.onnx"));
    dlp_session *session = new_session(model, 0);
    dlp_session_release(dlp_model_session(model));
    dlp_model_release(model);
    dlp_context_release(context);
    run_convnet(session, RECORDED_SHAPE);
    dlp_session_release(session);
}

static int64_t plans_after(dlp_session *session, int64_t height) {
    run_convnet(session, DLP_SHAPE(2, 3, height, 14));
    return dlp_session_describe(session).plans_made;
}

START_TEST(keeps_the_plans_that_were_used_last) {
    dlp_model *model = load_model(target_context(_i), MODEL_FILE("convnet.onnx"));
    dlp_session *session = new_session(model, 2);
    ck_assert_int_eq(plans_after(session, 10), 1);
    ck_assert_int_eq(plans_after(session, 12), 2);
    ck_assert_int_eq(plans_after(session, 10), 2);
    ck_assert_int_eq(plans_after(session, 8), 3);
    ck_assert_int_eq(plans_after(session, 10), 3);
    ck_assert_int_eq(plans_after(session, 12), 4);
    ck_assert_int_eq(dlp_session_describe(session).plans_kept, 2);
    dlp_session_trim(session);
    ck_assert_int_eq(dlp_session_describe(session).plans_kept, 0);
    ck_assert_int_eq(bytes_of(session), 0);
    ck_assert_int_eq(plans_after(session, 10), 5);
    dlp_session_release(session);
    dlp_model_release(model);
}

START_TEST(holds_none_of_the_callers_buffers) {
    dlp_model *model = load_model(target_context(_i), MODEL_FILE("convnet.onnx"));
    dlp_session *session = new_session(model, 0);
    dlp_tensor ports[3] = {patterned_tensor(dlp_session_context(session), RECORDED_SHAPE)};
    EXPECT_OK(dlp_session_run(session, ports, ports + 1));
    int64_t left = bytes_of(session);
    for (int32_t i = 0; i < COUNT_OF(ports); i++) {
        left -= dlp_tensor_bytes(&ports[i]);
        dlp_tensor_release(&ports[i]);
        ck_assert_int_eq(bytes_of(session), left);
    }
    dlp_session_release(session);
    dlp_model_release(model);
}

START_TEST(refuses_what_it_cannot_take) {
    dlp_model *model = load_model(reference_context(), MODEL_FILE("convnet.onnx"));
    dlp_session *session = dlp_model_session(model);
    EXPECT_INVALID(dlp_session_create(NULL, NULL, &session), "session_create", "model");
    ck_assert_ptr_null(session);
    EXPECT_INVALID(dlp_session_create(model, NULL, NULL), "session");
    EXPECT_INVALID(dlp_session_create(model, &(dlp_session_options){.max_plans = -1}, &session), "max_plans");
    EXPECT_INVALID(dlp_session_create(model, &(dlp_session_options){.threads = -1}, &session), "threads");
    EXPECT_FAILURE(DLP_UNSUPPORTED,
                   dlp_session_create(model, &(dlp_session_options){.reserved[3] = 1}, &session), "reserved");
    session = new_session(model, 0);
    dlp_tensor ports[3] = {patterned_tensor(reference_context(), RECORDED_SHAPE)};
    EXPECT_INVALID(dlp_session_run(session, ports, ports + 1), "input 'x'", "another context");
    EXPECT_INVALID(dlp_session_run(NULL, ports, ports + 1), "session");
    dlp_session_cancel(dlp_model_session(model));
    EXPECT_FAILURE(DLP_CANCELLED, dlp_model_run(model, ports, ports + 1), "cancelled");
    EXPECT_OK(dlp_model_run(model, ports, ports + 1));
    release_tensors(ports, 3);
    dlp_session_release(session);
    dlp_session_release(NULL);
    dlp_model_release(model);
}

enum {
    THREADS = 4,
    TURNS = 12,
    MOST_BYTES = 64
};

typedef dlp_status turn_runner(dlp_session *session, int32_t turn, dlp_tensor *outputs);

/* Check's assertions belong to the main thread, so a worker only leaves its results. */
typedef struct worker {
    pthread_t thread;
    dlp_model *model;
    bool uses_own_session;
    turn_runner *run;
    uint8_t results[TURNS][MOST_BYTES];
    char trouble[1024];
} worker;

static dlp_status turn_of_convnet(dlp_session *session, int32_t turn, dlp_tensor *outputs) {
    float values[3 * 12 * 14];
    for (int32_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (float)((i * 7 + turn) % 23) / 8 - 1;
    dlp_tensor input = {0};
    dlp_status status = dlp_tensor_create(dlp_session_context(session), DLP_FLOAT32,
                                          DLP_SHAPE(1, 3, 8 + 2 * (turn % 3), 14), values, &input);
    if (status == DLP_OK)
        status = dlp_session_run(session, &input, outputs);
    dlp_tensor_release(&input);
    return status;
}

static dlp_status turn_of_powers(dlp_session *session, int32_t turn, dlp_tensor *outputs) {
    dlp_context *context = dlp_session_context(session);
    dlp_tensor inputs[3] = {{0}};
    const bool failed =
        dlp_tensor_create(context, DLP_INT64, SCALAR_SHAPE, &(int64_t){turn % 5}, &inputs[0]) ||
        dlp_tensor_create(context, DLP_INT32, SCALAR_SHAPE, &(int32_t){1000}, &inputs[1]) ||
        dlp_tensor_create(context, DLP_INT32, DLP_SHAPE(2), (int32_t[]){turn, 1}, &inputs[2]);
    const dlp_status status = failed ? DLP_OUT_OF_MEMORY : dlp_session_run(session, inputs, outputs);
    release_tensors(inputs, 3);
    return status;
}

static void *work(void *argument) {
    worker *self = argument;
    dlp_session *session = dlp_model_session(self->model);
    dlp_tensor outputs[2] = {{0}};
    bool failed = !self->uses_own_session && dlp_session_create(self->model, NULL, &session);
    for (int32_t turn = 0; turn < TURNS && !failed; turn++)
        failed = self->run(session, turn, outputs) ||
                 dlp_tensor_download(outputs, self->results[turn], dlp_tensor_bytes(outputs));
    if (failed)
        snprintf(self->trouble, sizeof self->trouble, "%s", dlp_last_error());
    release_tensors(outputs, 2);
    dlp_session_release(session);
    return NULL;
}

/* One of the threads runs the model's own session while the others come and go. */
static void compare_threads(int32_t target, const char *path, turn_runner *run) {
    static worker workers[THREADS + 1];
    dlp_context *context = new_context(target);
    dlp_model *model = load_model(context, path);
    for (int32_t i = 0; i <= THREADS; i++)
        workers[i] = (worker){.model = model, .uses_own_session = i == 0, .run = run};
    for (int32_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    for (int32_t i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    const worker *alone = &workers[THREADS];
    work(&workers[THREADS]);
    for (int32_t i = 0; i <= THREADS; i++) {
        EXPECT(!workers[i].trouble[0], "thread %" PRId32 ": %s", i, workers[i].trouble);
        EXPECT(memcmp(workers[i].results, alone->results, sizeof alone->results) == 0,
               "thread %" PRId32 " has other results than one thread alone", i);
    }
    EXPECT(memcmp(alone->results[1], alone->results[2], MOST_BYTES) != 0, "the turns have equal results");
    dlp_model_release(model);
    dlp_context_release(context);
}

START_TEST(threads_share_a_model) {
    compare_threads(_i, MODEL_FILE("convnet.onnx"), turn_of_convnet);
    compare_threads(_i, MODEL_FILE("powers.onnx"), turn_of_powers);
}

/* It runs inside a launch, so the cancellation comes after the run's first check. */
static void cancel_and_work(void *session, int32_t count, dlp_thread_work *share, void *job) {
    dlp_session_cancel(*(dlp_session **)session);
    for (int32_t i = 0; i < count; i++)
        share(job, i);
}

START_TEST(cpu_is_cancelled_between_layers) {
    dlp_session *cancelled = NULL;
    const dlp_context_options options = {
        .device = "cpu", .threads = 2, .parallel = cancel_and_work, .parallel_user = &cancelled};
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&options, &context));
    dlp_model *model = load_model(context, MODEL_FILE("convnet.onnx"));
    dlp_tensor ports[3] = {patterned_tensor(context, DLP_SHAPE(2, 3, 128, 128))};
    EXPECT_OK(dlp_model_prepare(model, ports, ports + 1));
    cancelled = dlp_model_session(model);
    EXPECT_FAILURE(DLP_CANCELLED, dlp_model_run(model, ports, ports + 1), "cancelled");
    cancelled = NULL;
    run_convnet(dlp_model_session(model), RECORDED_SHAPE);
    release_tensors(ports, 3);
    dlp_model_release(model);
    dlp_context_release(context);
}

void add_tests(TCase *tests) {
    add_test_in_one_schedule(tests, shares_the_weights_and_the_programs);
    add_test_in_one_schedule(tests, outlives_its_model_and_the_models_context);
    add_test_in_one_schedule(tests, keeps_the_plans_that_were_used_last);
    add_test_in_one_schedule(tests, holds_none_of_the_callers_buffers);
    tcase_add_test(tests, refuses_what_it_cannot_take);
    add_test_in_one_schedule(tests, threads_share_a_model);
    tcase_add_test(tests, cpu_is_cancelled_between_layers);
}
