/* The header of NumPy's .npy format, versions 1 to 3, to and from bytes in memory. */
#ifndef TOOL_NPY_HEADER_H
#define TOOL_NPY_HEADER_H

#include <dlprim/dlprim.h>

/* NumPy itself refuses a header of over 10,000 bytes. */
#define NPY_MAX_HEADER_BYTES 16384

typedef struct npy_header {
    dlp_dtype dtype;
    dlp_shape shape;
    bool fortran_order;
    bool swap_bytes; /* the file's byte order is not the host's */
    size_t data_offset;
    int64_t data_bytes;
} npy_header;

typedef struct npy_error {
    char text[320];
} npy_error;

/* Parses the first `size` bytes of a file, reading none past them. It prints and allocates nothing. */
bool npy_parse_header(const uint8_t *bytes, size_t size, npy_header *header, npy_error *error);

/* Writes the header of row-major data in the host's byte order. Returns its length, or 0 for a type that
 * NumPy does not have. */
size_t npy_format_header(dlp_dtype dtype, dlp_shape shape, uint8_t bytes[NPY_MAX_HEADER_BYTES]);

#endif
