/* Capitals, digits and a little punctuation, as grids of dots. Small letters are drawn as capitals. */
#ifndef TOOL_DECODE_FONT_H
#define TOOL_DECODE_FONT_H

#include <stdbool.h>
#include <stdint.h>

#define GLYPH_WIDTH 5
#define GLYPH_HEIGHT 7

bool font_can_write(const char *text);

/* A character that the font lacks is blank. */
bool glyph_has_dot(char character, int32_t row, int32_t column);

#endif
