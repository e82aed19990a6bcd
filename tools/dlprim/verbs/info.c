#include "message.h"
#include "model/feed.h"
#include "text.h"
#include "verbs/verbs.h"

#include <inttypes.h>

static const char help[] = "Usage: dlprim info MODEL.onnx [OPTIONS]\n\n"
                           "Shows a model's inputs, outputs and operators, and the memory and work that a "
                           "run takes. Those depend on\n"
                           "the inputs' sizes: where the model leaves one open, give --dim or a file. An "
                           "open first axis counts as 1.\n\n"
                           "  dlprim info unet.onnx --dim=height=512 --dim=width=512\n";

static void print_declared_shape(const dlp_port *port) {
    if (port->shape.rank < 0) {
        fputs("of any shape", stdout);
        return;
    }
    putchar('(');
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
        printf(": %s ", dlp_dtype_name(ports[i].dtype));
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
    printf("  %-22s %.*f %s\n", title, unit > 0, size, units[unit]);
}

static void print_text(const model_session *session, const char *no_plan) {
    const dlp_model_info *info = session->info;
    printf("Opset %" PRId64 "%s", info->opset, *info->producer ? ", from " : "");
    print_name(info->producer);
    putchar('\n');
    print_ports("Inputs", info->inputs, no_plan ? NULL : session->inputs, info->input_count);
    print_ports("Outputs", info->outputs, no_plan ? NULL : session->outputs, info->output_count);
    puts("\nOperators");
    for (int32_t i = 0; i < info->operator_count; i++)
        printf("  %-22s %" PRId32 "\n", info->operators[i].name, info->operators[i].count);

    const dlp_device_info *device = dlp_context_device(session->context);
    printf("\nOn %s (%s)\n", device->id, device->name);
    print_bytes("weights", info->weight_bytes);
    if (no_plan) {
        fputs("  no plan: ", stdout);
        print_name(no_plan);
        putchar('\n');
        return;
    }
    print_bytes("arena", info->arena_bytes);
    print_bytes("most live at once", info->live_bytes);
    printf("  %-22s %" PRId32 "\n", "steps", info->step_count);
    printf("  %-22s %.3g GFLOP\n", "work", info->flops * 1e-9);
}

/* A size is a number, the name of an open one, or null. */
static void json_ports(json_writer *json, const char *key, const dlp_port *ports, int32_t count) {
    json_open(json, key, '[');
    for (const dlp_port *port = ports; port < ports + count; port++) {
        json_open(json, NULL, '{');
        json_string(json, "name", port->name);
        json_string(json, "dtype", dlp_dtype_name(port->dtype));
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

static void print_json(const model_session *session, const char *no_plan) {
    const dlp_model_info *info = session->info;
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
    json_device(&json, dlp_context_device(session->context));
    json_number(&json, "load_ms", session->load_ms);
    json_integer(&json, "weight_bytes", info->weight_bytes);
    json_string(&json, "no_plan_reason", no_plan);
    if (!no_plan)
        json_plan(&json, info);
    json_close(&json, '}');
}

/* Inputs that the tool made up by itself may not suit the model, which is then no failure. */
static bool describe(model_session *session, const feed_options *feed, bool as_json) {
    char note[MAX_NOTE_BYTES] = "";
    const bool sized = !find_open_size(session, feed, note);
    if (sized && !make_up_inputs(session, feed))
        return false;
    if (sized && prepare_session(session) != DLP_OK) {
        if (feed->files.count || feed->sizes.count)
            return FAIL("%s", dlp_last_error());
        snprintf(note, sizeof note, "with made-up inputs, %s", dlp_last_error());
    }
    (as_json ? print_json : print_text)(session, *note ? note : NULL);
    return true;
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

    model_session session;
    const bool good = open_session(&job, &feed, &session) && feed_files(&session, &feed, NULL) &&
                      describe(&session, &feed, job.json);
    close_session(&session);
    release_feed_options(&feed);
    return good;
}
