/* How much of its caller's stack the library takes on "cpu". */
#include "model/models.h"

#include <pthread.h>
#include <string.h>

enum {
    STACK_BYTES = 1 << 20,
    PROMISED_BYTES = 64000,
    PAINT = 0xa5
};

static _Alignas(1 << 16) uint8_t stack[STACK_BYTES];

static int64_t stack_taken(void *(*body)(void *), void *user) {
    pthread_attr_t attributes;
    pthread_t thread;
    memset(stack, PAINT, sizeof stack);
    pthread_attr_init(&attributes);
    ck_assert_int_eq(pthread_attr_setstack(&attributes, stack, sizeof stack), 0);
    ck_assert_int_eq(pthread_create(&thread, &attributes, body, user), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    int64_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    return STACK_BYTES - untouched;
}

static void *do_nothing(void *user) {
    return user;
}

/* The body puts its status where its argument points. */
static void expect_small_stack(void *(*body)(void *)) {
    dlp_status status = DLP_CANCELLED;
    ck_assert_int_lt(stack_taken(body, &status) - stack_taken(do_nothing, NULL), PROMISED_BYTES);
    ck_assert_int_eq(status, DLP_OK);
}

static dlp_context *context;

static void *run_every_kernel(void *untyped) {
    dlp_status *status = untyped;
    const char *kernel = NULL;
    *status = DLP_OK;
    for (int32_t i = 0; *status == DLP_OK && i < dlp_selftest_count(); i++)
        *status = dlp_selftest_run(context, i, &kernel);
    return NULL;
}

/* This size streams its output, and these strides stage its input, so both stages are on the stack. */
static void *transpose_large_matrix(void *untyped) {
    dlp_status *status = untyped;
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    *status = dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(4096, 4096), NULL, &input);
    if (*status == DLP_OK)
        *status = dlp_permute(context, &input, &(dlp_permute_params){DLP_INTS(1, 0)}, &output);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    return NULL;
}

static void *load_and_run(void *untyped) {
    static const float zeros[3 * 10 * 14];
    dlp_status *status = untyped;
    dlp_model *model = NULL;
    dlp_tensor input = {0};
    dlp_tensor outputs[2] = {{0}};
    *status = dlp_model_load(context, MODEL_FILE("convnet.onnx"), NULL, &model);
    if (*status == DLP_OK)
        *status = dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(1, 3, 10, 14), zeros, &input);
    if (*status == DLP_OK)
        *status = dlp_model_run(model, &input, outputs);
    release_tensors(outputs, 2);
    dlp_tensor_release(&input);
    dlp_model_release(model);
    return NULL;
}

START_TEST(calls_keep_within_the_promised_stack) {
    context = target_context(_i);
    expect_small_stack(run_every_kernel);
    expect_small_stack(transpose_large_matrix);
    expect_small_stack(load_and_run);
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, calls_keep_within_the_promised_stack, DLP_BACKEND_CPU);
}
