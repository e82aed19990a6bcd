/* The OpenCL program cache, in memory and on disk. */
#include "support/folder.h"
#include "support/suite.h"

#include <stdlib.h>

#define FOLDER SCRATCH_DIR "/cache-test"

/* Runs one small job in a context of its own. */
static dlp_stats run_once(dlp_context_options options) {
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&options, &context));
    EXPECT_VALUES(applied(context, &copy_operator, DLP_SHAPE(4), NULL), 0, 1, 2, 3);
    const dlp_stats stats = dlp_context_stats(context);
    release_applied();
    dlp_context_release(context);
    return stats;
}

static void count_info(void *count, dlp_log_level level, const char *message) {
    *(int32_t *)count += level == DLP_LOG_INFO && message[0];
}

START_TEST(a_second_context_loads_from_disk) {
    remove_folder(FOLDER);
    int32_t messages = 0;
    dlp_context_options options = target_options(_i);
    options.cache_dir = FOLDER "/made/on/demand";
    options.log = count_info;
    options.log_user = &messages;
    const dlp_stats first = run_once(options);
    ck_assert(first.programs_compiled == 1 && first.programs_loaded == 0 && messages == 1);
    ck_assert(path_exists(options.cache_dir));

    set_variable("DLPRIM_CACHE_DIR", options.cache_dir);
    options.cache_dir = NULL;
    const dlp_stats second = run_once(options);
    ck_assert(second.programs_compiled == 0 && second.programs_loaded == 1 && messages == 2);
}
END_TEST

START_TEST(the_disk_cache_is_on_by_default_and_can_be_turned_off) {
    remove_folder(FOLDER);
    set_variable("DLPRIM_CACHE_DIR", NULL);
    char *absolute = make_folder(FOLDER);
    set_variable(cache_home_variable, absolute);
    free(absolute);
    dlp_context_options memory_only = target_options(_i);
    memory_only.no_disk_cache = true;
    ck_assert_int_eq(run_once(memory_only).programs_compiled, 1);
    ck_assert(!path_exists(FOLDER "/dlprim"));
    ck_assert_int_eq(run_once(target_options(_i)).programs_compiled, 1);
    ck_assert(path_exists(FOLDER "/dlprim"));
    ck_assert_int_eq(run_once(memory_only).programs_loaded, 0);
}
END_TEST

static int64_t programs(const dlp_context *context) {
    const dlp_stats stats = dlp_context_stats(context);
    return stats.programs_compiled + stats.programs_loaded;
}

/* The same three jobs, at a size and an offset that differ with each step. */
static void run_pictures(dlp_context *context, int64_t step) {
    const dlp_shape picture = DLP_SHAPE(1, 61 + 4 * step, 301 + 13 * step, 3);
    const dlp_crop_params crop = {.shape = DLP_INTS(1, 41 + 2 * step, 201 + 5 * step, 3),
                                  .offsets = DLP_INTS(0, 2 * step, 1 + step, 0)};
    const dlp_resize_params resize = {.height = 97 + 6 * step, .width = 451 + 17 * step};
    dlp_slice_params mirror = {0};
    EXPECT_OK(dlp_slice_parse(":, :, ::-1", &mirror));
    applied(context, &crop_operator, picture, &crop);
    applied(context, &resize_operator, picture, &resize);
    applied(context, &slice_operator, picture, &mirror);
}

START_TEST(new_sizes_and_offsets_compile_nothing) {
    dlp_context *context = new_context(_i);
    run_pictures(context, 0);
    const int64_t first = programs(context);
    ck_assert_int_gt(first, 0);
    for (int64_t step = 1; step < 10; step++)
        run_pictures(context, step);
    ck_assert_int_eq(programs(context), first);
    dlp_context_release(context);
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, a_second_context_loads_from_disk, DLP_BACKEND_OPENCL);
    add_backend_test(tests, the_disk_cache_is_on_by_default_and_can_be_turned_off, DLP_BACKEND_OPENCL);
    add_backend_test(tests, new_sizes_and_offsets_compile_nothing, DLP_BACKEND_OPENCL);
}
