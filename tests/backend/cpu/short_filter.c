/* Resizes with few taps and dense rows have loops of their own, which random views seldom reach. */
#include "support/nearly.h"
#include "support/suite.h"

#include <string.h>

typedef struct ratio {
    int64_t from, to;
} ratio;

static void expect_short_filter(int32_t target) {
    const char *kernel = dlp_context_stats(target_context(target)).last_kernel;
    EXPECT(strstr(kernel, "short filter"), "%s ran \"%s\"", target_at(target)->name, kernel);
}

/* These ratios make weights of a few bits, so every sum is exact and the levels must be the reference's. */
static void check_bytes(random_case *drawn) {
    static const ratio ratios[] = {{2, 1}, {1, 2}, {3, 2}, {1, 4}, {1, 1}, {5, 4}};
    random_source *random = &drawn->random;
    const ratio rows = RANDOM_PICK(random, ratios);
    const ratio columns = RANDOM_PICK(random, ratios);
    const int64_t height = random_between(random, 2, 6);
    const int64_t width = random_between(random, 64, random_chance(random, 10) ? 1200 : 130);
    const dlp_resize_params params = {.height = height * rows.to,
                                      .width = width * columns.to,
                                      .mode = DLP_RESIZE_LINEAR,
                                      .match = DLP_MATCH_PYTORCH};
    const drawn_input input = {.dtype = DLP_UINT8,
                               .shape = DLP_SHAPE(random_between(random, 1, 2), height * rows.from,
                                                  width * columns.from, random_between(random, 1, 5))};
    describe_case("size=%" PRId64 "x%" PRId64, params.height, params.width);
    compare_nearly(drawn, &(test_job){&resize_operator, &params, 1, 1}, &input, VIEWS_DENSE,
                   (tolerance){0, 0});
    expect_short_filter(drawn->target);
}

static void check_floats(random_case *drawn) {
    random_source *random = &drawn->random;
    const drawn_input input = {.dtype = DLP_FLOAT32,
                               .shape =
                                   DLP_SHAPE(random_between(random, 2, 3), random_between(random, 2, 4),
                                             random_between(random, 2, 5), random_between(random, 32, 90)),
                               .spread = 1,
                               .specials = random_chance(random, 50)};
    dlp_resize_axes_params params = {.mode = random_chance(random, 50) ? DLP_RESIZE_LINEAR : DLP_RESIZE_CUBIC,
                                     .sizes.count = 4};
    for (int32_t axis = 0; axis < 4; axis++) {
        const int64_t size = input.shape.dims[axis];
        const int64_t most = axis == 3 && random_chance(random, 10) ? 3000 : 2 * size;
        params.sizes.values[axis] =
            axis == 0 || random_chance(random, 30) ? size : random_between(random, size / 2 + 1, most);
    }
    describe_case("mode=%d sizes=%" PRId64 "x%" PRId64 "x%" PRId64, params.mode, params.sizes.values[1],
                  params.sizes.values[2], params.sizes.values[3]);
    compare_nearly(drawn, &(test_job){&resize_axes_operator, &params, 1, 1}, &input, VIEWS_DENSE,
                   (tolerance){4e-6, 0});
    if (params.sizes.values[3] != input.shape.dims[3])
        expect_short_filter(drawn->target);
}

START_TEST(bytes) {
    for_sampled_cases(_i, "short filter of bytes", check_bytes);
}
END_TEST

START_TEST(floats) {
    for_sampled_cases(_i, "short filter of floats", check_floats);
}
END_TEST

void add_tests(TCase *tests) {
    for (int32_t target = 0; target < target_count(); target++) {
        const test_target *used = target_at(target);
        if (used->backend == DLP_BACKEND_CPU && strcmp(used->variant, "portable") != 0) {
            tcase_add_loop_test(tests, bytes, target, target + 1);
            tcase_add_loop_test(tests, floats, target, target + 1);
        }
    }
}
