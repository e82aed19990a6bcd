/* Element types as the buffer protocol spells them. Neither call raises. */
#ifndef DLPRIM_PYTHON_FORMATS_H
#define DLPRIM_PYTHON_FORMATS_H

#include "common.h"

/* NULL for bfloat16, which has none. */
const char *format_of(dlp_dtype dtype);

/* False for a type that dlprim lacks, and for another byte order. */
bool find_dtype(const Py_buffer *view, dlp_dtype *dtype);

#endif
