/* How detectors and segmenters arrange their outputs. ONNX does not record that, so the shapes and the values
 * have to tell. */
#ifndef TOOL_DECODE_LAYOUTS_H
#define TOOL_DECODE_LAYOUTS_H

#include "decode/arrays.h"

#define LAYOUT_CHOICES "auto|yolov8|yolov5|yolov10|rtdetr|detr|detr-sigmoid|torchvision|classes|matte"

/* In the order of the choices. */
typedef enum output_layout {
    LAYOUT_AUTO,
    LAYOUT_YOLOV8,
    LAYOUT_YOLOV5,
    LAYOUT_YOLOV10,
    LAYOUT_RTDETR,
    LAYOUT_DETR,
    LAYOUT_DETR_SIGMOID,
    LAYOUT_TORCHVISION,
    LAYOUT_CLASSES, /* from here on they have no boxes */
    LAYOUT_MATTE,
    LAYOUT_COUNT
} output_layout;

/* What one picture gave. */
typedef struct evidence {
    const output_array *outputs;
    int32_t output_count;
    int64_t height, width; /* of the network's input */
    int32_t label_count;   /* 0 without labels */
} evidence;

typedef enum score_kind {
    SCORES_AS_GIVEN,
    SCORES_BY_SIGMOID,
    SCORES_BY_SOFTMAX, /* whose last class is "no object" */
} score_kind;

/* The outputs' parts, in the terms that all layouts share. */
typedef struct reading {
    output_layout layout;
    table boxes;      /* four columns */
    table scores;     /* a column for each class, or just one beside `classes` */
    table classes;    /* each box's number */
    table objectness; /* multiplies the scores */
    score_kind score_kind;
    bool is_centred;   /* a box is its centre and size, not two corners */
    bool in_fractions; /* of the input's width and height, not in its pixels */
    bool is_raw;       /* an object has many boxes */
    float usual_threshold;
    /* With boxes: a mask for each, or prototypes to be summed with `mask_weights`. Otherwise the logits of
     * each class, one plane of class numbers, or a matte. */
    plane_stack planes;
    table mask_weights;
    float full_level; /* a matte's value for the foreground; 0 if it holds logits */
} reading;

const char *layout_name(output_layout layout);

/* A named layout needs only the shapes to fit. LAYOUT_AUTO fails unless the values fit exactly one. */
bool read_outputs(const evidence *given, output_layout layout, reading *result);

/* How many classes have a score, or 0 where the model gives only their numbers. */
int64_t scored_classes(const reading *parts);

/* DETR's "no object" may have a label too. */
bool suits_labels(const reading *parts, int32_t label_count);

#endif
