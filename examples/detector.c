#include "detector.h"

#include "files.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Ultralytics' defaults. */
#define LEAST_SCORE 0.25F
#define MOST_OVERLAP 0.7F
#define USUAL_SIDE 640
#define BORDER 114

#define BOX_ROWS 4 /* the centre's x and y, the width and the height; then a row of scores for each class */

#define KEPT_COLUMNS 6 /* of a model that suppresses by itself: two corners, the score and the class */

typedef struct detection {
    dlp_box box;
    float score;
    int64_t label;
} detection;

/* Keeps each anchor's best class, if it scores enough. */
static size_t keep_confident(const float *rows, int64_t classes, int64_t anchors, detection *found) {
    size_t count = 0;
    for (int64_t anchor = 0; anchor < anchors; anchor++) {
        const float *column = rows + anchor;
        const float *scores = column + BOX_ROWS * anchors;
        int64_t best = 0;
        for (int64_t label = 1; label < classes; label++)
            if (scores[label * anchors] > scores[best * anchors])
                best = label;
        const float x = column[0];
        const float y = column[anchors];
        const float half_width = column[2 * anchors] / 2;
        const float half_height = column[3 * anchors] / 2;
        if (scores[best * anchors] > LEAST_SCORE)
            found[count++] = (detection){{x - half_width, y - half_height, x + half_width, y + half_height},
                                         scores[best * anchors],
                                         best};
    }
    return count;
}

/* The rows that such a model does not need have a score of 0. */
static size_t read_kept(const float *rows, int64_t boxes, detection *found) {
    size_t count = 0;
    for (const float *row = rows; row < rows + boxes * KEPT_COLUMNS; row += KEPT_COLUMNS)
        if (row[4] > LEAST_SCORE)
            found[count++] = (detection){{row[0], row[1], row[2], row[3]}, row[4], llroundf(row[5])};
    return count;
}

static int best_first(const void *left, const void *right) {
    const float a = ((const detection *)left)->score;
    const float b = ((const detection *)right)->score;
    return (a < b) - (a > b);
}

static float area(dlp_box box) {
    return fmaxf(box.right - box.left, 0) * fmaxf(box.bottom - box.top, 0);
}

static bool same_object(const detection *a, const detection *b) {
    const float shared =
        area((dlp_box){fmaxf(a->box.left, b->box.left), fmaxf(a->box.top, b->box.top),
                       fminf(a->box.right, b->box.right), fminf(a->box.bottom, b->box.bottom)});
    return a->label == b->label && shared > MOST_OVERLAP * (area(a->box) + area(b->box) - shared);
}

/* Non-maximum suppression: of the boxes around one object, only the best stays. */
static size_t suppress(detection *found, size_t count) {
    qsort(found, count, sizeof *found, best_first);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t better = 0;
        while (better < kept && !same_object(&found[better], &found[i]))
            better++;
        if (better == kept)
            found[kept++] = found[i];
    }
    return kept;
}

bool fail(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    return false;
}

bool ok(dlp_status status) {
    return status == DLP_OK || fail(dlp_last_error());
}

bool print_boxes(const dlp_tensor *output, dlp_frame_transform transform, const char *labels) {
    const int64_t *dims = output->shape.dims;
    const bool is_suppressed = dims[2] == KEPT_COLUMNS;
    /* Other detectors, such as YOLOv5, have their many anchors first. */
    const bool has_anchors = dims[1] > BOX_ROWS && dims[2] > dims[1];
    if (output->dtype != DLP_FLOAT32 || output->shape.rank != 3 || dims[0] != 1 ||
        !(is_suppressed || has_anchors))
        return fail(
            "a detector's output is float32 (1, 4 + classes, anchors), or (1, boxes, 6) if it suppresses");
    const int64_t candidates = is_suppressed ? dims[1] : dims[2];
    if (candidates == 0)
        return true;
    detection *found = calloc((size_t)candidates, sizeof *found);
    if (!found)
        return fail("out of memory");
    void *rows = NULL;
    const bool mapped = ok(dlp_buffer_map(output->buffer, DLP_MAP_READ, &rows));
    size_t count = 0;
    if (mapped)
        count = is_suppressed ? read_kept(rows, candidates, found)
                              : suppress(found, keep_confident(rows, dims[1] - BOX_ROWS, candidates, found));
    for (size_t i = 0; i < count; i++) {
        const dlp_box box = dlp_box_to_frame(transform, found[i].box);
        printf("%5.1f%%  (%.0f, %.0f) to (%.0f, %.0f)  ", 100 * found[i].score, box.left, box.top, box.right,
               box.bottom);
        print_label(labels, found[i].label);
    }
    free(found);
    return mapped && ok(dlp_buffer_unmap(output->buffer));
}

bool choose_letterbox(const dlp_model *model, dlp_preprocess_params *letterbox) {
    const dlp_model_info *info = dlp_model_describe(model);
    if (info->input_count != 1 || info->output_count != 1 || info->inputs[0].shape.rank != 4)
        return fail("a detector has one input, of shape (1, 3, H, W), and one output");
    const int64_t *dims = info->inputs[0].shape.dims;
    *letterbox = (dlp_preprocess_params){.height = dims[2] > 0 ? dims[2] : USUAL_SIDE,
                                         .width = dims[3] > 0 ? dims[3] : USUAL_SIDE,
                                         .letterbox = true,
                                         .border = {BORDER, BORDER, BORDER}};
    return true;
}
