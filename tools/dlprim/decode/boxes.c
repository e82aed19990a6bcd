#include "decode/boxes.h"

#include "job.h"
#include "message.h"

#include <math.h>
#include <stdlib.h>

static float probability(const reading *parts, int64_t row, float best) {
    if (parts->score_kind == SCORES_BY_SIGMOID)
        return 1 / (1 + expf(-best));
    if (parts->score_kind == SCORES_AS_GIVEN)
        return parts->objectness.columns > 0 ? best * cell(&parts->objectness, row, 0) : best;
    float sum = 0;
    for (int64_t column = 0; column < parts->scores.columns; column++)
        sum += expf(cell(&parts->scores, row, column) - best);
    return 1 / sum;
}

static dlp_box read_box(const evidence *given, const reading *parts, int64_t row) {
    const float across = parts->in_fractions ? (float)given->width : 1;
    const float down = parts->in_fractions ? (float)given->height : 1;
    const float x = cell(&parts->boxes, row, 0) * across;
    const float y = cell(&parts->boxes, row, 1) * down;
    const float u = cell(&parts->boxes, row, 2) * across;
    const float v = cell(&parts->boxes, row, 3) * down;
    return parts->is_centred ? (dlp_box){x - u / 2, y - v / 2, x + u / 2, y + v / 2} : (dlp_box){x, y, u, v};
}

/* False for a row that holds no object, as padding with a class of -1 does. */
static bool read_row(const evidence *given, const reading *parts, int64_t row, detection *found) {
    const int64_t classes = scored_classes(parts);
    int64_t best = 0;
    for (int64_t column = 1; column < classes; column++)
        if (cell(&parts->scores, row, column) > cell(&parts->scores, row, best))
            best = column;
    const float score = probability(parts, row, cell(&parts->scores, row, best));
    const float number = classes > 0 ? 0 : cell(&parts->classes, row, 0);
    const dlp_box box = read_box(given, parts, row);
    if (!(number >= 0 && number < (float)INT32_MAX && box.left <= box.right && box.top <= box.bottom))
        return false;
    *found = (detection){box, score, classes > 0 ? best : (int64_t)number, row};
    return true;
}

static int best_first(const void *left, const void *right) {
    const detection *a = left;
    const detection *b = right;
    const int order = (a->score < b->score) - (a->score > b->score);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static int by_class(const void *left, const void *right) {
    const detection *a = left;
    const detection *b = right;
    const int order = (a->class_index > b->class_index) - (a->class_index < b->class_index);
    return order ? order : best_first(a, b);
}

/* Moves the survivors among boxes of one class, which come best first, to *kept. That is not past them. */
static bool suppress_class(dlp_context *host, const detection *found, int64_t count, float iou,
                           detection **kept) {
    dlp_box *boxes = allocate(count, sizeof *boxes);
    float *scores = boxes ? allocate(count, sizeof *scores) : NULL;
    int32_t *places = scores ? allocate(count, sizeof *places) : NULL;
    for (int64_t i = 0; places && i < count; i++) {
        boxes[i] = found[i].box;
        scores[i] = found[i].score;
    }
    dlp_tensor tensors[3] = {0};
    const bool good = places &&
                      ok(dlp_tensor_create(host, DLP_FLOAT32, DLP_SHAPE(1, count, 4), boxes, &tensors[0])) &&
                      ok(dlp_tensor_create(host, DLP_FLOAT32, DLP_SHAPE(1, 1, count), scores, &tensors[1])) &&
                      ok(dlp_suppress(host, &tensors[0], &tensors[1],
                                      &(dlp_suppress_params){count, .iou_threshold = iou}, &tensors[2])) &&
                      ok(dlp_tensor_download(&tensors[2], places, count * (int64_t)sizeof *places));
    for (int64_t i = 0; good && i < count && places[i] >= 0; i++)
        *(*kept)++ = found[places[i]];
    for (int32_t i = 0; i < 3; i++)
        dlp_tensor_release(&tensors[i]);
    free(places);
    free(scores);
    free(boxes);
    return good;
}

static bool suppress(detection *found, int64_t *count, float iou) {
    dlp_context *host = NULL;
    detection *kept = found;
    bool good = open_context("cpu", &host);
    qsort(found, (size_t)*count, sizeof *found, by_class);
    for (int64_t first = 0, end = 0; good && first < *count; first = end) {
        while (end < *count && found[end].class_index == found[first].class_index)
            end++;
        good = suppress_class(host, found + first, end - first, iou, &kept);
    }
    dlp_context_release(host);
    *count = kept - found;
    return good;
}

bool find_boxes(const evidence *given, const reading *parts, float threshold, float iou, detection *found,
                int64_t *count) {
    *count = 0;
    for (int64_t row = 0; row < parts->boxes.rows; row++)
        *count += read_row(given, parts, row, &found[*count]) && found[*count].score > threshold;
    if (parts->is_raw && !suppress(found, count, iou))
        return false;
    qsort(found, (size_t)*count, sizeof *found, best_first);
    return true;
}
