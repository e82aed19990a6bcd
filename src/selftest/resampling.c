#include "selftest/cases.h"

#include "base/integer.h"

static dlp_status resize(dlp_context *context, const dlp_tensor *input, const void *params,
                         dlp_tensor *output) {
    return dlp_resize(context, input, params, output);
}

static dlp_status preprocess(dlp_context *context, const dlp_tensor *input, const void *params,
                             dlp_tensor *output) {
    return dlp_preprocess(context, input, params, output);
}

/* clang-format off */
#define RESIZE(...) resize, &(const dlp_resize_params){__VA_ARGS__}
#define PREPROCESS(...) preprocess, &(const dlp_preprocess_params){__VA_ARGS__}

static const dlp_region regions[] = {{1, 3, 9, 37}, {4, 11, 14, 5}};

static const selftest_case cases[] = {
    {"linear resize", DLP_FLOAT32, {4, {1, 2, 7, 19}},
     RESIZE(11, 43, DLP_NCHW, DLP_MATCH_PYTORCH, .mode = DLP_RESIZE_LINEAR), 1e-5},
    {"antialiased resize", DLP_FLOAT32, {4, {1, 37, 35, 4}},
     RESIZE(1, 2, .match = DLP_MATCH_PILLOW, .mode = DLP_RESIZE_LINEAR), 1e-5},
    {"linear resize of 3 elements", DLP_FLOAT32, {4, {1, 1, 3, 1}}, RESIZE(2, 9, .mode = DLP_RESIZE_LINEAR), 1e-5},
    {"cubic resize", DLP_FLOAT16, {4, {1, 6, 9, 6}},
     RESIZE(5, 11, .match = DLP_MATCH_OPENCV, .mode = DLP_RESIZE_CUBIC), 1e-3},
    {"linear resize of grey", DLP_UINT8, {4, {2, 9, 61, 1}},
     RESIZE(6, 27, .match = DLP_MATCH_OPENCV, .mode = DLP_RESIZE_LINEAR), 1},
    {"cubic resize of RGB", DLP_UINT8, {4, {1, 9, 13, 3}},
     RESIZE(7, 21, .match = DLP_MATCH_PILLOW, .mode = DLP_RESIZE_CUBIC), 1},
    {"preprocess BGRA", DLP_UINT8, {3, {11, 45, 4}},
     PREPROCESS(12, 19, DLP_PIXELS_BGRA, .letterbox = true, .border = {114, 114, 114}), 1e-5},
    {"preprocess regions of NV12", DLP_UINT8, {2, {27, 40}},
     PREPROCESS(9, 17, DLP_PIXELS_NV12, .regions = regions, .region_count = COUNT_OF(regions), .letterbox = true,
                .mean = {0.485F, 0.456F, 0.406F}, .std = {0.229F, 0.224F, 0.225F}), 1e-5},
    {"preprocess I420 to float16", DLP_UINT8, {2, {15, 22}},
     PREPROCESS(7, 18, DLP_PIXELS_I420, .filter = DLP_FILTER_CUBIC, .dtype = DLP_FLOAT16, .layout = DLP_NHWC),
     1e-3},
    {"preprocess YUYV to uint8", DLP_UINT8, {3, {9, 50, 2}},
     PREPROCESS(5, 13, DLP_PIXELS_YUYV, .dtype = DLP_UINT8, .bgr = true), 1},
};
/* clang-format on */

const selftest_group dlpi_resampling_checks = {cases, COUNT_OF(cases)};
