#include "files/colour_profile.h"

#include "message.h"

#include <stdlib.h>
#include <string.h>

#define ICC_HEADER_BYTES 128
#define ICC_COLOUR_SPACE_AT 16

bool keep_icc(colour_profile *profile, const void *icc, size_t size) {
    if (!profile || size < ICC_HEADER_BYTES)
        return true;
    profile->icc = allocate((int64_t)size, 1);
    if (!profile->icc)
        return false;
    memcpy(profile->icc, icc, size);
    profile->icc_size = size;
    return true;
}

bool icc_fits(const colour_profile *profile, int64_t channels) {
    return profile->icc && memcmp(profile->icc + ICC_COLOUR_SPACE_AT, channels < 3 ? "GRAY" : "RGB ", 4) == 0;
}

void release_colour_profile(colour_profile *profile) {
    free(profile->icc);
    *profile = (colour_profile){0};
}
