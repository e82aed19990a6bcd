#include "selftest/cases.h"

#include "core/error.h"
#include "core/integer.h"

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

static dlp_status to_nchw(dlp_context *context, const dlp_tensor *input, const void *params,
                          dlp_tensor *output) {
    (void)params;
    return dlp_split(context, input, &(dlp_split_params){.number_split = 1, .trans_format = true}, output);
}

static dlp_status resize(dlp_context *context, const dlp_tensor *input, const void *params,
                         dlp_tensor *output) {
    return dlp_resize(context, input, params, output);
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
    {"reverse", DLP_INT64, {2, {7, 131}}, slice, ":, ::-1", 0},
    {"swap channels", DLP_UINT8, {2, {2003, 3}}, slice, ":, ::-1", 0},
    {"drop a channel", DLP_FLOAT16, {2, {1009, 4}}, slice, ":, :3", 0},
    {"every second element", DLP_FLOAT32, {2, {19, 263}}, slice, "::2, ::2", 0},
    {"every seventh element", DLP_UINT16, {2, {9, 1301}}, slice, ":, ::7", 0},
    {"write with gaps", DLP_FLOAT32, {2, {13, 62}}, scatter, NULL, 0},
    {"transpose", DLP_FLOAT32, {4, {2, 7, 11, 41}}, to_nchw, NULL, 0},
    {"transpose", DLP_UINT8, {4, {1, 9, 15, 83}}, to_nchw, NULL, 0},
    {"thin transpose", DLP_FLOAT16, {4, {1, 11, 13, 9}}, to_nchw, NULL, 0},
    {"nearest resize",
     DLP_UINT8,
     {4, {1, 17, 41, 3}},
     resize,
     &(const dlp_resize_params){.height = 29, .width = 107},
     0},
    {"nearest resize by 2",
     DLP_FLOAT32,
     {4, {1, 3, 9, 37}},
     resize,
     &(const dlp_resize_params){.height = 18, .width = 74, .layout = DLP_NCHW},
     0},
    {"nearest resize of features",
     DLP_FLOAT32,
     {4, {1, 5, 7, 9}},
     resize,
     &(const dlp_resize_params){.height = 8, .width = 11},
     0},
};

const selftest_group dlpi_movement_checks = {cases, COUNT_OF(cases)};
