/* Masks, taken from the network's resolution back to the picture's own pixels. */
#ifndef TOOL_DECODE_MASKS_H
#define TOOL_DECODE_MASKS_H

#include "decode/boxes.h"
#include "decode/canvas.h"

#define MAX_MASK_CLASSES 65536

/* Where the network's input lies in the picture. */
typedef struct placement {
    canvas picture;
    dlp_frame_transform transform;
    int64_t height, width; /* of the input */
} placement;

/* Tints each pixel for its class, except class 0, and adds it to `pixels`, which has MAX_MASK_CLASSES counts.
 * A matte is class 1 where it is over a half, and tints by degrees. */
bool trace_mask(const placement *place, const reading *parts, int64_t *pixels);

/* Tints the part of a box that its object's mask covers. */
bool tint_object(const placement *place, const reading *parts, const detection *object);

#endif
