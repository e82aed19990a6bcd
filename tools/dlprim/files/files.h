/* Tensors to and from files. Data goes straight between a file and a mapped buffer, with no copy between. */
#ifndef TOOL_FILES_H
#define TOOL_FILES_H

#include <dlprim/dlprim.h>

/* In an output's name, this stands for the tensor's position. */
#define PIECE_NUMBER "{}"

/* Reads a .npy, PNG or JPEG file, known by its first bytes. The tensor owns its buffer. It is strided when
 * the file is in Fortran order or has an EXIF orientation. */
bool load_tensor(dlp_context *context, const char *path, dlp_tensor *tensor);

/* The same, and says whether the file was a PNG or a JPEG. */
bool load_tensor_or_picture(dlp_context *context, const char *path, dlp_tensor *tensor, bool *is_picture);

/* Reads only as far as the shape. */
bool load_shape(const char *path, dlp_shape *shape);

/* Whether the name's extension is that of a format that can be written. */
bool is_output_name(const char *path);

/* The same, and says so if it is not. */
bool check_output_name(const char *path);

/* Writes dense tensors in the format of the name's extension. Either every file appears, or none changes. */
bool save_tensors(const char *pattern, const dlp_tensor *tensors, int32_t count);

/* The same as output_0.npy, output_1.npy and so on, in a folder that is made if need be. */
bool save_in_folder(const char *folder, const dlp_tensor *tensors, int32_t count);

#endif
