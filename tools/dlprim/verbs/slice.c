#include "job.h"
#include "message.h"
#include "verbs/verbs.h"

static const char help[] =
    "Usage: dlprim slice IN -o OUT --index=TEXT\n"
    "       dlprim slice IN -o OUT --begin=A,B --end=A,B [--stride=A,B] [MASKS]\n\n"
    "Takes a strided slice, written as NumPy's index or as TensorFlow's StridedSlice.\n"
    "Bit i of a mask applies to entry i. A picture has the shape (1,H,W,C), so this mirrors one:\n\n"
    "  dlprim slice photo.jpg -o mirror.png --index=':, :, ::-1'\n";

static bool has_lists_or_masks(const dlp_slice_params *params) {
    return params->begin.count || params->end.count || params->stride.count || params->begin_mask ||
           params->end_mask || params->shrink_mask || params->ellipsis_mask || params->new_axis_mask;
}

bool slice_main(int argc, char **argv) {
    dlp_slice_params params = {0};
    const char *index = NULL;
    const option_spec options[] = {
        {"index", "TEXT", parse_text, &index, "NumPy's index text, such as '..., ::2, ::-1'"},
        {"begin", "A,B", parse_ints, &params.begin, "where each entry starts; negative counts from the end"},
        {"end", "A,B", parse_ints, &params.end, "what each entry stops before"},
        {"stride", "A,B", parse_ints, &params.stride,
         "each entry's step (default 1); negative goes backwards"},
        {"begin-mask", "N", parse_mask, &params.begin_mask, "entries whose begin is ignored"},
        {"end-mask", "N", parse_mask, &params.end_mask, "entries whose end is ignored"},
        {"shrink-mask", "N", parse_mask, &params.shrink_mask,
         "entries that pick one index and drop the axis"},
        {"ellipsis-mask", "N", parse_mask, &params.ellipsis_mask, "the entry that stands for '...'"},
        {"new-axis-mask", "N", parse_mask, &params.new_axis_mask, "entries that insert an axis of size 1"},
        {0},
    };
    job_options job = parse_job(argc, argv, help, options);
    if (index && has_lists_or_masks(&params))
        usage_error("--index cannot be combined with --begin, --end, --stride or a mask");
    if (!index && !(params.begin.count && params.end.count))
        usage_error("slice needs --index, or --begin and --end");
    if (index && dlp_slice_parse(index, &params))
        usage_error("%s", dlp_last_error());
    return run_job(&job, &(operation){call_slice, &params, 1});
}
