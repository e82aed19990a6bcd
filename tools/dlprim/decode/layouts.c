#include "decode/layouts.h"

#include "message.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define BOX_COLUMNS 4
#define ROW_COLUMNS 6         /* a box, a score and a class */
#define LARGEST_FRACTION 2.0F /* a box may reach outside the input */
#define ROUNDING_SLACK 0.01F  /* a quantised or float16 score may pass 0 or 1 by this much */
#define COARSEST_STRIDE 32    /* a raw head has a box for each cell of a grid at least this fine */
#define MAX_LIST_BYTES 512

typedef enum fit {
    NO_FIT,
    SHAPES_FIT,
    VALUES_FIT,
} fit;

static fit fit_if(bool values_fit) {
    return values_fit ? VALUES_FIT : SHAPES_FIT;
}

static bool is_float(const output_array *array) {
    return array->dtype == DLP_FLOAT32 || array->dtype == DLP_FLOAT16 || array->dtype == DLP_BFLOAT16 ||
           array->dtype == DLP_FLOAT64;
}

/* Whether the array has `rank` axes after any batch axis of 1. Those are *dims. */
static bool has_axes(const output_array *array, int32_t rank, const int64_t **dims) {
    const bool has_batch = array->shape.rank == rank + 1 && array->shape.dims[0] == 1;
    *dims = array->shape.dims + has_batch;
    return has_batch || array->shape.rank == rank;
}

static bool as_table(const output_array *array, table *rows) {
    const int64_t *dims;
    if (!is_float(array) || !has_axes(array, 2, &dims))
        return false;
    *rows = (table){array->values, dims[0], dims[1], dims[1], 1};
    return true;
}

static table transposed(table t) {
    return (table){t.values, t.columns, t.rows, t.column_stride, t.row_stride};
}

static table columns_of(table t, int64_t first, int64_t count) {
    t.values += t.rows > 0 ? first * t.column_stride : 0;
    t.columns = count;
    return t;
}

/* A NaN counts against no layout. */
static bool lies_within(table t, float least, float most) {
    for (int64_t row = 0; row < t.rows; row++)
        for (int64_t column = 0; column < t.columns; column++)
            if (cell(&t, row, column) < least || cell(&t, row, column) > most)
                return false;
    return true;
}

static bool holds_scores(table t) {
    return lies_within(t, -ROUNDING_SLACK, 1 + ROUNDING_SLACK);
}

static bool holds_fractions(table t) {
    return lies_within(t, -LARGEST_FRACTION, LARGEST_FRACTION);
}

static bool holds_whole_numbers(table t) {
    for (int64_t row = 0; row < t.rows; row++)
        if (cell(&t, row, 0) != floorf(cell(&t, row, 0)))
            return false;
    return true;
}

static plane_stack channels_first(const float *values, const int64_t dims[3]) {
    return (plane_stack){values, dims[0], dims[1], dims[2], dims[1] * dims[2], 1};
}

static bool is_input_sized(const evidence *given, int64_t height, int64_t width) {
    return height == given->height && width == given->width;
}

/* Whether the planes have the input's aspect ratio, to within a pixel on each side. */
static bool covers_input(const evidence *given, const plane_stack *planes) {
    const double across = (double)given->width;
    const double down = (double)given->height;
    return planes->height > 1 && planes->width > 1 &&
           fabs((double)planes->height * across - (double)planes->width * down) <= across + down;
}

/* Ultralytics' detectors have one table, and their segmenters have prototype masks after it. Each row then
 * ends in those masks' weights, which this takes off. */
static bool split_head(const evidence *given, table *head, reading *parts) {
    const output_array *second = given->output_count == 2 ? &given->outputs[1] : NULL;
    if (second && second->shape.rank == 4 && second->shape.dims[0] == 1) {
        parts->planes = channels_first(second->values, second->shape.dims + 1);
        if (parts->planes.count >= head->columns)
            return false;
        head->columns -= parts->planes.count;
        parts->mask_weights = columns_of(*head, head->columns, parts->planes.count);
    }
    if (head->columns <= BOX_COLUMNS)
        return false;
    parts->boxes = columns_of(*head, 0, BOX_COLUMNS);
    parts->in_fractions = holds_fractions(parts->boxes);
    parts->usual_threshold = 0.25F;
    return true;
}

static bool is_score_and_class(table head) {
    return head.columns == ROW_COLUMNS && holds_scores(columns_of(head, BOX_COLUMNS, 1)) &&
           holds_whole_numbers(columns_of(head, BOX_COLUMNS + 1, 1));
}

/* Rows of a centred box and a score for each class, with any objectness between them. */
static fit read_head(const evidence *given, table head, bool has_objectness, reading *parts) {
    const bool may_be_mask =
        is_input_sized(given, head.rows, head.columns) || is_input_sized(given, head.columns, head.rows);
    const int64_t first_score = BOX_COLUMNS + has_objectness;
    if (!split_head(given, &head, parts) || head.columns <= first_score)
        return NO_FIT;
    parts->objectness = columns_of(head, BOX_COLUMNS, has_objectness);
    parts->scores = columns_of(head, first_score, head.columns - first_score);
    parts->is_centred = true;
    const int64_t cells = (given->height / COARSEST_STRIDE) * (given->width / COARSEST_STRIDE);
    const bool has_enough_rows = head.rows > 0 && (!parts->is_raw || head.rows >= cells);
    return fit_if(!may_be_mask && has_enough_rows && !is_score_and_class(head) &&
                  holds_scores(parts->objectness) && holds_scores(parts->scores));
}

/* Ultralytics writes a column for each box, and some converters turn the table round. */
static fit read_yolov8(const evidence *given, reading *parts) {
    table head;
    if (!as_table(given->outputs, &head))
        return NO_FIT;
    parts->is_raw = true;
    reading turned = *parts;
    const fit native = read_head(given, transposed(head), false, parts);
    /* Fractions would pass for scores either way round, but there are always more boxes than fields. */
    if (head.rows < head.columns || (native == VALUES_FIT && !parts->in_fractions))
        return native;
    const fit other = read_head(given, head, false, &turned);
    *parts = turned;
    return other == VALUES_FIT && turned.in_fractions ? SHAPES_FIT : other;
}

static fit read_yolov5(const evidence *given, reading *parts) {
    table head;
    parts->is_raw = true;
    const fit found = as_table(given->outputs, &head) ? read_head(given, head, true, parts) : NO_FIT;
    return found == VALUES_FIT ? fit_if(!parts->in_fractions) : found;
}

static fit read_yolov10(const evidence *given, reading *parts) {
    table head;
    if (!as_table(given->outputs, &head) || !split_head(given, &head, parts) || head.columns != ROW_COLUMNS)
        return NO_FIT;
    parts->scores = columns_of(head, BOX_COLUMNS, 1);
    parts->classes = columns_of(head, BOX_COLUMNS + 1, 1);
    /* Rows that are all padding look like fractions too. */
    return fit_if(is_score_and_class(head) && (!parts->in_fractions || lies_within(parts->boxes, 0, 0)));
}

/* Ultralytics has exported both a score for each class and the best score with its class. */
static fit read_rtdetr(const evidence *given, reading *parts) {
    table head;
    if (!as_table(given->outputs, &head))
        return NO_FIT;
    if (is_score_and_class(head) && read_yolov10(given, parts) != NO_FIT) {
        parts->is_centred = true;
        return fit_if(parts->in_fractions && !lies_within(parts->boxes, 0, 0));
    }
    const fit found = read_head(given, head, false, parts);
    return found == VALUES_FIT ? fit_if(parts->in_fractions) : found;
}

static bool is_named(const output_array *array, const char *word) {
    return strstr(array->name, word) != NULL;
}

/* The first two outputs are logits and boxes, in either order. */
static bool split_queries(const evidence *given, reading *parts) {
    table first;
    table second;
    if (given->output_count < 2 || !as_table(&given->outputs[0], &first) ||
        !as_table(&given->outputs[1], &second) || first.rows != second.rows)
        return false;
    const bool boxes_lead = second.columns != BOX_COLUMNS || is_named(given->outputs, "box");
    parts->boxes = boxes_lead ? first : second;
    parts->scores = boxes_lead ? second : first;
    parts->is_centred = parts->in_fractions = true;
    parts->usual_threshold = 0.5F;
    return parts->boxes.columns == BOX_COLUMNS && parts->scores.columns > 0;
}

static double column_sum(const table *t, int64_t column) {
    double sum = 0;
    for (int64_t row = 0; row < t->rows; row++)
        sum += cell(t, row, column);
    return sum;
}

static double largest_column_sum(const table *t, int64_t columns) {
    double largest = -INFINITY;
    for (int64_t column = 0; column < columns; column++)
        largest = fmax(largest, column_sum(t, column));
    return largest;
}

/* Most queries find nothing. So "no object" has the highest logits, where there is such a class. */
static fit read_detr(const evidence *given, reading *parts) {
    if (!split_queries(given, parts) || parts->scores.columns < 2)
        return NO_FIT;
    parts->score_kind = SCORES_BY_SOFTMAX;
    const int64_t last = parts->scores.columns - 1;
    return fit_if(holds_fractions(parts->boxes) && !holds_scores(parts->scores) &&
                  column_sum(&parts->scores, last) > fmax(0, largest_column_sum(&parts->scores, last)));
}

/* Without that class, they are all mostly negative. */
static fit read_detr_sigmoid(const evidence *given, reading *parts) {
    if (!split_queries(given, parts))
        return NO_FIT;
    parts->score_kind = SCORES_BY_SIGMOID;
    return fit_if(holds_fractions(parts->boxes) &&
                  largest_column_sum(&parts->scores, parts->scores.columns) < 0);
}

/* Lists in any order. The classes are the one with integers, or the one that is named for them. */
static fit read_torchvision(const evidence *given, reading *parts) {
    const output_array *end = given->outputs + given->output_count;
    table *boxes = &parts->boxes;
    for (const output_array *array = given->outputs; array < end && boxes->columns != BOX_COLUMNS; array++)
        if (!is_named(array, "score") && !is_named(array, "label") && !is_named(array, "class"))
            as_table(array, boxes);
    for (const output_array *array = given->outputs; array < end; array++) {
        const int64_t *dims = array->shape.dims;
        if (array->shape.rank == 4 && dims[0] == boxes->rows && dims[1] == 1)
            parts->planes = channels_first(array->values, (int64_t[]){dims[0], dims[2], dims[3]});
        if (!has_axes(array, 1, &dims) || dims[0] != boxes->rows)
            continue;
        const bool holds_classes = !is_float(array) || is_named(array, "label") || is_named(array, "class");
        table *list = holds_classes ? &parts->classes : &parts->scores;
        if (list->columns == 0)
            *list = (table){array->values, dims[0], 1, 1, 1};
    }
    if (boxes->columns != BOX_COLUMNS || parts->classes.columns == 0 || parts->scores.columns == 0)
        return NO_FIT;
    parts->in_fractions = holds_fractions(*boxes);
    parts->usual_threshold = 0.5F;
    return fit_if(holds_scores(parts->scores));
}

/* The first output as planes. Which of them covers the input says whether the channels come first or last. */
static fit read_planes(const evidence *given, plane_stack *planes) {
    const output_array *array = given->outputs;
    const int64_t *dims;
    if (dlp_shape_total_size(array->shape) == 0)
        return NO_FIT;
    if (has_axes(array, 2, &dims)) {
        *planes = channels_first(array->values, (int64_t[]){1, dims[0], dims[1]});
        return fit_if(is_input_sized(given, dims[0], dims[1]));
    }
    if (!has_axes(array, 3, &dims))
        return NO_FIT;
    const plane_stack last = {array->values, dims[2], dims[0], dims[1], 1, dims[2]};
    *planes = channels_first(array->values, dims);
    if (!covers_input(given, planes) && covers_input(given, &last))
        *planes = last;
    return fit_if(covers_input(given, planes));
}

static table first_plane(const plane_stack *planes) {
    return (table){planes->values, planes->height * planes->width, 1, planes->pixel_stride, 1};
}

static fit read_classes(const evidence *given, reading *parts) {
    const fit found = read_planes(given, &parts->planes);
    if (found == NO_FIT || parts->planes.count > 1)
        return found == VALUES_FIT ? fit_if(is_float(given->outputs)) : found;
    if (!holds_whole_numbers(first_plane(&parts->planes)))
        return NO_FIT;
    return fit_if(found == VALUES_FIT && !is_float(given->outputs) && given->outputs->dtype != DLP_BOOL);
}

static fit read_matte(const evidence *given, reading *parts) {
    const fit found = read_planes(given, &parts->planes);
    if (found == NO_FIT || parts->planes.count > 1)
        return NO_FIT;
    const dlp_dtype dtype = given->outputs->dtype;
    parts->full_level = holds_scores(first_plane(&parts->planes)) ? 1.0F
                        : dtype == DLP_UINT8                      ? UINT8_MAX
                                                                  : 0.0F;
    return fit_if(found == VALUES_FIT &&
                  (is_float(given->outputs) || dtype == DLP_BOOL || dtype == DLP_UINT8));
}

static const struct {
    const char *name;
    fit (*read)(const evidence *given, reading *parts);
    const char *needs;
} layouts[LAYOUT_COUNT] = {
    [LAYOUT_YOLOV8] = {"yolov8", read_yolov8, "(1, 4 + classes, boxes)"},
    [LAYOUT_YOLOV5] = {"yolov5", read_yolov5, "(1, boxes, 5 + classes)"},
    [LAYOUT_YOLOV10] = {"yolov10", read_yolov10, "(1, boxes, 6)"},
    [LAYOUT_RTDETR] = {"rtdetr", read_rtdetr, "(1, boxes, 4 + classes)"},
    [LAYOUT_DETR] = {"detr", read_detr, "(1, boxes, classes + 1) and (1, boxes, 4)"},
    [LAYOUT_DETR_SIGMOID] = {"detr-sigmoid", read_detr_sigmoid, "(1, boxes, classes) and (1, boxes, 4)"},
    [LAYOUT_TORCHVISION] = {"torchvision", read_torchvision,
                            "(boxes, 4), with (boxes) of labels and of scores"},
    [LAYOUT_CLASSES] = {"classes", read_classes, "(1, classes, H, W), or (1, H, W) of whole numbers"},
    [LAYOUT_MATTE] = {"matte", read_matte, "(1, 1, H, W) or (1, H, W)"},
};

const char *layout_name(output_layout layout) {
    return layouts[layout].name;
}

int64_t scored_classes(const reading *parts) {
    if (parts->layout >= LAYOUT_CLASSES)
        return parts->planes.count > 1 ? parts->planes.count : 0;
    return parts->classes.columns > 0 ? 0 : parts->scores.columns - (parts->score_kind == SCORES_BY_SOFTMAX);
}

bool suits_labels(const reading *parts, int32_t label_count) {
    const int64_t classes = scored_classes(parts);
    return label_count == 0 || classes == 0 || label_count == classes ||
           (parts->score_kind == SCORES_BY_SOFTMAX && label_count == classes + 1);
}

static const char *list_outputs(const evidence *given, char list[MAX_LIST_BYTES]) {
    *list = '\0';
    for (int32_t i = 0; i < given->output_count; i++)
        snprintf(list + strlen(list), MAX_LIST_BYTES - strlen(list), "%s%s%s", i ? ", " : "",
                 dlp_dtype_name(given->outputs[i].dtype), dlp_shape_print(given->outputs[i].shape).text);
    return list;
}

/* `candidates` has a bit for each layout. */
static bool refuse(const evidence *given, const char *verdict, uint32_t candidates) {
    char outputs[MAX_LIST_BYTES];
    char choices[sizeof LAYOUT_CHOICES * 2] = "";
    for (int32_t layout = LAYOUT_AUTO + 1; layout < LAYOUT_COUNT; layout++)
        if (candidates >> layout & 1)
            snprintf(choices + strlen(choices), sizeof choices - strlen(choices), "%s%s", *choices ? "|" : "",
                     layouts[layout].name);
    return FAIL("the outputs, %s, %s%s%s", list_outputs(given, outputs), verdict,
                candidates ? "; say which it is with --decode=" : "", choices);
}

static bool recognise(const evidence *given, reading *result) {
    reading readings[LAYOUT_COUNT];
    uint32_t by_shapes = 0;
    uint32_t by_values = 0;
    uint32_t by_labels = 0;
    for (output_layout layout = LAYOUT_AUTO + 1; layout < LAYOUT_COUNT; layout++) {
        readings[layout] = (reading){.layout = layout};
        const fit found = layouts[layout].read(given, &readings[layout]);
        by_shapes |= (uint32_t)(found != NO_FIT) << layout;
        by_values |= (uint32_t)(found == VALUES_FIT) << layout;
        by_labels |= (uint32_t)suits_labels(&readings[layout], given->label_count) << layout;
    }
    const uint32_t best = by_values & by_labels ? by_values & by_labels : by_values;
    for (output_layout layout = LAYOUT_AUTO + 1; layout < LAYOUT_COUNT; layout++) {
        if (best == 1U << layout) {
            *result = readings[layout];
            return true;
        }
    }
    if (best)
        return refuse(given, "fit more than one layout", best);
    return refuse(given,
                  by_shapes ? "have values that are usual for no layout" : "are neither boxes nor a mask",
                  by_shapes);
}

bool read_outputs(const evidence *given, output_layout layout, reading *result) {
    char outputs[MAX_LIST_BYTES];
    if (layout == LAYOUT_AUTO)
        return recognise(given, result);
    *result = (reading){.layout = layout};
    return layouts[layout].read(given, result) != NO_FIT ||
           FAIL("--decode=%s needs %s, but the model gives %s", layouts[layout].name, layouts[layout].needs,
                list_outputs(given, outputs));
}
