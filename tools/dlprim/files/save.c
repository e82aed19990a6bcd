/* Every output is written under a temporary name in its own folder, synced, and renamed once all are
 * complete. */
#include "files/files.h"
#include "files/format.h"
#include "message.h"
#include "os/signals.h"
#include "path.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEMPORARY_NAME ".dlprim-XXXXXX"
#define MAX_PIECE_DIGITS 11

typedef struct staged_file {
    char *path;      /* the final name, past any symbolic link */
    char *temporary; /* holds the new contents; NULL once they are in place */
    char *backup;    /* holds the old contents while later files are renamed */
    bool existed;
    mode_t mode;
} staged_file;

static const struct {
    const char *extension;
    format_writer *write;
} formats[] = {{".npy", write_npy}, {".png", write_png}, {".jpg", write_jpeg}, {".jpeg", write_jpeg}};

static format_writer *find_writer(const char *path) {
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < sizeof formats / sizeof *formats; i++)
        if (strcasecmp(extension, formats[i].extension) == 0)
            return formats[i].write;
    return NULL;
}

bool is_output_name(const char *path) {
    return find_writer(path) != NULL;
}

bool check_output_name(const char *path) {
    return is_output_name(path) || FAIL("%s: an output's name must end in .npy, .png, .jpg or .jpeg", path);
}

char *fill_pattern(const char *folder, const char *pattern, const char *piece) {
    const size_t most = (folder ? strlen(folder) + 1 : 0) + strlen(pattern) * (strlen(piece) + 1);
    char *path = allocate((int64_t)most + 1, 1);
    char *end = path && folder ? path + sprintf(path, "%s/", folder) : path;
    while (path && *pattern) {
        if (strncmp(pattern, PIECE_NUMBER, strlen(PIECE_NUMBER)) == 0) {
            end += sprintf(end, "%s", piece);
            pattern += strlen(PIECE_NUMBER);
        } else {
            *end++ = *pattern++;
        }
    }
    return path;
}

/* Finds where the file goes and with which permissions, as if it were opened for writing in place. */
static bool find_target(const char *name, staged_file *file) {
    struct stat status;
    file->existed = stat(name, &status) == 0;
    if (file->existed && !S_ISREG(status.st_mode))
        return FAIL("%s: exists and is not a regular file", name);
    if (file->existed ? access(name, W_OK) != 0 : errno != ENOENT)
        return FAIL("%s: %s", name, strerror(errno));
    const mode_t mask = (mode_t)umask(0);
    umask(mask);
    file->mode = file->existed ? status.st_mode & 0777 : 0666 & ~mask;
    file->path = file->existed ? real_path(name) : strdup(name);
    return file->path || FAIL("%s: %s", name, strerror(errno));
}

/* Creates a file with an unused name in the folder of `path`. Returns its descriptor, or -1. */
static int create_beside(const char *path, char **name) {
    const size_t length = folder_length(path);
    *name = allocate((int64_t)(length + sizeof TEMPORARY_NAME), 1);
    if (!*name)
        return -1;
    memcpy(*name, path, length);
    memcpy(*name + length, TEMPORARY_NAME, sizeof TEMPORARY_NAME);
    int descriptor = mkstemp(*name);
    if (descriptor < 0) {
        say("%s: %s", path, strerror(errno));
        free(*name);
        *name = NULL;
    }
    return descriptor;
}

static bool write_tensor(const char *name, FILE *stream, const dlp_tensor *tensor,
                         const colour_profile *profile) {
    void *data = NULL;
    if (!ok(dlp_buffer_map(tensor->buffer, DLP_MAP_READ, &data)))
        return false;
    output_file file = {name,   stream, tensor->dtype, tensor->shape, data, (size_t)dlp_tensor_bytes(tensor),
                        profile};
    bool written = find_writer(name)(&file);
    dlp_status unmapped = dlp_buffer_unmap(tensor->buffer);
    return written && ok(unmapped);
}

/* Without this, a power cut soon after the rename can leave neither the old contents nor the new. */
static bool sync_stream(const char *name, FILE *stream) {
    if (fflush(stream) != 0)
        return FAIL("%s: %s", name, strerror(errno));
    const bool synced = sync_file(fileno(stream));
    return synced || errno == EINVAL || errno == ENOTSUP || FAIL("%s: %s", name, strerror(errno));
}

static bool share_folder(const char *a, const char *b) {
    return folder_length(a) == folder_length(b) && strncmp(a, b, folder_length(a)) == 0;
}

static bool stage(const char *name, const dlp_tensor *tensor, const colour_profile *profile,
                  staged_file *file) {
    int descriptor = find_target(name, file) ? create_beside(file->path, &file->temporary) : -1;
    if (descriptor < 0)
        return false;
    set_permissions(descriptor, file->mode);
    FILE *stream = fdopen(descriptor, "wb");
    if (!stream) {
        say("%s: %s", name, strerror(errno));
        close(descriptor);
        return false;
    }
    bool written = write_tensor(name, stream, tensor, profile) && !signal_is_waiting() &&
                   (!file->existed || sync_stream(name, stream));
    if (fclose(stream) != 0 && written)
        return FAIL("%s: %s", name, strerror(errno));
    return written;
}

static void discard(char **name) {
    if (*name)
        remove(*name);
    free(*name);
    *name = NULL;
}

static bool move_aside(staged_file *file) {
    int descriptor = create_beside(file->path, &file->backup);
    if (descriptor < 0)
        return false;
    close(descriptor);
    if (replace_file(file->path, file->backup))
        return true;
    say("%s: %s", file->path, strerror(errno));
    discard(&file->backup);
    return false;
}

/* Nothing can fail after the last file, so it needs no backup and is replaced atomically. */
static bool publish(staged_file *file, bool is_last) {
    if (file->existed && !is_last && !move_aside(file))
        return false;
    if (!replace_file(file->temporary, file->path))
        return FAIL("%s: %s", file->path, strerror(errno));
    free(file->temporary);
    file->temporary = NULL;
    return true;
}

static void take_back(staged_file *file) {
    if (file->backup && !replace_file(file->backup, file->path))
        say("%s: the earlier contents are now in %s", file->path, file->backup);
    else if (!file->existed && !file->temporary)
        remove(file->path);
    free(file->backup);
    file->backup = NULL;
}

static bool stage_and_publish(const file_to_save *wanted, int32_t count, const colour_profile *profile,
                              staged_file *files) {
    for (int32_t i = 0; i < count; i++)
        if (!check_output_name(wanted[i].path) ||
            !stage(wanted[i].path, wanted[i].tensor, profile, &files[i]) || signal_is_waiting())
            return false;
    for (int32_t i = 0; i < count; i++) {
        if (!publish(&files[i], i == count - 1)) {
            while (i >= 0)
                take_back(&files[i--]);
            return false;
        }
    }
    for (int32_t i = 0; i < count; i++)
        if (i == 0 || !share_folder(files[i - 1].path, files[i].path))
            sync_folder_of(files[i].path);
    return true;
}

static bool save(const file_to_save *wanted, int32_t count, const colour_profile *profile) {
    staged_file *files = allocate(count, sizeof *files);
    if (!files)
        return false;
    bool good = stage_and_publish(wanted, count, profile, files);
    for (int32_t i = 0; i < count; i++) {
        discard(&files[i].temporary);
        discard(&files[i].backup);
        free(files[i].path);
    }
    free(files);
    return good;
}

/* Makes each folder on the way to a file. *first_made is where the name of the first new one ends. */
static bool make_folders(char *path, char **first_made) {
    for (char *slash = strpbrk(path + root_length(path), separators); slash;
         slash = strpbrk(slash + 1, separators)) {
        const char separator = *slash;
        struct stat status;
        *slash = '\0';
        const bool exists = stat(path, &status) == 0;
        const bool good = exists ? S_ISDIR(status.st_mode) || FAIL("%s: exists and is not a folder", path)
                                 : make_folder(path) || FAIL("%s: %s", path, strerror(errno));
        *slash = separator;
        if (!good)
            return false;
        if (!exists && !*first_made)
            *first_made = slash;
    }
    return true;
}

bool save_files(const file_to_save *files, int32_t count, const char *folder, const colour_profile *profile) {
    char *way = folder ? fill_pattern(folder, "", "") : NULL;
    char *first_made = NULL;
    hold_signals();
    const bool good = (!folder || (way && make_folders(way, &first_made))) && save(files, count, profile);
    while (!good && first_made && *first_made) {
        first_made[folder_length(first_made) - 1] = '\0';
        rmdir(way);
    }
    release_signals();
    free(way);
    return good;
}

void free_files(file_to_save *files, int32_t count) {
    for (int32_t i = 0; files && i < count; i++)
        free(files[i].path);
    free(files);
}

bool save_tensors(const char *pattern, const dlp_tensor *tensors, int32_t count,
                  const colour_profile *profile) {
    file_to_save *files = allocate(count, sizeof *files);
    bool good = files != NULL;
    for (int32_t i = 0; good && i < count; i++) {
        char number[MAX_PIECE_DIGITS + 1];
        snprintf(number, sizeof number, "%" PRId32, i);
        files[i] = (file_to_save){fill_pattern(NULL, pattern, number), &tensors[i]};
        good = files[i].path != NULL;
    }
    good = good && save_files(files, count, NULL, profile);
    free_files(files, count);
    return good;
}
