/* The OpenCL C that the build embeds: kernels/, and the headers of src/ that both languages read. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_KERNEL_FILES_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_KERNEL_FILES_H

#include "base/text.h"

#define MAX_KERNEL_FILES 192
#define KERNEL_WORDS 128

typedef struct kernel_file {
    const char *name;
    const uint8_t
        *text; /* ASCII, in which the last KERNEL_WORDS values of a byte stand for the words below */
} kernel_file;

extern const char *const dlpi_kernel_words[KERNEL_WORDS];

/* The rows after the last file are zero. */
extern const kernel_file dlpi_kernel_files[MAX_KERNEL_FILES];

typedef struct kernel_source {
    const char *name;      /* of the kernel function */
    const char *file;      /* that defines it */
    const char *loop_file; /* what `#include LOOP_FILE` stands for, in a file that serves several loops */
    bool may_approximate;  /* it divides only in activations and softmaxes, whose errors allow the device's
                              quicker way */
    bool has_sub_groups;
} kernel_source;

/* Adds kernels/common/prelude.cl and the source's file. Drivers cannot read embedded files, so each is put in
 * place of the first line that includes it, with #line directives for the compiler's log. */
void dlpi_add_kernel_text(text_builder *program, const kernel_source *source);

#endif
