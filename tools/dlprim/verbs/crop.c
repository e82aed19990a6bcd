#include "files/files.h"
#include "job.h"
#include "message.h"
#include "verbs/verbs.h"

#include <string.h>

static const char help[] =
    "Usage: dlprim crop IN -o OUT (--shape=A,B | --like=FILE) [--offsets=A,B | --offsets=FILE.npy]\n\n"
    "Cuts out a window, which must lie inside the input. Lists have one entry per axis.\n"
    "A picture has the shape (1,H,W,C), so this takes 200 rows and 300 columns from row 10, column 20:\n\n"
    "  dlprim crop photo.jpg -o window.png --shape=1,200,300,-1 --offsets=0,10,20,0\n";

typedef struct offsets_option {
    dlp_ints list;
    const char *file;
} offsets_option;

/* A list of integers has no dot or slash, so text with one is a file's name. */
static void parse_offsets(const option_spec *option, const char *text) {
    offsets_option *offsets = option->target;
    *offsets = (offsets_option){0};
    if (strpbrk(text, "./"))
        offsets->file = text;
    else
        parse_ints(&(option_spec){.name = option->name, .target = &offsets->list}, text);
}

/* A plan that reads its offsets from a tensor needs the shape in full, and the first run has found it. */
static dlp_status call_repeatable_crop(dlp_context *context, const dlp_tensor *input, const void *params,
                                       dlp_tensor *output) {
    dlp_crop_params crop = *(const dlp_crop_params *)params;
    if (output->buffer) {
        crop.shape = (dlp_ints){0};
        crop.like = output;
    }
    return dlp_crop(context, input, &crop, output);
}

bool crop_main(int argc, char **argv) {
    dlp_crop_params params = {0};
    const char *like_file = NULL;
    offsets_option offsets = {0};
    const option_spec options[] = {
        {"shape", "A,B", parse_ints, &params.shape, "the window's shape; -1 means to the end"},
        {"like", "FILE", parse_text, &like_file, "take the shape of this file instead"},
        {"offsets", "A,B|FILE.npy", parse_offsets, &offsets, "where the window starts (default 0)"},
        {0},
    };
    job_options job = parse_job(argc, argv, help, options);
    if ((params.shape.count > 0) == (like_file != NULL))
        usage_error("crop needs either --shape or --like");

    dlp_context *context = NULL;
    dlp_tensor like = {0};
    dlp_tensor offsets_tensor = {0};
    params.offsets = offsets.list;
    params.like = like_file ? &like : NULL;
    params.offsets_tensor = offsets.file ? &offsets_tensor : NULL;
    bool good = (!like_file || load_shape(like_file, &like.shape)) && open_context(job.device, &context) &&
                (!offsets.file || load_tensor(context, offsets.file, &offsets_tensor)) &&
                run_job_on(context, &job, &(operation){call_repeatable_crop, &params, 1});
    dlp_tensor_release(&offsets_tensor);
    dlp_context_release(context);
    return good;
}
