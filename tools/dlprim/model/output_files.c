#include "model/output_files.h"

#include "message.h"
#include "model/picture.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_STEM_BYTES 200 /* file systems allow 255 for the whole name */

/* What stands for an output in a file's name. */
typedef struct file_stem {
    char text[MAX_STEM_BYTES + sizeof "~2147483647"];
} file_stem;

/* On Windows' file systems and shares these are devices, whatever follows the first point. */
static bool is_device_name(const char *name) {
    static const char *const devices[] = {"con", "prn", "aux", "nul", "com", "lpt"};
    const size_t length = strcspn(name, ".");
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++)
        if (strncasecmp(name, devices[i], 3) == 0)
            return i < 4 ? length == 3 : length == 4 && isdigit((uint8_t)name[3]);
    return false;
}

/* A point or a hyphen in front would make a hidden file or an option, and some systems drop a last point. */
static bool is_safe(const char *name, const char *at) {
    const uint8_t letter = (uint8_t)*at;
    if (letter == '.' || letter == '-')
        return at > name && (letter == '-' || at[1]);
    return (letter == '_' || (letter < 0x80 && isalnum(letter))) && (at > name || !is_device_name(name));
}

/* Percent-encodes the name. That leaves only ASCII, which no file system normalises, and no '~'. So a '~' and
 * the output's place set apart any stem that is empty, cut short, or an earlier one but for case. */
static void make_stem(const char *name, int32_t place, file_stem *stems) {
    char *text = stems[place].text;
    size_t length = 0;
    const char *at = name;
    for (; *at && length + sizeof "%FF" <= MAX_STEM_BYTES; at++)
        length +=
            (size_t)snprintf(text + length, sizeof "%FF", is_safe(name, at) ? "%c" : "%%%02X", (uint8_t)*at);
    bool needs_place = *at || length == 0;
    for (int32_t i = 0; i < place && !needs_place; i++)
        needs_place = strcasecmp(stems[i].text, text) == 0;
    if (needs_place)
        snprintf(text + length, sizeof stems->text - length, "~%" PRId32, place);
}

static bool has_ending(const char *path, const char *wanted) {
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, wanted) == 0;
}

static bool names_other_picture(const char *target) {
    static const char *const endings[] = {".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", NULL};
    for (const char *const *other = endings; *other; other++)
        if (has_ending(target, *other))
            return true;
    return false;
}

/* NULL if the target is a file's name, or absent. */
static const char *folder_of(const output_files *files) {
    return files->target && !is_output_name(files->target) ? files->target : NULL;
}

static bool check_target(const output_files *files, const dlp_model_info *info) {
    const char *target = files->target;
    if (names_other_picture(target))
        return check_output_name(target);
    const bool is_one_file = is_output_name(target) && !strstr(target, PIECE_NUMBER);
    if (is_one_file && info->output_count > 1)
        return FAIL("the model has %" PRId32 " outputs, so -o needs a folder, or a name with {} in it",
                    info->output_count);
    if (is_one_file && files->by_name)
        return FAIL("with --by-name, -o needs a folder, or a name with {} in it");
    for (int32_t i = 0; i < info->output_count; i++)
        if (info->outputs[i].dtype == DLP_BFLOAT16)
            return FAIL("output '%s' is bfloat16, which a .npy file cannot hold", info->outputs[i].name);
    return true;
}

/* Takes over a path, which is NULL after a failure. */
static bool add_file(output_files *files, char *path, const dlp_tensor *tensor) {
    files->list[files->count].path = path;
    files->list[files->count++].tensor = tensor;
    return path != NULL;
}

static bool add_outputs(const model_session *session, output_files *files) {
    const dlp_model_info *info = session->info;
    const char *folder = folder_of(files);
    const char *in_folder = files->by_name ? PIECE_NUMBER ".npy" : "output_" PIECE_NUMBER ".npy";
    const char *pattern = folder ? in_folder : files->target;
    file_stem *stems = allocate(info->output_count, sizeof *stems);
    bool good = stems != NULL;
    for (int32_t i = 0; good && i < info->output_count; i++) {
        if (files->by_name)
            make_stem(info->outputs[i].name, i, stems);
        else
            snprintf(stems[i].text, sizeof stems[i].text, "%" PRId32, i);
        good = add_file(files, fill_pattern(folder, pattern, stems[i].text), &session->outputs[i]);
    }
    free(stems);
    return good;
}

static bool add_drawing(output_files *files) {
    for (int32_t i = 0; i < files->count; i++)
        if (strcasecmp(files->list[i].path, files->drawing) == 0)
            return FAIL("%s: both -o and --draw would write it", files->drawing);
    return check_output_name(files->drawing) &&
           add_file(files, fill_pattern(NULL, PIECE_NUMBER, files->drawing), NULL);
}

bool name_output_files(const model_session *session, output_files *files) {
    files->list = allocate((int64_t)session->info->output_count + 1, sizeof *files->list);
    return files->list &&
           (!files->target || (check_target(files, session->info) && add_outputs(session, files))) &&
           (!files->drawing || add_drawing(files));
}

bool save_output_files(model_session *session, const output_files *files, const dlp_tensor *picture,
                       const colour_profile *colours) {
    const char *folder = folder_of(files);
    const bool as_pictures = files->target && !folder && !has_ending(files->target, ".npy");
    for (int32_t i = 0; as_pictures && i < session->info->output_count; i++)
        if (!output_to_picture(session, &session->outputs[i]))
            return false;
    if (files->drawing)
        files->list[files->count - 1].tensor = picture;
    return save_files(files->list, files->count, folder, colours);
}

void release_output_files(output_files *files) {
    free_files(files->list, files->count);
}
