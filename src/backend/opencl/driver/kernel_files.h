/* The OpenCL C that the build embeds: kernels/, and the headers of src/ that both languages read. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_KERNEL_FILES_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_KERNEL_FILES_H

#include "base/text.h"

#define MAX_KERNEL_FILES 192

typedef struct kernel_file {
    const char *name;
    int32_t start, length; /* in the inflated text */
} kernel_file;

/* All files as one DEFLATE stream, and room for its text, which the first program fills. */
extern const uint8_t dlpi_deflated_kernels[];
extern char dlpi_inflated_kernels[];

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
