#include "model/feed.h"

#include "files/files.h"
#include "message.h"
#include "model/picture.h"
#include "model/pieces.h"
#include "model/precision.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The input that "NAME=FILE" names, or -1. A name may hold '=' itself, so the longest that fits wins. */
static int32_t named_input(const dlp_model_info *info, const char *text) {
    int32_t found = -1;
    for (int32_t i = 0; i < info->input_count; i++) {
        const char *name = info->inputs[i].name;
        const size_t length = strlen(name);
        if (strncmp(text, name, length) == 0 && text[length] == '=' &&
            (found < 0 || length > strlen(info->inputs[found].name)))
            found = i;
    }
    return found;
}

/* Named files go first, and the rest fill the gaps in order. */
static bool assign_files(const dlp_model_info *info, text_list given, const char **files) {
    for (int32_t i = 0; i < given.count; i++) {
        const int32_t input = named_input(info, given.values[i]);
        if (input >= 0 && files[input])
            return FAIL("input '%s' is given twice", info->inputs[input].name);
        if (input >= 0)
            files[input] = given.values[i] + strlen(info->inputs[input].name) + 1;
    }
    for (int32_t i = 0, next = 0; i < given.count; i++) {
        const char *text = given.values[i];
        if (named_input(info, text) >= 0)
            continue;
        if (strchr(text, '=') && access(text, F_OK) != 0)
            return FAIL("the model has no input named '%.*s'; 'dlprim info' lists its inputs",
                        (int)strcspn(text, "="), text);
        while (next < info->input_count && files[next])
            next++;
        if (next == info->input_count)
            return FAIL("%s: no input is left for it, since the model has %" PRId32, text, info->input_count);
        files[next] = text;
    }
    return true;
}

static bool feed_file(model_session *session, int32_t index, const char *path, const frame_options *frame) {
    dlp_tensor loaded;
    bool is_picture;
    int64_t elements;
    if (!load_size_bound(path, frame->raw_frame, &elements))
        return false;
    /* The type is not known yet, so the widest is assumed. */
    const bool is_huge = elements > dlp_context_device(session->context)->max_buffer_bytes / 8;
    if ((is_huge && !keep_tensors_on_host(session)) ||
        !load_tensor_or_picture(session->context, path, frame->raw_frame, &loaded, &is_picture,
                                index == 0 ? frame->profile : NULL))
        return false;
    const bool is_raw_frame = frame->pixels != NOT_GIVEN && loaded.dtype == DLP_UINT8;
    if (!is_picture && !is_raw_frame) {
        session->inputs[index] = loaded;
        return narrow_input(session, index);
    }
    const bool good = feed_picture(session, index, &loaded, frame);
    dlp_tensor_release(&loaded);
    return good;
}

static bool has_symbol(const dlp_model_info *info, const char *text) {
    for (int32_t i = 0; i < info->input_count; i++)
        for (int32_t axis = 0; axis < info->inputs[i].shape.rank; axis++)
            if (names_symbol(text, info->inputs[i].symbols[axis]))
                return true;
    return FAIL("--dim=%s: no input has a size of that name", text);
}

/* An array is fed as it is, so options that no picture takes would be lost in silence. */
static bool check_picture_options_used(const model_session *session, const frame_options *frame) {
    const dlp_preprocess_params *params = &frame->params;
    bool is_given = params->scale != 0;
    for (int32_t channel = 0; channel < 3; channel++)
        is_given |= params->mean[channel] != 0 || params->std[channel] != 0;
    for (int32_t i = 0; i < session->info->input_count; i++)
        if (session->pictures[i].frame.rank > 0)
            return true;
    if (frame->multiple)
        return FAIL("--multiple applies to pictures, and no input is one");
    return !is_given || FAIL("--scale, --mean and --std apply to pictures, and no input is one");
}

bool feed_files(model_session *session, const feed_options *options, const frame_options *frame) {
    const dlp_model_info *info = session->info;
    frame_options defaults;
    init_frame_options(&defaults);
    const char **files = allocate(info->input_count, sizeof *files);
    bool good = files && assign_files(info, options->files, files);
    for (int32_t i = 0; good && !options->is_shared && i < options->sizes.count; i++)
        good = has_symbol(info, options->sizes.values[i]);
    for (int32_t i = 0; good && i < info->input_count; i++)
        good = !files[i] || feed_file(session, i, files[i], frame ? frame : &defaults);
    free(files);
    return good && (!frame || check_picture_options_used(session, frame));
}

bool check_fed(const model_session *session) {
    for (int32_t i = 0; i < session->info->input_count; i++)
        if (!session->inputs[i].buffer)
            return FAIL("input '%s' needs a file: -i NAME=FILE", session->info->inputs[i].name);
    return true;
}

/* Sizes that are neither declared nor given stay -1, except that a first axis counts as 1. */
static dlp_shape choose_shape(const dlp_port *port, const feed_options *options) {
    dlp_shape shape = port->shape;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] >= 0)
            continue;
        const int64_t given = given_size(options, port->symbols[axis]);
        shape.dims[axis] = given < 0 && axis == 0 ? 1 : given;
    }
    return shape;
}

static bool explain_open_size(const dlp_port *port, const feed_options *options, char *note) {
    const dlp_shape shape = choose_shape(port, options);
    if (shape.rank < 0) {
        snprintf(note, MAX_NOTE_BYTES, "input '%s' has no declared shape; give -i FILE", port->name);
        return true;
    }
    char flags[MAX_NOTE_BYTES / 2] = "";
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] >= 0)
            continue;
        if (!port->symbols[axis]) {
            snprintf(note, MAX_NOTE_BYTES,
                     "axis %" PRId32 " of input '%s' is open and has no name; give -i FILE", axis,
                     port->name);
            return true;
        }
        snprintf(flags + strlen(flags), sizeof flags - strlen(flags), " --dim=%s=N", port->symbols[axis]);
    }
    if (*flags)
        snprintf(note, MAX_NOTE_BYTES, "the size of input '%s' is open; give%s%s", port->name, flags,
                 options->is_shared ? "" : " or -i FILE");
    return *flags;
}

bool find_open_size(const model_session *session, const feed_options *options, char note[MAX_NOTE_BYTES]) {
    for (int32_t i = 0; i < session->info->input_count; i++)
        if (!session->inputs[i].buffer && explain_open_size(&session->info->inputs[i], options, note))
            return true;
    return false;
}

/* Zeros are valid as indices and masks. Fractions stand for pixels. */
static bool fill(const dlp_tensor *tensor) {
    const size_t bytes = (size_t)dlp_tensor_bytes(tensor);
    void *data = NULL;
    if (bytes == 0)
        return true;
    if (!ok(dlp_buffer_map(tensor->buffer, DLP_MAP_OVERWRITE, &data)))
        return false;
    memset(data, 0, bytes);
    for (size_t i = 0; tensor->dtype == DLP_FLOAT32 && i < bytes / sizeof(float); i++)
        ((float *)data)[i] = (float)(i % 251) / 251;
    return ok(dlp_buffer_unmap(tensor->buffer));
}

bool make_up_inputs(model_session *session, const feed_options *options) {
    char note[MAX_NOTE_BYTES];
    if (find_open_size(session, options, note))
        return FAIL("%s", note);
    for (int32_t i = 0; i < session->info->input_count; i++) {
        const dlp_port *port = &session->info->inputs[i];
        dlp_tensor *input = &session->inputs[i];
        if (input->buffer)
            continue;
        if (!ok(dlp_tensor_create(session->context, port->dtype, choose_shape(port, options), NULL, input)) ||
            !fill(input) || !narrow_input(session, i))
            return false;
    }
    return true;
}
