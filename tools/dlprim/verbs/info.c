#include "message.h"
#include "model/feed.h"
#include "model/unsupported.h"
#include "text.h"
#include "verbs/verbs.h"

#include <inttypes.h>
#include <string.h>

static const char help[] =
    "Usage: dlprim info MODEL.onnx [OPTIONS]\n\n"
    "Shows a model's inputs, outputs, operators and weights, and anything in it that dlprim cannot run.\n"
    "It also shows the memory and work that a run takes. Those depend on the inputs' sizes: where the\n"
    "model leaves one open, give --dim or a file. An open first axis counts as 1.\n\n"
    "  dlprim info unet.onnx --dim=height=512 --dim=width=512\n";

#define TITLE_WIDTH 22

typedef struct description {
    dlp_inspection *file;
    model_session session;        /* its info is NULL if the model could not be loaded */
    char no_plan[MAX_NOTE_BYTES]; /* why there is no plan; empty if there is one */
} description;

/* A loaded model's inputs include the weights that -i overrides. */
static const dlp_model_info *best_info(const description *model) {
    return model->session.info ? model->session.info : model->file->info;
}

static const char *type_name(const dlp_port *port) {
    return port->foreign_type ? port->foreign_type : dlp_dtype_name(port->dtype);
}

static void print_declared_shape(const dlp_port *port) {
    if (port->shape.rank < 0) {
        fputs(port->foreign_type ? "" : " of any shape", stdout);
        return;
    }
    fputs(" (", stdout);
    for (int32_t axis = 0; axis < port->shape.rank; axis++) {
        fputs(axis ? "," : "", stdout);
        if (port->shape.dims[axis] >= 0)
            printf("%" PRId64, port->shape.dims[axis]);
        else
            print_name(port->symbols[axis] ? port->symbols[axis] : "?");
    }
    putchar(')');
}

/* `tensors` is NULL when there is no plan. */
static void print_ports(const char *title, const dlp_port *ports, const dlp_tensor *tensors, int32_t count) {
    printf("\n%s\n", title);
    for (int32_t i = 0; i < count; i++) {
        fputs("  ", stdout);
        print_name(ports[i].name);
        printf(": %s", type_name(&ports[i]));
        print_declared_shape(&ports[i]);
        if (tensors && !dlp_shape_equal(tensors[i].shape, ports[i].shape))
            printf(", here %s", dlp_shape_print(tensors[i].shape).text);
        putchar('\n');
    }
}

static void print_bytes(const char *title, int64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    double size = (double)bytes;
    int32_t unit = 0;
    for (; unit < 3 && size >= 1024; unit++)
        size /= 1024;
    printf("  %-*s %.*f %s\n", TITLE_WIDTH, title, unit > 0, size, units[unit]);
}

static void print_count(const char *title, int64_t count) {
    const size_t length = strlen(title);
    fputs("  ", stdout);
    print_name(title);
    printf("%*s %" PRId64 "\n", length < TITLE_WIDTH ? TITLE_WIDTH - (int32_t)length : 0, "", count);
}

static void print_plan(const description *model) {
    const dlp_model_info *info = model->session.info;
    const dlp_device_info *device = dlp_context_device(model->session.devices[0]);
    printf("\nOn %s (%s)\n", device->id, device->name);
    if (info)
        print_bytes("weights", info->weight_bytes);
    if (!info || *model->no_plan) {
        fputs("  no plan: ", stdout);
        print_name(model->no_plan);
        putchar('\n');
        return;
    }
    print_bytes("arena", info->arena_bytes);
    print_bytes("most live at once", info->live_bytes);
    print_count("steps", info->step_count);
    printf("  %-*s %.3g GFLOP\n", TITLE_WIDTH, "work", info->flops * 1e-9);
}

static bool print_text(const description *model) {
    const dlp_model_info *info = best_info(model);
    if (info->opset > 0)
        printf("Opset %" PRId64, info->opset);
    else
        fputs("Without ONNX's own opset", stdout);
    fputs(*info->producer ? ", from " : "", stdout);
    print_name(info->producer);
    putchar('\n');
    print_ports("Inputs", info->inputs, *model->no_plan ? NULL : model->session.inputs, info->input_count);
    print_ports("Outputs", info->outputs, *model->no_plan ? NULL : model->session.outputs,
                info->output_count);
    puts("\nOperators");
    for (int32_t i = 0; i < info->operator_count; i++)
        print_count(info->operators[i].name, info->operators[i].count);
    puts("\nWeights");
    print_count("tensors", model->file->weight_count);
    print_count("elements", model->file->weight_elements);
    print_bytes("as stored", model->file->info->weight_bytes);
    if (model->file->unsupported_count > 0)
        return print_unsupported(model->file);
    print_plan(model);
    return true;
}

/* A size is a number, the name of an open one, or null. */
static void json_ports(json_writer *json, const char *key, const dlp_port *ports, int32_t count) {
    json_open(json, key, '[');
    for (const dlp_port *port = ports; port < ports + count; port++) {
        json_open(json, NULL, '{');
        json_string(json, "name", port->name);
        json_string(json, "dtype", type_name(port));
        if (port->shape.rank < 0) {
            json_string(json, "shape", NULL);
        } else {
            json_open(json, "shape", '[');
            for (int32_t axis = 0; axis < port->shape.rank; axis++)
                if (port->shape.dims[axis] >= 0)
                    json_integer(json, NULL, port->shape.dims[axis]);
                else
                    json_string(json, NULL, port->symbols[axis]);
            json_close(json, ']');
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void print_json(const description *model) {
    const dlp_model_info *info = best_info(model);
    const model_session *session = &model->session;
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_string(&json, "producer", info->producer);
    json_integer(&json, "opset", info->opset);
    json_ports(&json, "inputs", info->inputs, info->input_count);
    json_ports(&json, "outputs", info->outputs, info->output_count);
    json_open(&json, "operators", '{');
    for (int32_t i = 0; i < info->operator_count; i++)
        json_integer(&json, info->operators[i].name, info->operators[i].count);
    json_close(&json, '}');
    json_open(&json, "weights", '{');
    json_integer(&json, "tensors", model->file->weight_count);
    json_integer(&json, "elements", model->file->weight_elements);
    json_integer(&json, "bytes", model->file->info->weight_bytes);
    json_close(&json, '}');
    json_unsupported(&json, model->file);
    if (session->devices[0])
        json_device(&json, dlp_context_device(session->devices[0]));
    if (session->info) {
        json_number(&json, "load_ms", session->load_ms);
        json_integer(&json, "weight_bytes", info->weight_bytes);
    }
    json_string(&json, "no_plan_reason", *model->no_plan ? model->no_plan : NULL);
    if (!*model->no_plan)
        json_plan(&json, info);
    json_close(&json, '}');
}

static bool note_no_plan(description *model, const char *prefix, const char *reason) {
    snprintf(model->no_plan, sizeof model->no_plan, "%s%s", prefix, reason);
    return true;
}

static bool is_beyond_device(dlp_status status) {
    return status == DLP_UNSUPPORTED || status == DLP_OUT_OF_MEMORY;
}

/* It is no failure if dlprim or the device cannot run the model, or if the inputs that the tool made up by
 * itself do not suit it. */
static bool try_to_plan(const job_options *job, const feed_options *feed, description *model) {
    model_session *session = &model->session;
    const bool is_made_up = feed->files.count == 0 && feed->sizes.count == 0;
    if (model->file->unsupported_count > 0)
        return note_no_plan(model, "", "the model uses something that is not supported");
    if (!open_session(job, feed, session))
        return is_beyond_device(session->load_status) && note_no_plan(model, "", last_said());
    if (!feed_files(session, feed, NULL))
        return false;
    if (find_open_size(session, feed, model->no_plan))
        return true;
    if (!make_up_inputs(session, feed))
        return is_made_up && note_no_plan(model, "with made-up inputs, ", last_said());
    const dlp_status status = prepare_session(session);
    if (status != DLP_OK && (is_made_up || is_beyond_device(status)))
        return note_no_plan(model, is_made_up ? "with made-up inputs, " : "", dlp_last_error());
    return ok(status);
}

bool info_main(int argc, char **argv) {
    job_options job = {0};
    feed_options feed = {0};
    const option_spec options[] = {
        input_option(&feed),
        dim_option(&feed),
        precision_option(&job),
        {"device", "ID", parse_text, &job.device, "auto (the default), opencl, opencl:N, cpu or reference"},
        {"json", NULL, parse_flag, &job.json, "print the description as JSON"},
        {0},
    };
    job.input = parse_command(argc, argv, &(command_spec){help, options, .takes_operand = true});
    if (!job.input)
        usage_error("info needs a model; see 'dlprim info --help'");

    description model = {0};
    bool good = ok(dlp_model_inspect(job.input, &model.file)) && try_to_plan(&job, &feed, &model);
    if (good && job.json)
        print_json(&model);
    else if (good)
        good = print_text(&model);
    close_session(&model.session);
    dlp_inspection_release(model.file);
    release_feed_options(&feed);
    return good;
}
