/* The tuner, and the cache folders that keep its winners. */
#include "support/folder.h"
#include "support/gemms.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>

#define FOLDER SCRATCH_DIR "/tune-test"

/* The same convolution twice and a smaller product. Its weights are not packed, and so dear to transform. */
typedef struct test_work {
    dlp_tensor x, w, y, square, product;
    int32_t layers, calls_to_stop;
    dlp_tuned_layer first;
    bool winner_is_winograd, winner_is_default;
} test_work;

static dlp_status call_gemm(void *user, dlp_context *context) {
    test_work *work = user;
    return dlp_matmul(context, &work->square, &work->square, &(dlp_matmul_params){0}, &work->product);
}

static dlp_status call_work(void *user, dlp_context *context) {
    test_work *work = user;
    const dlp_conv_params params = {.padding = DLP_PADDING_SAME_UPPER, .layout = DLP_NHWC};
    dlp_status status = call_gemm(work, context);
    for (int32_t i = 0; status == DLP_OK && i < 2; i++)
        status = dlp_conv(context, &work->x, &work->w, &params, &work->y);
    return status;
}

static bool note_layer(void *user, const dlp_tuned_layer *layer) {
    test_work *work = user;
    ck_assert_int_eq(layer->number, ++work->layers);
    ck_assert_int_eq(layer->wrong, 0);
    ck_assert(layer->tuned_ms > 0 && layer->tuned_ms <= layer->default_ms);
    if (layer->number == 1) {
        ck_assert_str_eq(layer->product, "144x32 from 3x3x16");
        work->first = *layer;
        work->winner_is_winograd = strstr(layer->winner, "Winograd") != NULL;
        work->winner_is_default = strcmp(layer->winner, "the default") == 0;
    }
    return work->layers != work->calls_to_stop;
}

static dlp_context *open_work(dlp_context_options options, test_work *work) {
    static float ones[32 * 16 * 9];
    for (int32_t i = 0; i < COUNT_OF(ones); i++)
        ones[i] = 1;
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&options, &context));
    *work = (test_work){.x = float_tensor(context, DLP_SHAPE(1, 12, 12, 16), ones),
                        .w = float_tensor(context, DLP_SHAPE(32, 16, 3, 3), ones),
                        .square = float_tensor(context, DLP_SHAPE(20, 20), ones)};
    return context;
}

static void close_work(dlp_context *context, test_work *work) {
    dlp_tensor *tensors[] = {&work->x, &work->w, &work->y, &work->square, &work->product};
    for (int32_t i = 0; i < COUNT_OF(tensors); i++)
        dlp_tensor_release(tensors[i]);
    dlp_context_release(context);
}

/* Records and runs the work in a new context, checks it, and returns whether it went by Winograd's method. */
static bool run_afresh(dlp_context_options options, dlp_stats *stats) {
    static float results[12 * 12 * 32];
    test_work work;
    dlp_context *context = open_work(options, &work);
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_record(context, call_work, &work, &plan));
    ck_assert_int_eq(dlp_context_stats(context).launches, 0);
    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_OK(dlp_tensor_download(&work.y, results, sizeof results));
    ck_assert_float_eq_tol(results[0], 4 * 16, 1e-3F);
    ck_assert_float_eq_tol(results[(12 * 5 + 5) * 32 + 31], 9 * 16, 1e-3F);
    *stats = dlp_context_stats(context);
    dlp_plan_release(plan);
    close_work(context, &work);
    return strstr(stats->last_kernel, "winograd") != NULL;
}

START_TEST(later_contexts_use_the_winners) {
    remove_folder(FOLDER);
    dlp_context_options options = target_options(_i);
    options.cache_dir = FOLDER "/own";
    dlp_stats stats;
    const bool by_default = run_afresh(options, &stats);
    test_work work;
    dlp_context *context = open_work(options, &work);
    EXPECT_OK(dlp_tune(context, call_work, &work,
                       &(dlp_tune_params){.seconds = 600, .progress = note_layer, .user = &work}));
    ck_assert(work.layers == 2 && work.first.count == 2 && work.first.uses == 2 && work.first.tried > 10);
    ck_assert(path_exists(options.cache_dir));
    close_work(context, &work);
    const bool wanted = work.winner_is_default ? by_default : work.winner_is_winograd;
    ck_assert_int_eq(run_afresh(options, &stats), wanted);

    /* The user's own folder has a winner too, for another layer. */
    options.shipped_cache_dir = options.cache_dir;
    options.cache_dir = FOLDER "/other";
    context = open_work(options, &work);
    EXPECT_OK(dlp_tune(context, call_gemm, &work, NULL));
    close_work(context, &work);
    ck_assert_int_eq(run_afresh(options, &stats), wanted);
    ck_assert_int_eq(stats.programs_compiled, 0);
}
END_TEST

START_TEST(the_callback_and_the_budget_stop_the_search) {
    dlp_context_options options = target_options(_i);
    options.no_disk_cache = true;
    test_work work;
    dlp_context *context = open_work(options, &work);
    work.calls_to_stop = 1;
    EXPECT_FAILURE(DLP_CANCELLED,
                   dlp_tune(context, call_work, &work,
                            &(dlp_tune_params){.seconds = 0, .progress = note_layer, .user = &work}),
                   "1 of 2");
    ck_assert(work.layers == 1 && work.first.tried > 0);
    const bool has_winner = !work.winner_is_default;
    work.layers = work.calls_to_stop = 0;
    EXPECT_OK(dlp_tune(context, call_work, &work,
                       &(dlp_tune_params){.seconds = 1e-9, .progress = note_layer, .user = &work}));
    ck_assert(work.layers == 1 && work.first.tried == has_winner);
    close_work(context, &work);
}
END_TEST

typedef struct other_work {
    dlp_tensor x, sums, y;
    int32_t layers;
} other_work;

static dlp_status call_others(void *user, dlp_context *context) {
    other_work *work = user;
    const dlp_status status =
        dlp_reduce(context, &work->x, &(dlp_reduce_params){DLP_REDUCE_SUM, .axes = DLP_INTS(1)}, &work->sums);
    return status == DLP_OK ? dlp_binary(context, &work->sums, &work->sums, DLP_OP_ADD, &work->y) : status;
}

static bool note_other(void *user, const dlp_tuned_layer *layer) {
    EXPECT(strstr(layer->product, layer->number == 1 ? "reduce_teams on 64" : "map_lanes"), "%s",
           layer->product);
    ck_assert(layer->tried == layer->candidates && layer->tuned_ms > 0 &&
              layer->tuned_ms <= layer->default_ms);
    ((other_work *)user)->layers++;
    return true;
}

START_TEST(a_gpu_tunes_its_other_kernels_without_running_the_work) {
    static float values[64][8];
    for (int32_t i = 0; i < 64; i++)
        values[i][i % 8] = (float)i;
    dlp_context_options options = target_options(_i);
    options.no_disk_cache = true;
    dlp_context *context = NULL;
    other_work work = {0};
    EXPECT_OK(dlp_context_create(&options, &context));
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(64, 8), values, &work.x));
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(64), values, &work.y));
    EXPECT_OK(
        dlp_tune(context, call_others, &work, &(dlp_tune_params){.progress = note_other, .user = &work}));
    ck_assert_int_eq(work.layers, strcmp(target_at(_i)->variant, "cpu") == 0 ? 0 : 2);
    float got[64];
    EXPECT_OK(dlp_tensor_download(&work.y, got, sizeof got));
    ck_assert_mem_eq(got, values, sizeof got);
    EXPECT_OK(call_others(&work, context));
    EXPECT_OK(dlp_tensor_download(&work.y, got, sizeof got));
    for (int32_t i = 0; i < 64; i++)
        ck_assert_float_eq(got[i], 2.0F * (float)i);
    dlp_tensor_release(&work.x);
    dlp_tensor_release(&work.sums);
    dlp_tensor_release(&work.y);
    dlp_context_release(context);
}
END_TEST

START_TEST(refusals_name_their_cause) {
    dlp_context_options options = target_options(_i);
    options.cache_dir = "/dev/null/cache";
    test_work work;
    dlp_context *context = open_work(options, &work);
    dlp_plan *plan = NULL;
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_tune(context, call_work, &work, NULL), "stored", "/dev/null/cache");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_tune(reference_context(), call_work, &work, NULL), "nothing to tune");
    EXPECT_INVALID(dlp_tune(context, call_work, &work, &(dlp_tune_params){.seconds = NAN}), "seconds");
    EXPECT_INVALID(dlp_tune(context, NULL, NULL, NULL), "work");
    work.w.shape.dims[1] = 15;
    EXPECT_INVALID(dlp_plan_record(context, call_work, &work, &plan), "conv", "channels");
    ck_assert_ptr_null(plan);
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_INVALID(dlp_tune(context, call_work, &work, NULL), "being recorded");
    EXPECT_INVALID(dlp_plan_record(context, call_work, &work, &plan), "being recorded");
    close_work(context, &work);
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, later_contexts_use_the_winners, DLP_BACKEND_CPU);
    /* A GPU schedule compiles a program for most candidates, so those are for long runs. */
    const target_range opencl = targets_of(DLP_BACKEND_OPENCL);
    for (int32_t i = opencl.begin; i < opencl.end; i++)
        if (case_scale() > 1 || strcmp(target_at(i)->variant, "cpu") == 0)
            tcase_add_loop_test(tests, later_contexts_use_the_winners, i, i + 1);
    add_backend_test(tests, the_callback_and_the_budget_stop_the_search, DLP_BACKEND_CPU);
    add_backend_test(tests, a_gpu_tunes_its_other_kernels_without_running_the_work, DLP_BACKEND_OPENCL);
    add_backend_test(tests, refusals_name_their_cause, DLP_BACKEND_CPU);
}
