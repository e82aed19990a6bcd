/* Tensors to and from files. Where a format's library can, it works on the mapped buffer, with no copy. */
#ifndef TOOL_FILES_H
#define TOOL_FILES_H

#include "files/colour_profile.h"

#include <dlprim/dlprim.h>

/* In an output's name, this stands for the tensor's position. */
#define PIECE_NUMBER "{}"

/* Reads a .npy file or a picture, known by its first bytes. The tensor owns its buffer. It is strided when
 * the file is in Fortran order or has an EXIF orientation. */
bool load_tensor(dlp_context *context, const char *path, dlp_tensor *tensor);

/* The same, and says whether the file was a picture. `profile` is zeroed or NULL; release it in any case.
 * With `raw_frame`, a file that is not a .npy one is just the bytes of that shape. */
bool load_tensor_or_picture(dlp_context *context, const char *path, const dlp_shape *raw_frame,
                            dlp_tensor *tensor, bool *is_picture, colour_profile *profile);

/* Reads only as far as the shape, which in a PNG or a BMP is the end. */
bool load_shape(const char *path, dlp_shape *shape);

/* The most elements that the header allows. */
bool load_size_bound(const char *path, const dlp_shape *raw_frame, int64_t *elements);

/* Whether the name's extension is that of a format that can be written. */
bool is_output_name(const char *path);

/* The same, and says so if it is not. */
bool check_output_name(const char *path);

/* The pattern with `piece` for each PIECE_NUMBER. It is put inside `folder`, whose own braces
 * stay, unless that is NULL. The caller frees it. NULL after a failure. */
char *fill_pattern(const char *folder, const char *pattern, const char *piece);

typedef struct file_to_save {
    char *path;
    const dlp_tensor *tensor;
} file_to_save;

/* Writes dense tensors, each in the format of its path's extension, after making `folder` unless that is
 * NULL. Either every file appears, or none changes. Pictures get as much of the profile as suits them. */
bool save_files(const file_to_save *files, int32_t count, const char *folder, const colour_profile *profile);

/* Frees the paths and the list, which may be NULL. */
void free_files(file_to_save *files, int32_t count);

/* save_files, with a numbered path for each tensor. */
bool save_tensors(const char *pattern, const dlp_tensor *tensors, int32_t count,
                  const colour_profile *profile);

#endif
