#include "decode/canvas.h"

#include "decode/font.h"

#include <math.h>
#include <string.h>

#define MASK_OPACITY 0.5F
#define PIXELS_PER_DOT 450 /* of the picture's mean side, for each pixel in a dot of the font */
#define GOLDEN_TURN 0.381966
#define DARKEST_LEVEL 32
#define SHADE_STEP 40

/* Hues are a golden angle apart. That brings those of classes 5, 8 or 13 apart close, so their shades differ.
 */
colour class_colour(int64_t class_index) {
    const double hue = fmod((double)class_index * GOLDEN_TURN, 1) * 6;
    const double brightest = UINT8_MAX - SHADE_STEP * (double)(class_index % 3);
    colour ink;
    for (int32_t c = 0; c < 3; c++) {
        const double distance = fabs(fmod(hue - 2 * c + 9, 6) - 3);
        const double share = fmin(fmax(2 - distance, 0), 1);
        ink.levels[c] = (uint8_t)lround(DARKEST_LEVEL + share * (brightest - DARKEST_LEVEL));
    }
    return ink;
}

void tint_pixel(const canvas *picture, int64_t y, int64_t x, colour ink, float cover) {
    if (!picture->levels)
        return;
    uint8_t *pixel = picture->levels + (y * picture->width + x) * 3;
    for (int32_t c = 0; c < 3; c++)
        pixel[c] =
            (uint8_t)lroundf((float)pixel[c] + MASK_OPACITY * cover * (float)(ink.levels[c] - pixel[c]));
}

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
    return value > most ? (most > least ? most : least) : value < least ? least : value;
}

static void fill(const canvas *picture, dlp_region area, colour ink) {
    const int64_t bottom = clamp(area.y + area.height, 0, picture->height);
    const int64_t right = clamp(area.x + area.width, 0, picture->width);
    for (int64_t y = clamp(area.y, 0, bottom); y < bottom; y++)
        for (int64_t x = clamp(area.x, 0, right); x < right; x++)
            memcpy(picture->levels + (y * picture->width + x) * 3, ink.levels, 3);
}

/* It stands on the point, unless the picture has no room for that. */
static void draw_caption(const canvas *picture, int64_t y, int64_t x, const char *text, int64_t dot,
                         colour ground) {
    const int64_t advance = (GLYPH_WIDTH + 1) * dot;
    const int64_t height = (GLYPH_HEIGHT + 2) * dot;
    const int64_t width = (int64_t)strlen(text) * advance + dot;
    const dlp_region plate = {y >= height ? y - height : y, clamp(x, 0, picture->width - width), height,
                              width};
    const bool is_light = 3 * ground.levels[0] + 6 * ground.levels[1] + ground.levels[2] > 5 * UINT8_MAX;
    const colour ink = is_light ? (colour){{0, 0, 0}} : (colour){{UINT8_MAX, UINT8_MAX, UINT8_MAX}};
    fill(picture, plate, ground);
    for (int64_t left = plate.x + dot; *text; text++, left += advance)
        for (int32_t row = 0; row < GLYPH_HEIGHT; row++)
            for (int32_t column = 0; column < GLYPH_WIDTH; column++)
                if (glyph_has_dot(*text, row, column))
                    fill(picture, (dlp_region){plate.y + (row + 1) * dot, left + column * dot, dot, dot},
                         ink);
}

void draw_box(const canvas *picture, dlp_box box, const char *caption, colour ink) {
    const int64_t dot = 1 + (picture->height + picture->width) / 2 / PIXELS_PER_DOT;
    const int64_t y = llroundf(box.top);
    const int64_t x = llroundf(box.left);
    const int64_t height = llroundf(box.bottom) - y;
    const int64_t width = llroundf(box.right) - x;
    const int64_t line = clamp(dot + 1, 0, height < width ? height : width);
    fill(picture, (dlp_region){y, x, line, width}, ink);
    fill(picture, (dlp_region){y + height - line, x, line, width}, ink);
    fill(picture, (dlp_region){y, x, height, line}, ink);
    fill(picture, (dlp_region){y, x + width - line, height, line}, ink);
    draw_caption(picture, y, x, caption, dot, ink);
}
