/* Tensors to and from files. Data goes straight between a file and a mapped buffer, with no copy between. */
#ifndef TOOL_FILES_H
#define TOOL_FILES_H

#include <dlprim/dlprim.h>

/* In an output's name, this stands for the tensor's position. */
#define PIECE_NUMBER "{}"

/* Reads a .npy, PNG or JPEG file, known by its first bytes. The tensor owns its buffer. It is strided when
 * the file is in Fortran order or has an EXIF orientation. */
bool load_tensor(dlp_context *context, const char *path, dlp_tensor *tensor);

/* Reads only as far as the shape. */
bool load_shape(const char *path, dlp_shape *shape);

/* Whether the name's extension is that of a format that can be written. */
bool check_output_name(const char *path);

/* Writes dense tensors in the format of the name's extension. Either every file appears, or none changes. */
bool save_tensors(const char *pattern, const dlp_tensor *tensors, int32_t count);

#endif
