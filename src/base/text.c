#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(text_builder *builder, size_t more) {
    if (builder->length + more < builder->capacity)
        return true;
    const size_t capacity = 2 * (builder->length + more) + 256;
    char *grown = realloc(builder->text, capacity);
    if (!grown)
        return false;
    builder->text = grown;
    builder->capacity = capacity;
    return true;
}

void dlpi_text_add(text_builder *builder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int32_t length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    builder->failed = builder->failed || length < 0 || !reserve(builder, (size_t)length);
    if (builder->failed)
        return;
    va_start(arguments, format);
    vsnprintf(builder->text + builder->length, builder->capacity - builder->length, format, arguments);
    va_end(arguments);
    builder->length += (size_t)length;
}

void dlpi_text_add_bytes(text_builder *builder, const void *bytes, size_t count) {
    builder->failed = builder->failed || !reserve(builder, count);
    if (builder->failed)
        return;
    memcpy(builder->text + builder->length, bytes, count);
    builder->length += count;
    builder->text[builder->length] = '\0';
}

void dlpi_text_free(text_builder *builder) {
    free(builder->text);
    *builder = (text_builder){0};
}

void dlpi_append(char *text, size_t capacity, const char *format, ...) {
    const size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, capacity - length, format, arguments);
    va_end(arguments);
}
