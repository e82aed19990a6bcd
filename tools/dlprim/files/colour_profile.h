/* What a picture's levels mean as colours. The tool never applies it, and hands it on to what it writes. */
#ifndef TOOL_COLOUR_PROFILE_H
#define TOOL_COLOUR_PROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_COLOUR_CHUNKS 4

/* PNG's short forms of a profile: gAMA, cHRM, sRGB or cICP. */
typedef struct colour_chunk {
    uint8_t name[5];
    uint8_t data[32];
    size_t size;
} colour_chunk;

typedef struct colour_profile {
    uint8_t *icc; /* NULL if there is none */
    size_t icc_size;
    colour_chunk chunks[MAX_COLOUR_CHUNKS];
    int32_t chunk_count;
} colour_profile;

/* Copies an ICC profile into `profile`, which may be NULL if none is wanted. */
bool keep_icc(colour_profile *profile, const void *icc, size_t size);

/* Whether there is an ICC profile, and it describes pixels with this many channels. */
bool icc_fits(const colour_profile *profile, int64_t channels);

void release_colour_profile(colour_profile *profile);

#endif
