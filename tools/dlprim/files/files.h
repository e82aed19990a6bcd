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

/* The same, and says whether the file was a picture. `profile` is zeroed or NULL; release it in any case. */
bool load_tensor_or_picture(dlp_context *context, const char *path, dlp_tensor *tensor, bool *is_picture,
                            colour_profile *profile);

/* Reads only as far as the shape, which in a PNG or a BMP is the end. */
bool load_shape(const char *path, dlp_shape *shape);

/* The most elements that the header allows. */
bool load_size_bound(const char *path, int64_t *elements);

/* Whether the name's extension is that of a format that can be written. */
bool is_output_name(const char *path);

/* The same, and says so if it is not. */
bool check_output_name(const char *path);

/* Writes dense tensors in the format of the name's extension. Either every file appears, or none changes.
 * Pictures get as much of the profile as suits them. */
bool save_tensors(const char *pattern, const dlp_tensor *tensors, int32_t count,
                  const colour_profile *profile);

/* The same as output_0.npy, output_1.npy and so on, in a folder that is made if need be. */
bool save_in_folder(const char *folder, const dlp_tensor *tensors, int32_t count);

#endif
