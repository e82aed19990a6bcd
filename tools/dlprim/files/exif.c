#include "files/exif.h"

#include <string.h>

#define TIFF_MAGIC 42
#define ENTRY_BYTES 12 /* a tag (2), a type (2), a count (4) and a value (4) */
#define TAG_ORIENTATION 0x0112
#define TYPE_LONG 4

static const uint8_t prefix[] = {'E', 'x', 'i', 'f', 0, 0};

typedef struct tiff {
    const uint8_t *bytes;
    size_t size;
    bool big_endian;
} tiff;

/* An unsigned integer of `width` bytes, or 0 if it lies outside the data. */
static uint32_t read_at(const tiff *data, uint64_t offset, uint32_t width) {
    uint32_t value = 0;
    for (uint32_t i = 0; offset + width <= data->size && i < width; i++)
        value = value << 8 | data->bytes[offset + (data->big_endian ? i : width - 1 - i)];
    return value;
}

bool has_exif_prefix(const uint8_t *bytes, size_t size) {
    return size >= sizeof prefix && memcmp(bytes, prefix, sizeof prefix) == 0;
}

int32_t exif_orientation(const uint8_t *bytes, size_t size) {
    if (has_exif_prefix(bytes, size)) {
        bytes += sizeof prefix;
        size -= sizeof prefix;
    }
    const tiff data = {bytes, size, size > 0 && bytes[0] == 'M'};
    if (read_at(&data, 2, 2) != TIFF_MAGIC)
        return EXIF_UPRIGHT;
    uint64_t directory = read_at(&data, 4, 4);
    uint64_t entry = directory + 2;
    for (uint32_t left = read_at(&data, directory, 2); left > 0; left--, entry += ENTRY_BYTES) {
        if (read_at(&data, entry, 2) == TAG_ORIENTATION) {
            uint32_t value = read_at(&data, entry + 8, read_at(&data, entry + 2, 2) == TYPE_LONG ? 4 : 2);
            return value >= 1 && value <= 8 ? (int32_t)value : EXIF_UPRIGHT;
        }
    }
    return EXIF_UPRIGHT;
}
