#include "text.h"

#include <stdbool.h>
#include <string.h>

size_t utf8_length(const uint8_t *text) {
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*text < 0xC0 || *text >= 0xF8)
        return 0;
    size_t length = 2U + (*text >= 0xE0) + (*text >= 0xF0);
    uint32_t code = *text & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= smallest[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

void put_escaped(FILE *stream, const char *text, const char *allowed) {
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        const bool is_c1_control = at[0] == 0xC2 && at[1] < 0xA0;
        const size_t length = is_c1_control ? 0 : utf8_length(at);
        if (length)
            fwrite(at, 1, length, stream);
        else if ((*at >= ' ' && *at <= '~') || strchr(allowed, *at))
            fputc(*at, stream);
        else
            fprintf(stream, "\\x%02x", *at);
        at += length ? length : 1;
    }
}

void print_name(const char *name) {
    put_escaped(stdout, name, "");
}
