#include "decode/findings.h"
#include "message.h"
#include "model/classes.h"
#include "model/feed.h"
#include "model/output_files.h"
#include "model/pieces.h"
#include "model/precision.h"
#include "model/profile.h"
#include "verbs/verbs.h"

#include <inttypes.h>

#define DEFAULT_TOP 5

static const char help[] =
    "Usage: dlprim run MODEL.onnx -i [NAME=]FILE ... [-o DIR] [OPTIONS]\n\n"
    "Runs an ONNX model. A .npy file goes to its input as it is. A picture is preprocessed, to the size, "
    "type\n"
    "and layout that the model declares unless options say otherwise; with --pixels, so is a uint8 array.\n\n"
    "  dlprim run model.onnx -i input_ids=ids.npy -i attention_mask=mask.npy -o results\n"
    "  dlprim run resnet18.onnx -i cat.jpg --mean=0.485,0.456,0.406 --std=0.229,0.224,0.225 --top=5\n"
    "  dlprim run yolov8n.onnx -i street.jpg --letterbox=114 --labels=coco.txt --draw=found.jpg\n";

typedef struct model_job {
    job_options job;
    feed_options feed;
    frame_options frame;
    decode_options decode;
    output_files files;
    int32_t top;
    const char *labels;
    bool wants_profile;

    model_session session;
    ranking classes;
    findings found;
    model_profile profile;
    colour_profile colours;
} model_job;

/* `pictures` and `files` may be NULL. */
static void json_tensors(json_writer *json, const char *key, const dlp_port *ports, const dlp_tensor *tensors,
                         int32_t count, const picture_fit *pictures, const file_to_save *files) {
    json_open(json, key, '[');
    for (int32_t i = 0; i < count; i++) {
        json_open(json, NULL, '{');
        json_string(json, "name", ports[i].name);
        json_string(json, "dtype", dlp_dtype_name(tensors[i].dtype));
        json_shape(json, "shape", tensors[i].shape);
        if (pictures && pictures[i].frame.rank > 0)
            json_transforms(json, pictures[i].frame, &pictures[i].params);
        if (files)
            json_string(json, "file", files[i].path);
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
    json_tensors(&json, "inputs", info->inputs, session->inputs, info->input_count, session->pictures, NULL);
    json_tensors(&json, "outputs", info->outputs, session->outputs, info->output_count, NULL,
                 run->files.by_name ? run->files.list : NULL);
    if (run->top)
        json_classes(&json, &run->classes);
    if (is_decoded(&run->decode))
        json_findings(&json, &run->found);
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
    if (is_decoded(&run->decode))
        print_findings(&run->found);
}

/* Files are written last, when nothing else can fail. */
static bool process(model_job *run) {
    model_session *session = &run->session;
    return (!run->labels || load_labels(run->labels, &run->classes)) &&
           open_session(&run->job, &run->feed, session) && name_output_files(session, &run->files) &&
           load_chroma(session->context, &run->frame) && feed_files(session, &run->feed, &run->frame) &&
           check_fed(session) && (!is_decoded(&run->decode) || check_picture_fed(session)) &&
           run_session(session, &run->job) && (!run->wants_profile || take_profile(session, &run->profile)) &&
           widen_outputs(session) &&
           (!run->top || rank_classes(session->context, session->outputs, run->top, &run->classes)) &&
           (!is_decoded(&run->decode) || decode_outputs(session, &run->decode, &run->classes, &run->found)) &&
           save_output_files(session, &run->files, run->found.picture, &run->colours);
}

static void check_usage(const model_job *run) {
    const int64_t *size = run->frame.size;
    const int32_t multiple = run->frame.multiple;
    if (run->files.target && !*run->files.target)
        usage_error("-o needs the name of a folder");
    if (run->files.by_name && !run->files.target)
        usage_error("--by-name needs -o");
    if (multiple && size[0] != SIZE_NOT_GIVEN && (size[0] < multiple || size[1] < multiple))
        usage_error("--size leaves no room for a multiple of %" PRId32, multiple);
    if (!is_decoded(&run->decode) && (run->decode.threshold != NOT_GIVEN || run->decode.iou != NOT_GIVEN))
        usage_error("--threshold and --iou need --decode or --draw");
}

bool run_main(int argc, char **argv) {
    model_job run = {.decode = {NOT_GIVEN, NOT_GIVEN, NOT_GIVEN}};
    init_frame_options(&run.frame);
    run.frame.profile = &run.colours;
    const option_spec options[] = {
        input_option(&run.feed),
        {"output", "DIR", parse_text, &run.files.target,
         "for output_0.npy and so on; or a .npy, .png, .jpg or .jpeg file"},
        {"by-name", NULL, parse_flag, &run.files.by_name,
         "name the files after the outputs, not their places"},
        {"multiple", "N", parse_count, &run.frame.multiple,
         "fit a picture's open sides to a multiple of N, within any --size"},
        {"top", "N", parse_count, &run.top, "print the first output's N best classes"},
        {"labels", "FILE", parse_text, &run.labels,
         "the classes' names, one on each line; alone it implies --top=5"},
        {"decode", LAYOUT_CHOICES, parse_choice, &run.decode.layout,
         "print a detector's boxes, or what a mask covers"},
        {"draw", "FILE", parse_text, &run.files.drawing, "draw those on the picture; implies --decode=auto"},
        {"threshold", "X", parse_fraction, &run.decode.threshold,
         "the score that a box must pass (default 0.25 or 0.5, by layout)"},
        {"iou", "X", parse_fraction, &run.decode.iou,
         "the overlap past which a raw head's box is suppressed (default 0.7)"},
        {"seed", "N", parse_seed, &run.job.seed, "make the model's random operators repeat from run to run"},
        precision_option(&run.job),
        algorithm_option(&run.job),
        {"max-memory", "SIZE", parse_bytes, &run.job.max_memory,
         "the most that a device may hold, such as 256M; the model runs in exact pieces"},
        {"profile", NULL, parse_flag, &run.wants_profile,
         "list each step, with its source nodes and its time"},
        {0},
    };
    parse_job_command(argc, argv, (command_spec){help, options, .group = run.frame.specs}, &run.job);
    run.frame.keeps_original = run.files.drawing != NULL;
    if (run.files.drawing && !is_decoded(&run.decode))
        run.decode.layout = LAYOUT_AUTO;
    check_usage(&run);
    describe_raw_frame(&run.frame);
    if (run.labels && !run.top && !is_decoded(&run.decode))
        run.top = DEFAULT_TOP;

    const bool good = process(&run);
    if (good)
        report(&run);
    release_profile(&run.profile);
    release_colour_profile(&run.colours);
    release_output_files(&run.files);
    release_findings(&run.found);
    release_ranking(&run.classes);
    release_frame_options(&run.frame);
    release_feed_options(&run.feed);
    close_session(&run.session);
    return good;
}
