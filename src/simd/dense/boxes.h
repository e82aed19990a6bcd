/* When one box suppresses another, for C and OpenCL C. */
#ifndef DLPRIM_SIMD_DENSE_BOXES_H
#define DLPRIM_SIMD_DENSE_BOXES_H

#include "primitive/shared.h"

#define LOWER(a, b) ((a) < (b) ? (a) : (b))
#define HIGHER(a, b) ((a) > (b) ? (a) : (b))

typedef struct box_edges {
    float top, left, bottom, right;
} box_edges;

static inline box_edges edges_of(GLOBAL const float *corners) {
    box_edges box;
    box.top = LOWER(corners[0], corners[2]);
    box.left = LOWER(corners[1], corners[3]);
    box.bottom = HIGHER(corners[0], corners[2]);
    box.right = HIGHER(corners[1], corners[3]);
    return box;
}

static inline bool boxes_overlap(box_edges a, box_edges b, float threshold) {
    const float height = LOWER(a.bottom, b.bottom) - HIGHER(a.top, b.top);
    const float width = LOWER(a.right, b.right) - HIGHER(a.left, b.left);
    const float shared = HIGHER(height, 0.0F) * HIGHER(width, 0.0F);
    const float both = (a.bottom - a.top) * (a.right - a.left) + (b.bottom - b.top) * (b.right - b.left);
    return shared / (both - shared) > threshold;
}

#endif
