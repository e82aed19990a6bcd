#include "files/files.h"
#include "message.h"
#include "model/classes.h"
#include "model/feed.h"
#include "model/picture.h"
#include "model/pieces.h"
#include "model/precision.h"
#include "model/profile.h"
#include "verbs/verbs.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define DEFAULT_TOP 5

static const char help[] =
    "Usage: dlprim run MODEL.onnx -i [NAME=]FILE ... [-o DIR] [OPTIONS]\n\n"
    "Runs an ONNX model. A .npy file goes to its input as it is. A picture is preprocessed, to the size, "
    "type\n"
    "and layout that the model declares unless options say otherwise; with --pixels, so is a uint8 array.\n\n"
    "  dlprim run model.onnx -i input_ids=ids.npy -i attention_mask=mask.npy -o results\n"
    "  dlprim run resnet18.onnx -i cat.jpg --mean=0.485,0.456,0.406 --std=0.229,0.224,0.225 --top=5\n";

typedef struct model_job {
    job_options job;
    feed_options feed;
    frame_options frame;
    int32_t top;
    const char *labels;
    bool wants_profile;

    model_session session;
    ranking classes;
    model_profile profile;
    colour_profile colours;
} model_job;

static bool names_other_picture(const char *target) {
    static const char *const endings[] = {".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", NULL};
    const char *ending = strrchr(target, '.');
    for (const char *const *other = endings; ending && *other; other++)
        if (strcasecmp(ending, *other) == 0)
            return true;
    return false;
}

/* Finds what can be known to fail before the model has run. */
static bool check_outputs(const char *target, const dlp_model_info *info) {
    if (names_other_picture(target))
        return check_output_name(target);
    if (is_output_name(target) && info->output_count > 1 && !strstr(target, PIECE_NUMBER))
        return FAIL("the model has %" PRId32 " outputs, so -o needs a folder, or a name with {} in it",
                    info->output_count);
    for (int32_t i = 0; i < info->output_count; i++)
        if (info->outputs[i].dtype == DLP_BFLOAT16)
            return FAIL("output '%s' is bfloat16, which a .npy file cannot hold", info->outputs[i].name);
    return true;
}

static bool save_outputs(const char *target, model_session *session, const colour_profile *colours) {
    const bool as_pictures = is_output_name(target) && strcasecmp(strrchr(target, '.'), ".npy") != 0;
    for (int32_t i = 0; as_pictures && i < session->info->output_count; i++)
        if (!output_to_picture(session, &session->outputs[i]))
            return false;
    const int32_t count = session->info->output_count;
    return is_output_name(target) ? save_tensors(target, session->outputs, count, colours)
                                  : save_in_folder(target, session->outputs, count);
}

static void json_tensors(json_writer *json, const char *key, const dlp_port *ports, const dlp_tensor *tensors,
                         int32_t count, const picture_fit *pictures) {
    json_open(json, key, '[');
    for (int32_t i = 0; i < count; i++) {
        json_open(json, NULL, '{');
        json_string(json, "name", ports[i].name);
        json_string(json, "dtype", dlp_dtype_name(tensors[i].dtype));
        json_shape(json, "shape", tensors[i].shape);
        if (pictures && pictures[i].frame.rank > 0)
            json_transforms(json, pictures[i].frame, &pictures[i].params);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void print_json(const model_job *run) {
    const model_session *session = &run->session;
    const dlp_model_info *info = session->info;
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_session(&json, session, &run->job);
    json_tensors(&json, "inputs", info->inputs, session->inputs, info->input_count, session->pictures);
    json_tensors(&json, "outputs", info->outputs, session->outputs, info->output_count, NULL);
    if (run->top)
        json_classes(&json, &run->classes);
    if (run->wants_profile)
        json_profile(&json, &run->profile);
    json_close(&json, '}');
}

static void report(const model_job *run) {
    const model_session *session = &run->session;
    say_what_ran(session->devices[0], &run->job, &session->result);
    for (int32_t i = 0; session->pieces.pieces > 1 && i < session->device_count; i++)
        say("%s ran %" PRId64 " of %" PRId64 " pieces of %s", dlp_context_device(session->devices[i])->id,
            session->pieces.pieces_by_device[i], session->pieces.pieces,
            dlp_shape_print(session->pieces.piece).text);
    if (run->job.json) {
        print_json(run);
        return;
    }
    if (run->wants_profile)
        print_profile(&run->profile);
    if (run->top)
        print_classes(&run->classes);
}

/* Files are written last, when nothing else can fail. */
static bool process(model_job *run) {
    model_session *session = &run->session;
    const char *target = run->job.output;
    return (!run->labels || load_labels(run->labels, &run->classes)) &&
           open_session(&run->job, &run->feed, session) &&
           (!target || check_outputs(target, session->info)) && load_chroma(session->context, &run->frame) &&
           feed_files(session, &run->feed, &run->frame) && check_fed(session) &&
           run_session(session, &run->job) && (!run->wants_profile || take_profile(session, &run->profile)) &&
           widen_outputs(session) &&
           (!run->top || rank_classes(session->context, session->outputs, run->top, &run->classes)) &&
           (!target || save_outputs(target, session, &run->colours));
}

bool run_main(int argc, char **argv) {
    model_job run = {0};
    init_frame_options(&run.frame);
    run.frame.profile = &run.colours;
    const option_spec options[] = {
        input_option(&run.feed),
        {"output", "DIR", parse_text, &run.job.output,
         "for output_0.npy and so on; or a .npy, .png, .jpg or .jpeg file"},
        {"top", "N", parse_count, &run.top, "print the first output's N best classes"},
        {"labels", "FILE", parse_text, &run.labels, "their names, one on each line; implies --top=5"},
        precision_option(&run.job),
        algorithm_option(&run.job),
        {"max-memory", "SIZE", parse_bytes, &run.job.max_memory,
         "the most that a device may hold, such as 256M; the model runs in exact pieces"},
        {"profile", NULL, parse_flag, &run.wants_profile,
         "list each step, with its source nodes and its time"},
        {0},
    };
    parse_job_command(argc, argv, (command_spec){help, options, .group = run.frame.specs}, &run.job);
    if (run.job.output && !*run.job.output)
        usage_error("-o needs the name of a folder");
    if (run.labels && !run.top)
        run.top = DEFAULT_TOP;

    const bool good = process(&run);
    if (good)
        report(&run);
    release_profile(&run.profile);
    release_colour_profile(&run.colours);
    release_ranking(&run.classes);
    release_frame_options(&run.frame);
    release_feed_options(&run.feed);
    close_session(&run.session);
    return good;
}
