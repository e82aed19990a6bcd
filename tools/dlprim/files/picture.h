/* How pictures and tensors correspond, in every format. */
#ifndef TOOL_PICTURE_H
#define TOOL_PICTURE_H

#include "files/exif.h"
#include "files/format.h"

#define MAX_PICTURE_PIXELS (INT64_C(1) << 30)

/* Rows of interleaved pixels, as a codec reads or writes them. */
typedef struct picture {
    dlp_dtype dtype;
    int64_t height, width, channels;
} picture;

size_t picture_row_bytes(const picture *pixels);

/* Refuses a size past the limit, or one that needs `least_file_bytes` when the file has fewer. */
bool check_picture_claim(const input_file *file, int64_t height, int64_t width, double least_file_bytes);

/* The (1,H,W,C) view that shows the stored rows upright, given their EXIF orientation. It has no buffer. */
dlp_tensor upright_view(const picture *pixels, int32_t orientation);

/* One of R, G and B from what its ink and the black ink each let through, all from 0 to `white`. */
static inline uint32_t light_through_inks(uint32_t colour, uint32_t black, uint32_t white) {
    return (colour * black + white / 2) / white;
}

/* Sees the output as a picture, or says why it is not one. */
bool output_as_picture(const output_file *file, picture *pixels);

#endif
