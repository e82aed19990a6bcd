#include "backend/reference/reference.h"

#include "primitive/host.h"

#include <math.h>

static float shared_length(const float *a, const float *b) {
    return fminf(fmaxf(a[0], a[2]), fmaxf(b[0], b[2])) - fmaxf(fminf(a[0], a[2]), fminf(b[0], b[2]));
}

static float area_of(const float *box) {
    return fabsf(box[2] - box[0]) * fabsf(box[3] - box[1]);
}

static float intersection_over_union(const float *a, const float *b) {
    const float shared = fmaxf(shared_length(a, b), 0) * fmaxf(shared_length(a + 1, b + 1), 0);
    return shared / (area_of(a) + area_of(b) - shared);
}

static void suppress_class(const dense_job *job, const float *boxes, const float *scores, bool *is_left,
                           int32_t *kept) {
    const suppression_shape shape = job->suppression;
    for (int64_t i = 0; i < shape.boxes; i++)
        is_left[i] = shape.has_score_threshold ? scores[i] > job->score_threshold : !isnan(scores[i]);
    for (int64_t place = 0; place < shape.most_kept; place++) {
        int64_t best = -1;
        for (int64_t i = 0; i < shape.boxes; i++)
            best = is_left[i] && (best < 0 || scores[i] > scores[best]) ? i : best;
        kept[place] = (int32_t)best;
        for (int64_t i = 0; best >= 0 && i < shape.boxes; i++)
            is_left[i] &=
                i != best && !(intersection_over_union(boxes + 4 * best, boxes + 4 * i) > job->iou_threshold);
    }
}

static void suppress(const dense_work *work) {
    const suppression_shape shape = work->job.suppression;
    for (int64_t list = 0; list < shape.batches * shape.classes; list++)
        suppress_class(&work->job,
                       (const float *)work->operands[SUPPRESS_BOXES] + list / shape.classes * shape.boxes * 4,
                       (const float *)work->operands[SUPPRESS_SCORES] + list * shape.boxes, work->scratch,
                       (int32_t *)work->operands[SUPPRESS_OUTPUT] + list * shape.most_kept);
}

dlp_status dlpi_reference_suppression(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_host_dense_launch(device, job, "reference_suppression", suppress, job->suppression.boxes,
                                  launch);
}
