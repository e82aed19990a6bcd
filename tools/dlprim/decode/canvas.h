/* Drawing on a picture's RGB levels. What falls outside it is left out. */
#ifndef TOOL_DECODE_CANVAS_H
#define TOOL_DECODE_CANVAS_H

#include <dlprim/dlprim.h>

typedef struct canvas {
    uint8_t *levels; /* dense (H,W,3); NULL if there is nothing to draw on */
    int64_t height, width;
} canvas;

typedef struct colour {
    uint8_t levels[3];
} colour;

/* It is the same in every picture. */
colour class_colour(int64_t class_index);

/* Lets the picture show through. `cover` is from 0 to 1. */
void tint_pixel(const canvas *picture, int64_t y, int64_t x, colour ink, float cover);

/* An outline just inside the box, with the caption on its top edge. Both grow with the picture. */
void draw_box(const canvas *picture, dlp_box box, const char *caption, colour ink);

#endif
