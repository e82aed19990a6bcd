/* From a detector's table to the objects that it found. */
#ifndef TOOL_DECODE_BOXES_H
#define TOOL_DECODE_BOXES_H

#include "decode/layouts.h"

typedef struct detection {
    dlp_box box; /* in the pixels of the network's input */
    float score;
    int64_t class_index;
    int64_t row; /* in the table */
} detection;

/* Gives each row its best class, and keeps those that score more than `threshold`, best first. Of a raw
 * head's boxes of one class, it drops those that overlap a better one by more than `iou`. `found` has room
 * for every row. */
bool find_boxes(const evidence *given, const reading *parts, float threshold, float iou, detection *found,
                int64_t *count);

#endif
