/* A growing string that remembers failure, so that it is checked once at the end. */
#ifndef DLPRIM_BASE_TEXT_H
#define DLPRIM_BASE_TEXT_H

#include "base/error.h"

typedef struct text_builder {
    char *text; /* NULL until something is added */
    size_t length, capacity;
    bool failed;
} text_builder;

DLPI_PRINTF(2, 3) void dlpi_text_add(text_builder *builder, const char *format, ...);
void dlpi_text_add_bytes(text_builder *builder, const void *bytes, size_t count);
void dlpi_text_free(text_builder *builder);

/* Adds to the string in a fixed array, cutting off what does not fit. */
DLPI_PRINTF(3, 4) void dlpi_append(char *text, size_t capacity, const char *format, ...);

#endif
