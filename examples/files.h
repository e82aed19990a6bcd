/* The files that classify.c and detect.c read. A file that cannot be read ends the program with a message. */
#ifndef EXAMPLES_FILES_H
#define EXAMPLES_FILES_H

#include <dlprim/dlprim.h>

/* A JPEG file as a uint8 tensor of shape (H, W, 3). An application would wrap its camera's frame instead. */
dlp_status read_jpeg(dlp_context *context, const char *path, dlp_tensor *picture);

/* Prints the line of a file of labels that names this class, counting from 0. */
void print_label(const char *path, int64_t index);

#endif
