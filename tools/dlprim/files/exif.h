/* The one EXIF tag that changes what a picture shows. */
#ifndef TOOL_EXIF_H
#define TOOL_EXIF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXIF_UPRIGHT 1

bool has_exif_prefix(const uint8_t *bytes, size_t size);

/* The orientation, 1 to 8, in EXIF data that starts at its TIFF header or at the prefix before that.
 * Missing or damaged data counts as upright, as it does in picture viewers. */
int32_t exif_orientation(const uint8_t *bytes, size_t size);

#endif
