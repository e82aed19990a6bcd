#include "selftest/cases.h"

#include "base/error.h"
#include "base/integer.h"

static dlp_status slice(dlp_context *context, const dlp_tensor *input, const void *index,
                        dlp_tensor *output) {
    dlp_slice_params params;
    TRY(dlp_slice_parse(index, &params));
    return dlp_slice(context, input, &params, output);
}

/* Copies the input, and then writes its even columns over its odd ones. */
static dlp_status scatter(dlp_context *context, const dlp_tensor *input, const void *params,
                          dlp_tensor *output) {
    (void)params;
    dlp_slice_params index;
    dlp_tensor even;
    dlp_tensor odd;
    TRY(dlp_copy(context, input, output));
    TRY(dlp_slice_parse("..., ::2", &index));
    TRY(dlp_slice_view(input, &index, &even));
    TRY(dlp_slice_parse("..., 1::2", &index));
    TRY(dlp_slice_view(output, &index, &odd));
    return dlp_copy(context, &even, &odd);
}

static dlp_status step(dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *output) {
    return dlp_chain(context, input, &(dlp_chain_params){params, 1}, output);
}

/* Joins the input's three planes as channels. */
static dlp_status concat(dlp_context *context, const dlp_tensor *input, const void *params,
                         dlp_tensor *output) {
    (void)params;
    dlp_tensor planes[3];
    TRY(dlp_split_view(input, &(dlp_split_params){.count = COUNT_OF(planes)}, planes));
    return dlp_concat(context, planes, &(dlp_concat_params){.axis = -1, .count = COUNT_OF(planes)}, output);
}

#define STEP(kind, ...)                                                                                      \
    step, &(const dlp_chain_step) {                                                                          \
        .kind = &(const dlp_##kind##_params) {                                                               \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }

static const selftest_case cases[] = {
    {"copy", DLP_FLOAT32, {1, {20011}}, slice, "...", 0},
    {"crop, aligned", DLP_FLOAT32, {3, {3, 20, 64}}, slice, ":, 2:-2, 4:-4", 0},
    {"crop, unaligned", DLP_UINT8, {3, {21, 67, 3}}, slice, "1:, 5:-7", 0},
    {"crop of eight axes",
     DLP_INT16,
     {8, {3, 3, 3, 3, 3, 3, 3, 11}},
     slice,
     "1:, 1:, 1:, 1:, 1:, 1:, 1:, 1:",
     0},
    {"mirror", DLP_UINT8, {3, {9, 203, 3}}, slice, ":, ::-1", 0},
    {"mirror, aligned", DLP_UINT8, {3, {23, 192, 3}}, slice, ":, ::-1", 0},
    {"reverse", DLP_INT64, {2, {7, 131}}, slice, ":, ::-1", 0},
    {"swap channels", DLP_UINT8, {2, {2003, 3}}, slice, ":, ::-1", 0},
    {"drop a channel", DLP_FLOAT16, {2, {1009, 4}}, slice, ":, :3", 0},
    {"every second element", DLP_FLOAT32, {2, {19, 263}}, slice, "::2, ::2", 0},
    {"every seventh element", DLP_UINT16, {2, {9, 1301}}, slice, ":, ::7", 0},
    {"write with gaps", DLP_FLOAT32, {2, {13, 62}}, scatter, NULL, 0},
    {"transpose", DLP_FLOAT32, {3, {2, 77, 41}}, STEP(permute, {3, {0, 2, 1}}), 0},
    {"transpose", DLP_UINT8, {2, {135, 83}}, STEP(permute, {0}), 0},
    {"thin transpose", DLP_FLOAT16, {2, {143, 9}}, STEP(permute, {0}), 0},
    {"interleave", DLP_UINT8, {2, {3, 1201}}, STEP(permute, {0}), 0},
    {"deinterleave", DLP_FLOAT32, {2, {301, 3}}, STEP(permute, {0}), 0},
    {"broadcast", DLP_INT32, {2, {7, 1}}, STEP(broadcast, {3, {2, 7, 301}}), 0},
    {"pad pixels",
     DLP_UINT8,
     {3, {15, 61, 3}},
     STEP(pad, .before = {3, {2, 3, 0}}, .after = {3, {1, 2, 0}}, .value = 114),
     0},
    {"pad features", DLP_FLOAT32, {3, {5, 7, 9}}, STEP(pad, .before = {3, {1, 2, 0}}, .value = 0.5), 0},
    {"concat channels", DLP_UINT8, {3, {3, 517, 3}}, concat, NULL, 0},
    {"nearest resize", DLP_UINT8, {4, {1, 17, 41, 3}}, STEP(resize, .height = 29, .width = 107), 0},
    {"nearest resize by 2",
     DLP_FLOAT32,
     {4, {1, 3, 9, 37}},
     STEP(resize, .height = 18, .width = 74, .layout = DLP_NCHW),
     0},
};

const selftest_group dlpi_movement_checks = {cases, COUNT_OF(cases)};
