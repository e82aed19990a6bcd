#include "files/files.h"
#include "job.h"
#include "message.h"
#include "verbs/verbs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define AXIS_NOT_GIVEN INT32_MIN

static const char help[] =
    "Usage: dlprim split IN -o 'piece{}.npy' --axis=N --ratio=A,B [OPTIONS]\n\n"
    "Cuts along one axis into pieces that may overlap. {} in the output's name counts them from 0.\n"
    "A picture has the shape (1,H,W,C), so this gives its two halves, each with 8 rows of the other:\n\n"
    "  dlprim split photo.jpg -o 'half{}.png' --axis=1 --ratio=1,1 --extend-top=0,8 --extend-bottom=8,0\n";

static const int64_t *one_per_piece(const char *name, long_list list, int32_t pieces) {
    if (list.values && list.count != pieces)
        usage_error("--%s needs as many entries as --ratio, %" PRId32 ", but has %" PRId32, name, pieces,
                    list.count);
    return list.values;
}

bool split_main(int argc, char **argv) {
    dlp_split_params params = {.axis = AXIS_NOT_GIVEN};
    long_list ratio = {0};
    long_list top = {0};
    long_list bottom = {0};
    const option_spec options[] = {
        {"axis", "N", parse_int32, &params.axis, "the axis to cut; negative counts from the end"},
        {"ratio", "A,B", parse_long_list, &ratio, "the pieces' relative lengths"},
        {"extend-top", "A,B", parse_long_list, &top, "rows to add before each piece; negative trims"},
        {"extend-bottom", "A,B", parse_long_list, &bottom, "rows to add after each piece; negative trims"},
        {"stride", "N", parse_int64, &params.stride,
         "cut where a convolution of this stride starts a window"},
        {"pad-top", "N", parse_int64, &params.pad_top, "that convolution's padding"},
        {"trans-format", NULL, parse_flag, &params.trans_format, "read NHWC and write each piece as NCHW"},
        {0},
    };
    job_options job = parse_job(argc, argv, help, options);
    if (params.axis == AXIS_NOT_GIVEN || ratio.count == 0)
        usage_error("split needs --axis and --ratio");
    if (ratio.count > 1 && !strstr(job.output, PIECE_NUMBER))
        usage_error("the output name '%s' needs {} in it, to number %" PRId32 " pieces", job.output,
                    ratio.count);
    params.count = ratio.count;
    params.ratio = ratio.values;
    params.extend_top = one_per_piece("extend-top", top, ratio.count);
    params.extend_bottom = one_per_piece("extend-bottom", bottom, ratio.count);

    bool good = run_job(&job, &(operation){call_split, &params, ratio.count});
    free(ratio.values);
    free(top.values);
    free(bottom.values);
    return good;
}
